/* Works out how each host thread's spans nest, which gives their self times, and looks up the span
 * that the host was in at a time. Of the spans open on a thread, the latest to start is innermost.
 */
#include "analysis/timeline/host_spans.h"

enum { MAX_THREADS_ASKED = 8, MAX_STEPS_FROM_LATEST = 8 };

/* The open spans of a thread, outermost first. One that ends inside another stays until that one
 * has ended too. */
struct nest {
    struct vector spans;  /* const struct slice * */
    struct vector owners; /* the same, for those that own work */
    int64_t reached_ns;
};

struct nesting {
    struct timeline *timeline;
    struct vector nests;      /* by track */
    struct vector self_times; /* by site */
};

/* Returns the innermost span that is still open at the time, or NULL. */
static const struct slice *innermost(struct vector *open, int64_t time_ns)
{
    const struct slice **spans = (const struct slice **)open->items;
    while (open->count && spans[open->count - 1]->end_ns <= time_ns)
        open->count--;
    return open->count ? spans[open->count - 1] : NULL;
}

static void add_stretch(struct timeline *timeline, struct host_thread *thread,
                        struct stretch stretch)
{
    const struct stretch *last =
        vector_get(&thread->stretches, struct stretch, thread->stretches.count - 1);
    if (!last || last->site != stretch.site || last->owner != stretch.owner)
        timeline_append(timeline, &thread->stretches, stretch);
}

/* Gives the thread's time, up to `until_ns`, to the spans that are open. */
static void advance(struct nesting *nesting, uint32_t track, int64_t until_ns)
{
    struct timeline *timeline = nesting->timeline;
    struct nest *nest = vector_at(&nesting->nests, struct nest, track);
    struct host_thread *thread = vector_at(&timeline->threads, struct host_thread, track);

    while (nest->spans.count && nest->reached_ns < until_ns) {
        const struct slice *span = innermost(&nest->spans, nest->reached_ns);
        const struct slice *owner = innermost(&nest->owners, nest->reached_ns);
        add_stretch(timeline, thread,
                    (struct stretch){
                        nest->reached_ns, span ? timeline_naming_site(timeline, span->site) : NONE,
                        owner ? (uint32_t)(owner - (struct slice *)timeline->host.items) : NONE});
        if (!span)
            break;

        int64_t end_ns = MIN(MIN(span->end_ns, until_ns), owner ? owner->end_ns : until_ns);
        timeline_add_time(timeline, &nesting->self_times, span->site, end_ns - nest->reached_ns);
        nest->reached_ns = end_ns;
    }
    nest->reached_ns = until_ns;
}

/* The spans on some tracks merely overlap. */
static bool spans_nest(const struct track *track)
{
    return !track_is_nccl(track) && text_compare(track->role, "async") != 0;
}

static void open_span(struct nesting *nesting, const struct slice *span)
{
    struct timeline *timeline = nesting->timeline;
    if (span->track >= nesting->nests.count)
        timeline->failed |= !vector_reach(&nesting->nests, struct nest, span->track) ||
                            !vector_reach(&timeline->threads, struct host_thread, span->track);
    if (timeline->failed)
        return;

    struct nest *nest = vector_at(&nesting->nests, struct nest, span->track);
    if (!nest->spans.capacity && !spans_nest(catalog_track(timeline->catalog, span->track))) {
        timeline_add_time(timeline, &nesting->self_times, span->site,
                          span->end_ns - span->start_ns);
        return;
    }

    advance(nesting, span->track, span->start_ns);
    timeline_append_sized(timeline, &nest->spans, (const void *)&span, sizeof(void *));
    if (site_kind_owns_work(timeline_kind(timeline, span->site)))
        timeline_append_sized(timeline, &nest->owners, (const void *)&span, sizeof(void *));
}

/* Of two spans with the same times, the outer comes first in a trace that is written in order of
 * starts, and last in one that is written in order of ends. This makes it come first in both. */
static void number_from_outside(struct vector *host)
{
    struct slice *spans = host->items;
    size_t earlier_starts = 0;
    size_t earlier_ends = 0;
    for (size_t i = 1; i < host->count; i++) {
        bool on_one_track = spans[i].track == spans[i - 1].track;
        earlier_starts += on_one_track && spans[i].start_ns < spans[i - 1].start_ns;
        earlier_ends += on_one_track && spans[i].end_ns < spans[i - 1].end_ns;
    }

    for (size_t i = 0; earlier_starts > 4 * earlier_ends && i < host->count; i++)
        spans[i].id = host_span_id(host->count - i, host_span_shape(&spans[i]));
}

static void add_self_times(const struct nesting *nesting, struct profile *profile)
{
    for (uint32_t number = 0; number < nesting->self_times.count; number++) {
        int64_t ns = *vector_at(&nesting->self_times, int64_t, number);
        const struct site *site = catalog_site(nesting->timeline->catalog, number);
        if (ns)
            profile_add(
                profile, PROFILE_SELF_TIMES,
                &(struct site_self_time){self_time_key(site->name, site->group, site->type), ns});
    }
}

void timeline_nest(struct timeline *timeline, struct profile *profile)
{
    struct nesting nesting = {.timeline = timeline};
    number_from_outside(&timeline->host);
    slices_sort(&timeline->host);
    slices_sort(&timeline->calls);

    for (size_t spans = 0, calls = 0; !timeline->failed;) {
        const struct slice *span = vector_get(&timeline->host, struct slice, spans);
        const struct slice *call = vector_get(&timeline->calls, struct slice, calls);
        if (!span && !call)
            break;

        bool takes_span =
            span && (!call || span->start_ns < call->start_ns ||
                     (span->start_ns == call->start_ns && span->end_ns >= call->end_ns));
        open_span(&nesting, takes_span ? span : call);
        *(takes_span ? &spans : &calls) += 1;
    }

    for (uint32_t track = 0; track < nesting.nests.count; track++) {
        if (!timeline->failed)
            advance(&nesting, track, INT64_MAX);
        vector_free(&vector_at(&nesting.nests, struct nest, track)->spans);
        vector_free(&vector_at(&nesting.nests, struct nest, track)->owners);
    }
    add_self_times(&nesting, profile);
    vector_free(&nesting.nests);
    vector_free(&nesting.self_times);
}

static int starts_by(const void *stretch, const void *time_ns)
{
    return ((const struct stretch *)stretch)->start_ns <= *(const int64_t *)time_ns ? -1 : 1;
}

/* Returns how many of the thread's stretches have started by a time. Most times that are asked for
 * are near the one before. */
static inline size_t count_started(struct host_thread *thread, int64_t time_ns)
{
    const struct stretch *all = thread->stretches.items;
    size_t *count = &thread->latest_found;
    for (int steps = 0; steps < MAX_STEPS_FROM_LATEST; steps++) {
        if (*count && all[*count - 1].start_ns > time_ns)
            --*count;
        else if (*count < thread->stretches.count && all[*count].start_ns <= time_ns)
            ++*count;
        else
            return *count;
    }
    return *count = vector_count_before(&thread->stretches, struct stretch, &time_ns, starts_by);
}

/* Returns the stretch at a time, or NULL if no span was open. Lowers `until_ns` to its end. */
static inline const struct stretch *stretch_at(const struct timeline *timeline, uint32_t track,
                                               int64_t time_ns, int64_t *until_ns)
{
    struct host_thread *thread = vector_get(&timeline->threads, struct host_thread, track);
    if (!thread)
        return NULL;

    size_t started = count_started(thread, time_ns);
    const struct stretch *next = vector_get(&thread->stretches, struct stretch, started);
    const struct stretch *found = vector_get(&thread->stretches, struct stretch, started - 1);
    *until_ns = next ? MIN(*until_ns, next->start_ns) : *until_ns;
    return found && found->site != NONE ? found : NULL;
}

const struct slice *host_owner_at(const struct timeline *timeline, uint32_t track, int64_t time_ns)
{
    const struct stretch *stretch = stretch_at(timeline, track, time_ns, &(int64_t){0});
    return stretch ? vector_get(&timeline->host, struct slice, stretch->owner) : NULL;
}

const struct slice *host_owner_of(const struct timeline *timeline, const struct work *work)
{
    const struct slice *call = timeline_call(timeline, work->call);
    return call ? host_owner_at(timeline, call->track, slice_middle_ns(call)) : NULL;
}

/* A thread with one span, such as the one around a whole PyTorch trace, says nothing. */
void timeline_find_bystander(struct timeline *timeline, const struct vector *launches)
{
    size_t most = 2;
    timeline->bystander = NONE;
    for (uint32_t track = 0; track < timeline->threads.count; track++) {
        const bool *any = vector_get(launches, bool, track);
        size_t count = vector_at(&timeline->threads, struct host_thread, track)->stretches.count;
        if (count > most && !(any && *any)) {
            most = count;
            timeline->bystander = track;
        }
    }
}

static bool is_in_operator(const struct timeline *timeline, const struct stretch *stretch)
{
    const struct slice *owner =
        stretch ? vector_get(&timeline->host, struct slice, stretch->owner) : NULL;
    return owner && timeline_kind(timeline, owner->site) == SITE_OPERATOR;
}

void host_divide_time(const struct timeline *timeline, uint32_t track, int64_t from_ns,
                      int64_t until_ns, struct host_visitor visitor)
{
    const uint32_t *others = timeline->launchers.items;
    size_t asked = MIN(timeline->launchers.count, MAX_THREADS_ASKED);

    while (from_ns < until_ns) {
        int64_t end_ns = until_ns;
        const struct stretch *best = stretch_at(timeline, track, from_ns, &end_ns);
        for (size_t i = 0; i < asked && !is_in_operator(timeline, best); i++) {
            const struct stretch *other =
                others[i] != track ? stretch_at(timeline, others[i], from_ns, &end_ns) : NULL;
            best = !best || is_in_operator(timeline, other) ? other : best;
        }
        best = best ? best : stretch_at(timeline, timeline->bystander, from_ns, &end_ns);
        visitor.visit(visitor.data, best, end_ns - from_ns);
        from_ns = end_ns;
    }
}

void host_threads_free(struct vector *threads)
{
    vector_each (threads, struct host_thread, thread)
        vector_free(&thread->stretches);
    vector_free(threads);
}
