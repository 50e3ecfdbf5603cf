/* Finds stuck lanes and collectives. It counts checks rather than time, so that a process that was
 * suspended does not mistake the pause for a hang. */
#include "monitor/watchdog.h"

#include <stdlib.h>
#include <string.h>

#include "base/phrase.h"
#include "base/status.h"

enum { CHECKS_IN_TIMEOUT = 4 };

static char *unlogged_hang; /* the reason for a dump, until it is logged; atomic */

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct watchdog *watchdog = CONTAINER_OF(sink, struct watchdog, sink);
    struct lane_watch *lane = vector_get(&watchdog->lanes, struct lane_watch, batch->track);
    if (!lane && !(lane = vector_reach(&watchdog->lanes, struct lane_watch, batch->track)))
        return;

    for (size_t i = batch->count - MIN(batch->count, WATCHDOG_RECENT); i < batch->count; i++)
        batch_copy_event(batch, i, &lane->recent[(lane->events + i) % WATCHDOG_RECENT]);
    lane->events += batch->count;
}

static enum sharing sharing(struct sink *sink, const struct batch *batch)
{
    const struct watchdog *watchdog = CONTAINER_OF(sink, struct watchdog, sink);
    return batch->track < watchdog->lanes.count ? SHARING_FREE : SHARING_NONE;
}

void watchdog_init(struct watchdog *watchdog, struct catalog *catalog, int64_t timeout_ns)
{
    *watchdog = (struct watchdog){
        .sink = {.events = take_events, .sharing = sharing, .takes_columns = true},
        .catalog = catalog,
        .timeout_ns = timeout_ns};
}

void watchdog_free(struct watchdog *watchdog)
{
    vector_free(&watchdog->lanes);
    vector_free(&watchdog->runs);
}

/* One lane's open spans. */
struct stack {
    struct instance *innermost;
    struct lane_watch *lane;
    uint32_t depth;
    bool idles;
};

/* A lane between spans may be waiting for others, so it is excused wherever a wait is. */
static gt_site_class class_of(const struct watchdog *watchdog, uint32_t site)
{
    return site == NONE ? GT_SITE_WAIT : catalog_site(watchdog->catalog, site)->site_class;
}

/* Reads the next lane's stack and moves `next` past it. Returns false if there are no more. */
static bool next_stack(const struct watchdog *watchdog, const struct vector *spans, size_t *next,
                       struct stack *stack)
{
    while (*next < spans->count) {
        *stack = (struct stack){0};
        uint32_t track = vector_at(spans, struct instance, *next)->track;
        for (struct instance *span;
             (span = vector_get(spans, struct instance, *next)) && span->track == track; ++*next) {
            stack->innermost = span;
            stack->depth++;
            stack->idles |= class_of(watchdog, span->site) == GT_SITE_IDLE;
        }

        stack->lane = vector_get(&watchdog->lanes, struct lane_watch, track);
        if (stack->lane && stack->innermost &&
            catalog_track(watchdog->catalog, track)->origin == ORIGIN_DEVICE)
            return true;
    }
    return false;
}

#define EACH_STACK(watchdog, spans, first, stack) \
    for (size_t next_ = (first); next_stack(watchdog, spans, &next_, &(stack));)

static bool has_not_moved(const struct stack *stack)
{
    const struct lane_watch *lane = stack->lane;
    return lane->events == lane->events_at_check && lane->depth == stack->depth &&
           lane->site == stack->innermost->site;
}

/* Turns a lane's silence into a span, which began with the end of the lane's last record. */
static void name_silence(struct catalog *catalog, struct instance *span, const struct event *latest)
{
    const struct site *last = catalog_site(catalog, latest->site);
    struct phrase name = phrase_of(SILENCE_PREFIX "%.400s", last->name);
    span->site = catalog_add_site(catalog, (struct site){.name = name.text,
                                                         .group = last->group,
                                                         .kind = EVENT_SPAN,
                                                         .origin = ORIGIN_DEVICE});
    span->duration_ns = MAX(span->time_ns - latest->time_ns - latest->duration_ns, 0);
    span->time_ns -= span->duration_ns;
}

static void remove_unnamed(struct vector *spans, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < spans->count; i++)
        if (vector_at(spans, struct instance, i)->site != NONE)
            *vector_at(spans, struct instance, kept++) = *vector_at(spans, struct instance, i);
    spans->count = kept;
}

void watchdog_mark_stuck(const struct watchdog *watchdog, struct vector *spans, size_t first)
{
    struct stack stack;
    EACH_STACK (watchdog, spans, first, stack) {
        if (!stack.lane->stuck || !has_not_moved(&stack))
            continue;

        struct instance *span = stack.innermost;
        const struct event *latest = lane_watch_latest(stack.lane);
        if (span->site == NONE && latest)
            name_silence(watchdog->catalog, span, latest);
        int64_t moved_ns = MAX(span->time_ns, latest ? latest->time_ns + latest->duration_ns : 0);
        span->stuck_ns = MAX(span->time_ns + span->duration_ns - moved_ns, 1);
    }

    remove_unnamed(spans, first);
    watchdog_mark_stalled_runs(watchdog, spans, first);
}

struct kernel_state {
    struct kernel_key {
        const char *name;
        uint64_t tap;
    } key;
    bool idles;
    bool has_stuck_work;
};

static struct kernel_state *kernel_of(const struct watchdog *watchdog, struct table *kernels,
                                      uint32_t number)
{
    static struct kernel_state unknown;
    const struct track *track = catalog_track(watchdog->catalog, number);
    struct kernel_key key = {track->name, track->tap};
    struct kernel_state *kernel = table_put(kernels, &key, struct kernel_state);
    return kernel ? kernel : &unknown;
}

static bool is_overdue(const struct stack *stack)
{
    return stack->lane->quiet_checks >= CHECKS_IN_TIMEOUT && !stack->idles;
}

/* Counts the checks for which each lane has not moved, and notes which kernels are idling. A lane
 * that polls for work may be between two idle spans, so its latest event counts too. */
static void count_quiet_checks(struct watchdog *watchdog, const struct open_now *open,
                               struct table *kernels)
{
    for (uint32_t track = 0; track < watchdog->lanes.count; track++) {
        const struct lane_watch *lane = vector_at(&watchdog->lanes, struct lane_watch, track);
        const struct event *latest =
            lane->events != lane->events_at_check ? lane_watch_latest(lane) : NULL;
        if (latest && class_of(watchdog, latest->site) == GT_SITE_IDLE)
            kernel_of(watchdog, kernels, track)->idles = true;
    }

    struct stack stack;
    EACH_STACK (watchdog, open->spans, open->first_live, stack) {
        struct lane_watch *lane = stack.lane;
        lane->quiet_checks = has_not_moved(&stack) && !open->paused ? lane->quiet_checks + 1 : 0;
        lane->depth = stack.depth;
        lane->site = stack.innermost->site;
        lane->events_at_check = lane->events;

        struct kernel_state *kernel = kernel_of(watchdog, kernels, stack.innermost->track);
        kernel->idles |= stack.idles;
        kernel->has_stuck_work |=
            is_overdue(&stack) && class_of(watchdog, lane->site) == GT_SITE_WORK;
    }

    vector_each (&watchdog->lanes, struct lane_watch, lane) {
        lane->depth = lane->events == lane->events_at_check ? lane->depth : 0;
        lane->events_at_check = lane->events;
    }
}

/* While part of a kernel is idle, the rest may be waiting for it, so those waits are not stuck.
 * Returns the stuck span that is most to blame (work before waits), or NULL. */
static const struct instance *find_stuck_lanes(struct watchdog *watchdog,
                                               const struct open_now *open)
{
    struct table kernels = {0};
    count_quiet_checks(watchdog, open, &kernels);

    watchdog->has_stuck_silence = false;
    struct stack stack;
    EACH_STACK (watchdog, open->spans, open->first_live, stack) {
        const struct kernel_state *kernel = kernel_of(watchdog, &kernels, stack.innermost->track);
        bool stuck = is_overdue(&stack) && (kernel->has_stuck_work || !kernel->idles);
        watchdog->has_new_lane |= stuck && !stack.lane->stuck;
        watchdog->has_stuck_silence |= stuck && stack.lane->site == NONE;
        stack.lane->stuck = stuck;
    }
    table_free(&kernels);

    const struct instance *culprit = NULL;
    watchdog_mark_stuck(watchdog, open->spans, open->first_live);
    EACH_STACK (watchdog, open->spans, open->first_live, stack)
        if (stack.innermost->stuck_ns && (!culprit || class_of(watchdog, stack.innermost->site) <
                                                          class_of(watchdog, culprit->site)))
            culprit = stack.innermost;
    return culprit;
}

/* Returns the oldest collective that has passed the timeout and is in no dump yet, or NULL. */
static const struct operation *find_stuck_collective(const struct watchdog *watchdog,
                                                     const struct open_now *open)
{
    const struct operation *oldest = NULL;
    vector_each (open->operations, const struct operation, operation)
        if (!open->paused && operation->duration_ns >= watchdog->timeout_ns &&
            operation->start_ns > watchdog->dumped_operations_ns &&
            (!oldest || operation->start_ns < oldest->start_ns))
            oldest = operation;
    return oldest;
}

static bool describe(const struct watchdog *watchdog, const struct instance *span,
                     const struct operation *collective, char *out, size_t size)
{
    char lane[256];
    if (span && watchdog->has_new_lane) {
        catalog_describe_track(catalog_track(watchdog->catalog, span->track), lane, sizeof lane);
        snprintf(out, size, "%s has made no progress in %.200s for %s", lane,
                 catalog_site(watchdog->catalog, span->site)->name,
                 text_of_ns((double)span->stuck_ns).text);
    } else if (collective) {
        snprintf(out, size, "%.200s has not finished after %s",
                 catalog_site(watchdog->catalog, collective->site)->name,
                 text_of_ns((double)collective->duration_ns).text);
    }
    return (span && watchdog->has_new_lane) || collective;
}

void watchdog_check(struct watchdog *watchdog, const struct open_now *open)
{
    const struct instance *span = find_stuck_lanes(watchdog, open);
    const struct operation *collective = find_stuck_collective(watchdog, open);
    watchdog->next_check_ns = open->now_ns + watchdog->timeout_ns / CHECKS_IN_TIMEOUT;
    watchdog->has_new_lane &= span != NULL;

    char reason[600];
    if (open->now_ns < watchdog->quiet_until_ns ||
        !describe(watchdog, span, collective, reason, sizeof reason))
        return;

    dump_post(watchdog, open, reason);
    watchdog->has_new_lane = false;
    watchdog->quiet_until_ns = open->now_ns + watchdog->timeout_ns;
    if (collective)
        watchdog->dumped_operations_ns = open->now_ns;
    free(__atomic_exchange_n(&unlogged_hang, strdup(reason), __ATOMIC_ACQ_REL));
    monitor_wake();
}

bool watchdog_check_is_due(const struct watchdog *watchdog, int64_t now_ns)
{
    return now_ns >= watchdog->next_check_ns;
}

static int64_t log_hang(int64_t now_ns)
{
    (void)now_ns;
    char *reason = __atomic_exchange_n(&unlogged_hang, NULL, __ATOMIC_ACQ_REL);
    if (reason) {
        log_warning("hang: %s", reason);
        gt_log(GT_LEVEL_CRITICAL, 0, "watchdog", "%s", reason);
    }
    free(reason);
    return INT64_MAX;
}

const struct monitor_task watchdog_task = {.run = log_hang};
