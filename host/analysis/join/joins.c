/* Adds up the tagged spans from kernels under the collective or transfer that they belong to. */
#include "analysis/join/joins.h"

#include <stdlib.h>

#include "base/clock.h"

enum { MAX_JOINS = 1 << 17, MAX_COPIES = 1024, LISTED_OPEN = 1024, REMEMBERED = 1 << 16 };

static const int64_t GRACE_NS = 50 * NS_PER_MS;

/* The spans of one site on one channel or, if the site is NONE, all of that channel's spans. */
struct sum {
    struct part part;
    int64_t first_ns; /* these two leave out accumulated spans, whose positions are made up */
    int64_t last_ns;
    int64_t first_accumulated_ns;
    int64_t last_accumulated_ns;
};

/* A GPU copy that a runtime call made for a transfer. */
struct copy {
    uint64_t call;
    int64_t start_ns;
    int64_t end_ns; /* 0 until the GPU's times have come */
};

/* An operation being joined. Its spans may arrive before the host describes it, if it ever does. */
struct join {
    struct operation operation;
    bool described;
    bool ended;
    int64_t made_ns;
    uint64_t losses_before;
    struct vector sums;
    struct vector copies;
    TAILQ_ENTRY(join) link;
};

static struct joins *joins_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct joins, sink);
}

static void forget(struct joins *joins, struct join *join)
{
    TAILQ_REMOVE(&joins->by_age, join, link);
    id_map_take(&joins->by_id, join->operation.id);
    vector_each (&join->copies, const struct copy, copy)
        id_map_take(&joins->by_call, copy->call);
    vector_free(&join->copies);
    vector_free(&join->sums);
    free(join);
}

static struct join *join_of(struct joins *joins, uint64_t id)
{
    struct join *join = id_map_find(&joins->by_id, id);
    if (join)
        return join;

    if (joins->by_id.count >= MAX_JOINS) {
        struct join *oldest = TAILQ_FIRST(&joins->by_age);
        sink_add_count(joins->sink.next, COUNTER_OVER_LIMIT, oldest->described);
        forget(joins, oldest);
    }

    join = malloc(sizeof *join);
    if (!join || !id_map_add(&joins->by_id, id, join)) {
        free(join);
        sink_add_count(joins->sink.next, COUNTER_OVER_LIMIT, 1);
        return NULL;
    }

    *join =
        (struct join){.operation.id = id, .made_ns = joins->now_ns, .losses_before = joins->losses};
    TAILQ_INSERT_TAIL(&joins->by_age, join, link);
    return join;
}

/* Returns false if the operation has no room for another part. */
static bool add_to_sum(struct join *join, uint32_t site, const struct event *event)
{
    struct sum *sum = NULL;
    for (size_t above = join->sums.count; !sum && above > 0; above--) {
        struct sum *known = vector_at(&join->sums, struct sum, above - 1);
        sum = known->part.channel == event->channel && known->part.site == site ? known : NULL;
    }

    if (!sum && join->sums.count < OPERATION_MAX_PARTS &&
        (sum = vector_push(&join->sums, struct sum)))
        *sum = (struct sum){
            {.channel = event->channel, .site = site}, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};
    if (!sum)
        return false;

    sum->part.count += event_turns(event);
    sum->part.total_ns += event->duration_ns;

    int64_t *first_ns = event_is_accumulated(event) ? &sum->first_accumulated_ns : &sum->first_ns;
    int64_t *last_ns = event_is_accumulated(event) ? &sum->last_accumulated_ns : &sum->last_ns;
    *first_ns = MIN(*first_ns, event->time_ns);
    *last_ns = MAX(*last_ns, event->time_ns + event->duration_ns);
    return true;
}

static bool is_wait(const struct joins *joins, const struct part *part)
{
    return part->site != NONE &&
           catalog_site(joins->catalog, part->site)->site_class == GT_SITE_WAIT;
}

/* Lanes that wait side by side stall the kernel once. */
static int64_t stall_ns(const struct sum *sum, const struct operation *transfer)
{
    if (sum->first_ns > sum->last_ns)
        return 0;

    int64_t from_ns = MAX(sum->first_ns, transfer->start_ns);
    int64_t until_ns = MIN(sum->last_ns, transfer->start_ns + transfer->duration_ns);
    return CLAMP(until_ns - from_ns, 0, sum->part.total_ns);
}

/* Whether spans with real times enclose each channel's accumulated ones. */
static bool has_real_bounds(const struct join *join)
{
    vector_each (&join->sums, const struct sum, sum)
        if (sum->part.site == NONE &&
            (sum->first_accumulated_ns < sum->first_ns || sum->last_accumulated_ns > sum->last_ns))
            return false;
    return true;
}

/* Makes the operation's parts. A collective takes its spans' times, unless some were lost. */
static void gather_parts(struct joins *joins, struct join *join)
{
    struct operation *operation = &join->operation;
    bool is_transfer = operation->member == NONE;
    bool whole = join->losses_before == joins->losses && has_real_bounds(join);
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;

    joins->parts.count = 0;
    vector_each (&join->sums, struct sum, sum) {
        if (sum->part.site == NONE && (is_transfer || !whole))
            continue;

        if (sum->part.site == NONE) {
            sum->part = (struct part){sum->part.channel, NONE, 1, sum->last_ns - sum->first_ns, 0};
            first_ns = MIN(first_ns, sum->first_ns);
            last_ns = MAX(last_ns, sum->last_ns);
        } else if (is_wait(joins, &sum->part) && is_transfer) {
            sum->part.stall_ns = stall_ns(sum, operation);
        } else if (is_wait(joins, &sum->part)) {
            operation->waits_ns[WAIT_PEER] =
                MAX(operation->waits_ns[WAIT_PEER], 0) + sum->part.total_ns;
        }

        vector_append_sized(&joins->parts, &sum->part, sizeof sum->part);
    }
    operation->parts = joins->parts.items;
    operation->part_count = joins->parts.count;

    if (first_ns <= last_ns) {
        operation->timing = TIMING_DEVICE;
        operation->queued_ns = MAX(first_ns - operation->start_ns, 0);
        operation->start_ns = first_ns;
        operation->duration_ns = last_ns - first_ns;
    }
}

/* Gives a transfer the GPU's times of its copies. Returns false if some have yet to arrive. */
static bool use_copy_times(struct join *join)
{
    int64_t start_ns = INT64_MAX;
    int64_t end_ns = 0;
    vector_each (&join->copies, const struct copy, copy) {
        if (!copy->end_ns)
            return false;
        start_ns = MIN(start_ns, copy->start_ns);
        end_ns = MAX(end_ns, copy->end_ns);
    }

    if (end_ns && join->operation.timing != TIMING_NONE) {
        join->operation.timing = TIMING_DEVICE;
        join->operation.start_ns = start_ns;
        join->operation.duration_ns = end_ns - start_ns;
    }
    return true;
}

/* Keeps the ids of the latest operations, so that a span that comes too late can be counted. */
static void remember(struct joins *joins, uint64_t id)
{
    uint64_t *oldest =
        vector_reach(&joins->passed_order, uint64_t, joins->passed_count % REMEMBERED);
    if (!oldest)
        return;

    if (*oldest)
        id_map_take(&joins->passed, *oldest);
    *oldest = id_map_add(&joins->passed, id, joins) ? id : 0;
    joins->passed_count++;
}

/* Sends the operation to the next sink, except for a transfer that no span was tagged with. */
static void pass_on(struct joins *joins, struct join *join)
{
    gather_parts(joins, join);
    if (join->operation.member != NONE || join->operation.part_count)
        sink_operation(joins->sink.next, &join->operation);
    remember(joins, join->operation.id);
    forget(joins, join);
}

static void take_end(struct joins *joins, const struct event *event)
{
    struct join *join = id_map_find(&joins->by_id, event->id);
    if (!join || !join->described)
        return;

    join->ended = true;
    join->operation.duration_ns = event->duration_ns;
    join->operation.bytes = event_bytes(event);
    if (event->flags & EVENT_FAILED) {
        join->operation.failed = true;
        join->operation.timing = TIMING_NONE;
        join->operation.bytes = 0;
        join->sums.count = 0;
    }

    if (table_count(&joins->catalog->devices) == 0)
        pass_on(joins, join);
}

static void take_served(struct sink *sink, uint64_t transfer, uint64_t call)
{
    struct joins *joins = joins_of(sink);
    struct join *join = id_map_find(&joins->by_id, transfer);
    struct copy *copy =
        join && join->copies.count < MAX_COPIES ? vector_push(&join->copies, struct copy) : NULL;
    if (copy && id_map_add(&joins->by_call, call, join))
        *copy = (struct copy){.call = call, .start_ns = INT64_MAX};
    else if (copy)
        join->copies.count--;
}

static void take_copies(struct joins *joins, const struct batch *batch)
{
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        struct join *join = id_map_find(&joins->by_call, event->id);
        if (!join || catalog_site(joins->catalog, event->site)->activity != ACTIVITY_MEMORY)
            continue;

        vector_each (&join->copies, struct copy, copy) {
            if (copy->call == event->id) {
                copy->start_ns = MIN(copy->start_ns, event->time_ns);
                copy->end_ns = MAX(copy->end_ns, event->time_ns + event->duration_ns);
            }
        }
    }
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct joins *joins = joins_of(sink);
    if (batch->columns)
        return;
    if (joins->by_call.count && catalog_track(joins->catalog, batch->track)->origin == ORIGIN_GPU)
        take_copies(joins, batch);

    bool on_host = !batch->has_tags && joins->by_id.count &&
                   catalog_track(joins->catalog, batch->track)->origin == ORIGIN_HOST;
    if (!batch->has_tags && !on_host)
        return;

    struct join *join = NULL;
    uint64_t late = 0;
    uint64_t left_out = 0;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind != EVENT_SPAN || !event->id)
            continue;

        bool is_same = join && join->operation.id == event->id;
        if (on_host) {
            take_end(joins, event);
        } else if (!is_same && id_map_find(&joins->passed, event->id)) {
            late++;
        } else if (is_same || (join = join_of(joins, event->id))) {
            bool is_in_site = add_to_sum(join, event->site, event);
            left_out += !add_to_sum(join, NONE, event) || !is_in_site;
        }
    }
    sink_add_count(joins->sink.next, COUNTER_OVER_LIMIT, late + left_out);
    sink_add_count(joins->sink.next, COUNTER_LATE_TAGGED_SPANS, late);
}

static void take_begun(struct sink *sink, const struct operation *operation)
{
    struct join *join = join_of(joins_of(sink), operation->id);
    if (join) {
        join->operation = *operation;
        join->described = true;
    }
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    (void)amount;
    joins_of(sink)->losses +=
        counter == COUNTER_DROPPED || counter == COUNTER_INVALID || counter == COUNTER_PAUSED;
}

static enum sharing sharing(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    return batch->has_tags ? SHARING_NONE : SHARING_FREE;
}

void joins_init(struct joins *joins, const struct catalog *catalog, struct sink *next)
{
    *joins = (struct joins){
        .sink = {.events = take_events,
                 .sharing = sharing,
                 .count = take_count,
                 .begun = take_begun,
                 .served = take_served,
                 .takes_columns = true,
                 .next = next},
        .catalog = catalog,
        .now_ns = clock_now_ns(),
    };
    TAILQ_INIT(&joins->by_age);
}

void joins_finish(struct joins *joins, int64_t before_ns)
{
    for (struct join *join = TAILQ_FIRST(&joins->by_age), *newer; join; join = newer) {
        newer = TAILQ_NEXT(join, link);
        const struct operation *operation = &join->operation;
        bool is_whole = join->ended && (use_copy_times(join) || before_ns == INT64_MAX);
        if (is_whole && operation->start_ns + operation->duration_ns <= before_ns)
            pass_on(joins, join);
        else if (!join->described && join->made_ns < joins->now_ns - NS_PER_S)
            forget(joins, join);
    }
}

void joins_tick(struct joins *joins, int64_t now_ns)
{
    joins->now_ns = now_ns;
    joins_finish(joins, now_ns - GRACE_NS);
}

/* An operation that was open during a loss is not listed, since its end may have been lost. */
void joins_list_open(const struct joins *joins, int64_t now_ns, struct vector *operations)
{
    int listed = 0;
    const struct join *join;
    TAILQ_FOREACH (join, &joins->by_age, link) {
        if (!join->described || join->ended || join->losses_before != joins->losses)
            continue;

        struct operation operation = join->operation;
        operation.duration_ns = MAX(now_ns - operation.start_ns, 0);
        operations_add(operations, &operation);
        if (++listed == LISTED_OPEN)
            break;
    }
}

void joins_free(struct joins *joins)
{
    while (!TAILQ_EMPTY(&joins->by_age))
        forget(joins, TAILQ_FIRST(&joins->by_age));
    id_map_free(&joins->by_id);
    id_map_free(&joins->by_call);
    id_map_free(&joins->passed);
    vector_free(&joins->passed_order);
    vector_free(&joins->parts);
}
