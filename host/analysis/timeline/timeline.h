/* The sink that keeps each process's events in memory as a timeline, and the analyses that turn a
 * timeline into a profile: GPU time, idle time, launches and the critical path. */
#ifndef ANALYSIS_TIMELINE_TIMELINE_H
#define ANALYSIS_TIMELINE_TIMELINE_H

#include "analysis/operators/shapes.h"
#include "analysis/timeline/intervals.h"
#include "analysis/timeline/profile.h"
#include "analysis/timeline/site_kinds.h"
#include "event/catalog.h"
#include "event/event.h"
#include "event/sink.h"

/* A span or an instant on the timeline. */
struct slice {
    int64_t start_ns;
    int64_t end_ns;
    uint64_t id;
    uint32_t site;
    uint32_t track;
};

/* A kernel, copy or fill on the GPU. timeline_link sets the indices, which may be NONE. */
struct work {
    struct slice slice;
    uint64_t launch_number;
    uint32_t call;     /* the host call that launched it */
    uint32_t previous; /* the work before it on its stream */
    uint32_t awaited;  /* the work on another stream that it waited for */
    uint32_t waiter;   /* the call that blocked until it ended */
    uint32_t next_on_gpu;
    uint8_t activity;
    bool open;
};

/* One of the process's GPUs. gpu_each_work goes through its work in order of start. */
struct timeline_gpu {
    uint32_t ordinal;
    uint32_t first_work;
    uint32_t works;
    uint32_t streams;
};

#define gpu_each_work(timeline, gpu, work)                                           \
    for (const struct work *work = timeline_work(timeline, (gpu)->first_work); work; \
         work = timeline_work(timeline, work->next_on_gpu))

/* What a synchronising call says that it waited for. */
struct stream_wait {
    struct slice slice;
    uint64_t on_stream;
    uint64_t on_call; /* the call that recorded the awaited event; 0 if unknown */
};

/* A collective that no rank can finish until all have started it, such as an all-reduce. */
struct sync_point {
    struct slice slice;
    uint64_t communicator;
    uint64_t sequence;
    int64_t exposed_ns;
};

/* The host made this call only once it had seen this work end. */
struct poll {
    uint32_t call;
    uint32_t work;
};

/* Which graph a launch replayed, where the trace says. */
struct graph_id {
    uint64_t launch;
    uint64_t graph;
};

struct allocation_peak {
    int64_t allocated_bytes;
    int64_t reserved_bytes;
    struct slice mark;
};

struct timeline {
    const struct catalog *catalog;
    const struct vector *kinds;
    const struct shapes *shapes;
    uint64_t steps_before;
    int64_t cut_at_ns; /* a call that ends at this time may have been cut by the window's end */
    bool stops_short;  /* work that was launched near its end may lie beyond it */
    bool ends_with_queued_work; /* the work of its last launches may have come after its end */
    bool too_long;
    bool failed;

    struct vector works;
    struct vector gpus;     /* struct timeline_gpu, by ordinal; timeline_link makes it */
    struct vector launched; /* struct work: open, on a stream that is not known */
    struct vector waits;
    struct vector sync_points;
    struct intervals trace_gaps;      /* where work may be missing */
    struct intervals breaks;          /* those of them that lie between profiling cycles */
    struct vector kernel_collectives; /* struct slice: see communication.c */
    struct intervals holes;           /* where the work of launches that lack it may have run */
    struct vector peaks;              /* struct allocation_peak, by the GPU's ordinal */
    struct vector threads;            /* struct host_thread, by track */
    struct vector launchers;          /* uint32_t: the tracks of the threads that launch work */
    struct vector polls;              /* struct poll, in order of the calls */
    struct vector graph_ids;
    uint32_t bystander; /* the track of the thread with most spans of those that launch none */

    /* The vectors below hold struct slice. */
    struct vector calls;
    struct vector host;   /* with the steps; host_spans.h says what `id` is */
    struct vector steps;  /* `id` is the number + 1, or 0 */
    struct vector claims; /* `id` is the launch's number */
    bool lacks_claims;    /* there were too many to keep */
    struct vector sends;
    struct vector receives;
    struct vector lanes;    /* only needed if there are messages */
    int64_t lanes_from_ns;  /* lanes' spans before this time may be missing */
    struct vector blockers; /* uint32_t, by call: the work that it blocked for, or NONE */
};

/* The sink. It has a timeline for each process in one file. */
struct timelines {
    struct sink sink;
    const struct catalog *catalog;
    const char *step_name; /* NULL for the usual names of steps */
    struct vector processes;
    struct vector kinds; /* by site */
    struct shapes shapes;
    bool sampled;
    bool is_cut_short; /* the caller sets this if a window leaves out the end of the run */
};

void timelines_init(struct timelines *timelines, const struct catalog *catalog,
                    const char *step_name);

/* Fills in the profile, and frees the process's timeline. */
void timelines_analyse(struct timelines *timelines, uint32_t process, struct profile *profile);
void timelines_free(struct timelines *timelines);

/* The analyses, in the order they run. Each has a file of its name, but the first two are in
 * launches.c and host_spans.c. */
void timeline_find_running(struct timeline *timeline);
void timeline_nest(struct timeline *timeline, struct profile *profile);
bool timeline_link(struct timeline *timeline, struct profile *profile);
void timeline_gpu_time(struct timeline *timeline, struct profile *profile);
void timeline_operators(struct timeline *timeline, struct profile *profile);
void timeline_small_kernels(struct timeline *timeline, struct profile *profile);
void timeline_memory_peak(struct timeline *timeline, struct profile *profile);
void timeline_idle(struct timeline *timeline, struct profile *profile);
void timeline_edges(struct timeline *timeline, bool is_imported, struct profile *profile);
void timeline_patterns(struct timeline *timeline, struct profile *profile);
void timeline_launches(struct timeline *timeline, struct profile *profile);
bool timeline_message_path(struct timeline *timeline, struct profile *profile);
void timeline_polling(struct timeline *timeline);
void timeline_path(struct timeline *timeline, struct profile *profile);

/* What follows is shared by the analyses. */

/* Takes one of the marks from which timeline_memory_peak works. */
void timeline_take_allocation(struct timeline *timeline, struct slice mark, struct reader details);

/* The work must be in order of start. */
void timeline_mark_communication(struct timeline *timeline);

/* Returns when the profiling cycle that has this time ends, or INT64_MAX for the last cycle. */
int64_t timeline_cycle_end_ns(const struct timeline *timeline, int64_t time_ns);

/* Returns the part of some times by site that is in calls of CUDA or HIP. */
int64_t timeline_time_in_calls_ns(const struct timeline *timeline, const struct vector *by_site);

/* Lists the GPUs. The work must be in order of start, and linked within its streams. */
void timeline_find_gpus(struct timeline *timeline);

/* Adds the launches of graphs that lack a part of their work to the missing work and its holes. The
 * GPUs must have been listed. */
void timeline_find_partial_graphs(struct timeline *timeline, struct missing_work *missing);

/* Appends a copy of the item. If memory runs out, it sets the timeline's `failed`. */
#define timeline_append(timeline, list, item) \
    timeline_append_sized(timeline, list, (const void *)&(item), sizeof(item))

static inline void timeline_append_sized(struct timeline *timeline, struct vector *list,
                                         const void *item, size_t size)
{
    if (LIKELY(list->items && list->count < list->capacity))
        memcpy((char *)list->items + list->count++ * size, item, size);
    else
        timeline->failed |= !vector_append_sized(list, item, size);
}

/* Sorts by slices_by_start, and quickly if the slices are in order for long stretches. */
void slices_sort(struct vector *slices);

int slices_by_start(const void *left, const void *right);
int slices_by_track(const void *left, const void *right); /* and then by start */

/* Sorts them, and drops each that lies inside another. */
void slices_keep_outermost(struct vector *slices);

/* Returns how many items start before a time. They are sorted, and each begins with a slice. */
size_t slices_before(const struct vector *sorted, size_t item_size, int64_t time_ns);

static inline struct work *timeline_work(const struct timeline *timeline, uint32_t index)
{
    return vector_get(&timeline->works, struct work, index);
}

static inline struct slice *timeline_call(const struct timeline *timeline, uint32_t index)
{
    return vector_get(&timeline->calls, struct slice, index);
}

static inline const char *timeline_name(const struct timeline *timeline, uint32_t site)
{
    return site < table_count(&timeline->catalog->sites)
               ? catalog_site(timeline->catalog, site)->name
               : "ProfilerStep"; /* see timeline_naming_site */
}

/* The site must be that of an event on the timeline. */
static inline enum site_kind timeline_kind(const struct timeline *timeline, uint32_t site)
{
    return (enum site_kind) * vector_at(timeline->kinds, uint8_t, site);
}

/* Returns the site under which the host's time in a span is summed. PyTorch gives each step a name
 * of its own, so those share one site, which lies past the catalog's and has only a name. */
static inline uint32_t timeline_naming_site(const struct timeline *timeline, uint32_t site)
{
    return timeline_kind(timeline, site) == SITE_STEP &&
                   !strncmp(timeline_name(timeline, site), "ProfilerStep#", strlen("ProfilerStep#"))
               ? table_count(&timeline->catalog->sites)
               : site;
}

/* Whether the work was launched before the call. Ids ascend, so they tell if its launch is missing.
 */
static inline bool work_precedes_call(const struct timeline *timeline, const struct work *work,
                                      const struct slice *call)
{
    const struct slice *own = timeline_call(timeline, work->call);
    return own ? own->start_ns <= call->start_ns
               : work->slice.start_ns <= call->start_ns ||
                     (work->slice.id && work->slice.id < call->id);
}

/* When the host had handed the work over, or INT64_MIN if that is not known. */
static inline int64_t work_launched_ns(const struct timeline *timeline, const struct work *work)
{
    const struct slice *call = timeline_call(timeline, work->call);
    return call ? MIN(call->end_ns, work->slice.start_ns) : INT64_MIN;
}

/* Whether a time between two pieces of work is known to have been idle. Missing work can run later
 * than the trace's gap in which it was launched, so any overlap with one leaves it all unknown. */
static inline bool timeline_was_idle(const struct timeline *timeline, int64_t from_ns,
                                     int64_t until_ns)
{
    return until_ns > from_ns && !intervals_within_ns(&timeline->trace_gaps, from_ns, until_ns);
}

/* Measures the length of a union of intervals that arrive in order of their starts. */
struct sweep {
    bool any;
    int64_t reached_ns;
    int64_t total_ns;
};

static inline void sweep_add(struct sweep *sweep, const struct slice *slice)
{
    int64_t from_ns = sweep->any ? MAX(sweep->reached_ns, slice->start_ns) : slice->start_ns;
    sweep->total_ns += MAX(slice->end_ns - from_ns, 0);
    sweep->reached_ns = MAX(from_ns, slice->end_ns);
    sweep->any = true;
}

/* Adds to a site's time in `by_site`, a vector of int64_t. */
void timeline_add_time(struct timeline *timeline, struct vector *by_site, uint32_t site,
                       int64_t ns);

/* These return the site with the most time, if any. The second also resets its time to 0. */
uint32_t timeline_top_site(const struct vector *by_site);
struct named_time timeline_take_top(const struct timeline *timeline, struct vector *by_site,
                                    struct profile *profile);

/* Builds the critical path's links in order. Zero it and set `profile`; free `positions` after. */
struct link_builder {
    struct profile *profile;
    uint32_t first_time; /* of the link being made */
    struct table positions;
};

/* Adds time to the link that is being built. `name` is interned, or NULL. */
void link_add_time(struct link_builder *builder, const char *name, gt_path_part part, int64_t ns);

/* Appends the link to the profile, with the time that was added since the previous link. */
void link_finish(struct link_builder *builder, struct path_link link);

/* Whether a host span is a training or serving step. `number` gets the one in its name, or -1. */
bool is_step(const char *name, const char *step_name, int64_t *number);

/* Returns the step's number + 1, or 0. It is the span's value, or else the number in its name. */
static inline uint64_t step_id(const struct event *event, int64_t number)
{
    return (event->flags & EVENT_HAS_VALUE ? event->value : (uint64_t)number) + 1;
}

#endif
