/* Matches each message's send with its receive, which may be drained in either order. */
#include "analysis/join/messages.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/status.h"

/* One end of a message: its send or its receive. */
struct end {
    STAILQ_ENTRY(end) link;
    uint64_t id;
    uint64_t bytes;
    int64_t time_ns;
    int64_t error_ns;
    uint32_t priority;
    uint32_t site;
    uint32_t track;
    uint8_t kind;
    bool waiting;
};

STAILQ_HEAD(bucket, end);
enum { BUCKETS = MESSAGES_WAITING / 2, RECEIPTS = 4096 };

/* The ends that wait for their other end: a ring, with a hash table by id whose lists are oldest
 * first. All that wait under one id are of one kind, so an id that is used again pairs in order. */
struct pending_ends {
    uint64_t added;
    struct bucket buckets[BUCKETS];
    struct end ends[MESSAGES_WAITING];

    /* The latest receipts, by a hash of the id. Each has the earliest time that it may have had. */
    struct receipt {
        uint64_t id;
        int64_t time_ns;
        bool is_set;
    } receipts[RECEIPTS];
};

struct send_site {
    uint32_t delivery; /* the site of its deliveries + 1 */
    bool shares_ids;   /* it has sent an id again before the earlier message was received */
};

static struct bucket *bucket_of(struct pending_ends *pending, uint64_t id)
{
    return &pending->buckets[hash_bytes(&id, sizeof id) % BUCKETS];
}

/* Returns the oldest end that waits under this id, or NULL. */
static struct end *oldest(struct pending_ends *pending, uint64_t id)
{
    struct end *end;
    STAILQ_FOREACH (end, bucket_of(pending, id), link)
        if (end->id == id)
            break;
    return end;
}

/* Takes a waiting end off its list. It stays readable until the next end is added. */
static const struct end *take(struct pending_ends *pending, struct end *taken)
{
    struct bucket *bucket = bucket_of(pending, taken->id);
    STAILQ_REMOVE(bucket, taken, end, link);
    taken->waiting = false;
    return taken;
}

static void add_waiting(struct messages *messages, struct end end)
{
    struct pending_ends *pending = messages->pending;
    struct end *slot = &pending->ends[pending->added++ % MESSAGES_WAITING];
    if (slot->waiting) {
        take(pending, slot);
        sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, 1);
    }

    /* Buckets are set up at first use, so that the pages of unused ones are never touched. */
    struct bucket *bucket = bucket_of(pending, end.id);
    if (STAILQ_EMPTY(bucket))
        STAILQ_INIT(bucket);
    *slot = end;
    slot->waiting = true;
    STAILQ_INSERT_TAIL(bucket, slot, link);
}

static struct send_site *send_site_of(struct messages *messages, uint32_t number)
{
    struct send_site *known = vector_reach(&messages->send_sites, struct send_site, number);
    if (known && !known->delivery) {
        struct site site = *catalog_site(messages->catalog, number);
        site.kind = EVENT_DELIVERY;
        known->delivery = catalog_add_site(messages->catalog, site) + 1;
    }
    return known;
}

/* Remembers the receipt, and returns whether the send came before the id's previous one. */
static bool overlaps_previous(struct pending_ends *pending, const struct end *send,
                              const struct end *receive)
{
    struct receipt *last = &pending->receipts[hash_bytes(&send->id, sizeof send->id) % RECEIPTS];
    bool overlaps =
        last->is_set && last->id == send->id && send->time_ns + send->error_ns < last->time_ns;
    *last = (struct receipt){send->id, receive->time_ns - receive->error_ns, true};
    return overlaps;
}

/* Only their order tells apart the messages that share an id in flight, and a loss destroys it. */
static void deliver(struct messages *messages, const struct end *send, const struct end *receive)
{
    struct send_site *site = send_site_of(messages, send->site);
    if (!site || (messages->any_lost && site->shares_ids)) {
        sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, 2);
        return;
    }
    site->shares_ids |= !messages->any_lost && overlaps_previous(messages->pending, send, receive);

    struct event event = {
        .time_ns = send->time_ns,
        .duration_ns = MAX(receive->time_ns - send->time_ns, 0),
        .value = send->priority,
        .bytes = send->bytes,
        .id = send->id,
        .site = site->delivery - 1,
        .kind = EVENT_DELIVERY,
        .flags = EVENT_HAS_VALUE,
    };
    batcher_add(&messages->batcher, receive->track, NOWHERE, &event, NULL);
}

static bool may_precede(const struct end *send, const struct end *receive)
{
    return send->time_ns <= receive->time_ns + receive->error_ns + send->error_ns;
}

/* Whether the id of `event`, a send, is sent again later in its batch, by that time. */
static bool is_resent_in_batch(const struct batch *batch, const struct event *event,
                               int64_t time_ns)
{
    for (const struct event *later = event + 1;
         later < batch->events + batch->count && later->time_ns <= time_ns; later++)
        if (later->kind == EVENT_SEND && later->id == event->id)
            return true;
    return false;
}

/* An id that is used again pairs in order. But one lost receive would shift every later pair, so
 * once anything has been lost, a receive takes the latest send before it. */
static void take_receive(struct messages *messages, const struct end *receive)
{
    const struct end *send = NULL;
    for (struct end *next;
         (next = oldest(messages->pending, receive->id)) && next->kind == EVENT_SEND;) {
        if (send ? !messages->any_lost || next->time_ns > receive->time_ns
                 : !may_precede(next, receive))
            break;
        sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, send != NULL);
        send = take(messages->pending, next);
    }

    const struct end *waiting = oldest(messages->pending, receive->id);
    if (send)
        deliver(messages, send, receive);
    else if (waiting && waiting->kind == EVENT_SEND) /* its own send was lost */
        sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, 1);
    else
        add_waiting(messages, *receive);
}

static void take_send(struct messages *messages, const struct end *send, const struct batch *batch,
                      const struct event *event)
{
    struct end *receive;
    while ((receive = oldest(messages->pending, send->id)) && receive->kind == EVENT_RECEIVE &&
           !may_precede(send, receive)) {
        take(messages->pending, receive);
        sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, 1);
    }

    if (!receive || receive->kind == EVENT_SEND)
        add_waiting(messages, *send);
    else if (messages->any_lost && is_resent_in_batch(batch, event, receive->time_ns))
        sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, 1);
    else
        deliver(messages, send, take(messages->pending, receive));
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    (void)amount;
    if (counter == COUNTER_DROPPED || counter == COUNTER_INVALID || counter == COUNTER_PAUSED ||
        counter == COUNTER_SKIPPED_ITERATIONS)
        CONTAINER_OF(sink, struct messages, sink)->any_lost = true;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct messages *messages = CONTAINER_OF(sink, struct messages, sink);
    if (batch->columns || batch->plain)
        return;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind != EVENT_SEND && event->kind != EVENT_RECEIVE)
            continue;
        if (!messages->pending && !(messages->pending = calloc(1, sizeof *messages->pending))) {
            LOG_WARNING_ONCE("out of memory: messages have no latency");
            return;
        }

        messages->any_lost |= batch->follows_loss;
        struct end end = {
            .id = event->id,
            .bytes = event->bytes,
            .time_ns = event->time_ns,
            .error_ns = batch->clock_error_ns,
            .priority = (uint32_t)event->value,
            .site = event->site,
            .track = batch->track,
            .kind = event->kind,
        };
        if (event->kind == EVENT_SEND)
            take_send(messages, &end, batch, event);
        else
            take_receive(messages, &end);
    }
    batcher_flush(&messages->batcher);
}

static enum sharing sharing(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    for (size_t i = 0; !batch->columns && i < batch->count; i++)
        if (batch->events[i].kind == EVENT_SEND || batch->events[i].kind == EVENT_RECEIVE)
            return SHARING_NONE;
    return SHARING_FREE;
}

void messages_init(struct messages *messages, struct catalog *catalog, struct sink *next)
{
    *messages = (struct messages){
        .sink = {.events = take_events,
                 .sharing = sharing,
                 .count = take_count,
                 .takes_columns = true,
                 .next = next},
        .catalog = catalog,
        .batcher.sink = next,
    };
}

void messages_give_up(struct messages *messages)
{
    uint64_t waiting = 0;
    for (size_t i = 0; messages->pending && i < MIN(messages->pending->added, MESSAGES_WAITING);
         i++)
        waiting += messages->pending->ends[i].waiting;
    sink_add_count(messages->sink.next, COUNTER_UNMATCHED_MESSAGES, waiting);

    free(messages->pending);
    messages->pending = NULL;
}

void messages_free(struct messages *messages)
{
    free(messages->pending);
    vector_free(&messages->send_sites);
    batcher_free(&messages->batcher);
}
