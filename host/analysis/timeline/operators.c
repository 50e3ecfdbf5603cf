/* Sums the GPU's time by the operator or range that launched it, and by that operator's inputs. */
#include "analysis/timeline/host_spans.h"

/* A call that launched work. */
struct launch {
    int64_t time_ns;
    int64_t before_ns; /* the GPU's time for the thread's earlier launches */
};

struct launching_thread {
    struct vector launches;
    int64_t total_ns;
    size_t passed; /* the launches before the latest span's start */
};

struct operator_sum {
    struct operator_key {
        const char *name;
        const struct shape *shape;
    } key;
    const char *category;
    bool is_operator;
    struct operator_time time;
};

/* How far a row's spans have reached on one thread, so that recursion counts once. */
struct reach {
    struct reach_key {
        const struct operator_sum *sum;
        uint64_t track;
    } key;
    bool any;
    int64_t ns;
};

struct attribution {
    struct timeline *timeline;
    struct vector threads; /* struct launching_thread, by track */
    struct vector self;    /* by host span: the time of the work that it launched itself */
    struct vector by_site; /* struct operator_sum *: each site's row for all shapes */
    struct table sums;
    struct table reaches;
};

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct launch *)left)->time_ns, ((const struct launch *)right)->time_ns);
}

static void list_launches(struct attribution *attribution)
{
    struct timeline *timeline = attribution->timeline;
    struct vector by_call = {0};
    vector_each (&timeline->works, const struct work, work)
        if (work->call != NONE)
            timeline_add_time(timeline, &by_call, work->call,
                              work->slice.end_ns - work->slice.start_ns);

    for (uint32_t index = 0; index < by_call.count; index++) {
        const struct slice *call = timeline_call(timeline, index);
        int64_t gpu_ns = *vector_at(&by_call, int64_t, index);
        struct launching_thread *thread =
            gpu_ns ? vector_reach(&attribution->threads, struct launching_thread, call->track)
                   : NULL;
        timeline->failed |= gpu_ns && !thread;
        if (!thread)
            continue;

        /* The times must ascend, even where one call lies inside another. */
        const struct launch *last =
            vector_get(&thread->launches, struct launch, thread->launches.count - 1);
        int64_t latest_ns = last ? last->time_ns : INT64_MIN;
        struct launch launch = {MAX(slice_middle_ns(call), latest_ns), thread->total_ns};
        timeline_append(timeline, &thread->launches, launch);
        thread->total_ns = sum_ns(thread->total_ns, gpu_ns);

        const struct slice *owner = host_owner_at(timeline, call->track, launch.time_ns);
        if (owner)
            timeline_add_time(timeline, &attribution->self,
                              (uint32_t)(owner - (struct slice *)timeline->host.items), gpu_ns);
    }
    vector_free(&by_call);
}

static int64_t launched_before_ns(const struct launching_thread *thread, int64_t time_ns)
{
    size_t count = vector_count_before(&thread->launches, struct launch,
                                       &(struct launch){.time_ns = time_ns}, by_time);
    const struct launch *next = vector_get(&thread->launches, struct launch, count);
    return next ? next->before_ns : thread->total_ns;
}

/* Spans are taken in order of their starts, so the search only moves forward. */
static bool launches_any(struct launching_thread *thread, const struct slice *span)
{
    const struct launch *next;
    while ((next = vector_get(&thread->launches, struct launch, thread->passed)) &&
           next->time_ns < span->start_ns)
        thread->passed++;
    return next && next->time_ns < span->end_ns;
}

static struct operator_sum *sum_of(struct attribution *attribution, uint32_t site,
                                   const struct shape *shape)
{
    struct timeline *timeline = attribution->timeline;
    struct operator_sum **known =
        (struct operator_sum **)vector_reach(&attribution->by_site, void *, site);
    if (known && *known && !shape)
        return *known;

    struct operator_key key = {timeline_name(timeline, site), shape};
    struct operator_sum *sum = table_put(&attribution->sums, &key, struct operator_sum);
    timeline->failed |= !known || !sum;
    if (sum) {
        sum->category = catalog_site(timeline->catalog, site)->group;
        sum->is_operator = timeline_kind(timeline, site) == SITE_OPERATOR;
    }
    if (known && !shape)
        *known = sum;
    return sum;
}

/* `thread` is NULL if the span launched nothing. */
static void add_span(struct attribution *attribution, const struct launching_thread *thread,
                     uint32_t index, const struct shape *shape, struct operator_cost cost)
{
    const struct slice *span = vector_at(&attribution->timeline->host, struct slice, index);
    struct operator_sum *sum = sum_of(attribution, span->site, shape);
    if (sum)
        sum->time.count++;
    if (!sum || !thread)
        return;

    struct reach_key key = {sum, span->track};
    struct reach *reach = table_put(&attribution->reaches, &key, struct reach);
    attribution->timeline->failed |= !reach;
    if (!reach)
        return;

    const int64_t *self_ns = vector_get(&attribution->self, int64_t, index);
    int64_t from_ns = reach->any ? MAX(reach->ns, span->start_ns) : span->start_ns;
    *reach = (struct reach){key, true, MAX(from_ns, span->end_ns)};
    int64_t gpu_ns = launched_before_ns(thread, reach->ns) - launched_before_ns(thread, from_ns);

    struct operator_time more = {.self_gpu_ns = self_ns ? *self_ns : 0, .gpu_ns = gpu_ns};
    if (gpu_ns) {
        more.flops = cost.flops;
        more.bytes = cost.bytes;
        more.flops_ns = cost.flops > 0 ? gpu_ns : 0;
        more.bytes_ns = cost.bytes > 0 ? gpu_ns : 0;
    }
    operator_time_add(&sum->time, &more);
}

static void add_spans(struct attribution *attribution)
{
    const struct timeline *timeline = attribution->timeline;
    for (uint32_t index = 0; index < timeline->host.count && !timeline->failed; index++) {
        const struct slice *span = vector_at(&timeline->host, struct slice, index);
        if (!site_kind_owns_work(timeline_kind(timeline, span->site)))
            continue;

        struct launching_thread *thread =
            vector_get(&attribution->threads, struct launching_thread, span->track);
        thread = thread && launches_any(thread, span) ? thread : NULL;

        const struct shape *shape = shapes_get(timeline->shapes, host_span_shape(span));
        struct operator_cost cost = shape ? shape->cost : (struct operator_cost){0};
        add_span(attribution, thread, index, NULL, cost);
        if (shape)
            add_span(attribution, thread, index, shape, cost);
    }
}

void timeline_operators(struct timeline *timeline, struct profile *profile)
{
    if (!timeline->works.count || !timeline->host.count)
        return;

    struct attribution attribution = {.timeline = timeline};
    list_launches(&attribution);
    add_spans(&attribution);

    table_each (&attribution.sums, const struct operator_sum, sum) {
        const struct shape *shape = sum->key.shape;
        if (sum->time.gpu_ns)
            profile_add(profile, PROFILE_OPERATORS,
                        &(struct operator_row){
                            .name = profile_add_name(profile, sum->key.name),
                            .category = profile_add_name(profile, sum->category),
                            .dims = profile_add_name(profile, shape ? shape->key.dims : NULL),
                            .types = profile_add_name(profile, shape ? shape->key.types : NULL),
                            .is_operator = sum->is_operator,
                            .time = sum->time,
                        });
    }

    vector_each (&attribution.threads, struct launching_thread, thread)
        vector_free(&thread->launches);
    vector_free(&attribution.threads);
    vector_free(&attribution.self);
    vector_free(&attribution.by_site);
    table_free(&attribution.sums);
    table_free(&attribution.reaches);
}
