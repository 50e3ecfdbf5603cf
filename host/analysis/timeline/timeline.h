/* The sink that keeps each process's events in memory as a timeline, and the analyses that turn a
 * timeline into a profile: GPU time, idle time, launches and the critical path. */
#ifndef ANALYSIS_TIMELINE_TIMELINE_H
#define ANALYSIS_TIMELINE_TIMELINE_H

#include "analysis/timeline/intervals.h"
#include "analysis/timeline/profile.h"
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

/* A kernel, copy or fill on the GPU. timeline_link sets the four indices, which may be NONE. */
struct work {
    struct slice slice;
    uint64_t launch_number;
    uint32_t call;     /* the host call that launched it */
    uint32_t previous; /* the work before it on its stream */
    uint32_t awaited;  /* the work on another stream that it waited for */
    uint32_t waiter;   /* the call that blocked until it ended */
    uint8_t activity;
    bool open;
};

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
};

struct timeline {
    const struct catalog *catalog;
    uint64_t steps_before;
    bool too_long;
    bool failed;

    struct vector works;
    struct vector launched; /* struct work: open, on a stream that is not known */
    struct vector waits;
    struct vector sync_points;
    struct intervals trace_gaps; /* where work may be missing */

    /* The vectors below hold struct slice. */
    struct vector calls;
    struct vector host;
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
    bool sampled;
};

void timelines_init(struct timelines *timelines, const struct catalog *catalog,
                    const char *step_name);

/* Fills in the profile, and frees the process's timeline. */
void timelines_analyse(struct timelines *timelines, uint32_t process, struct profile *profile);
void timelines_free(struct timelines *timelines);

/* The analyses, in the order they run. Each has a file of its name; the first is in launches.c. */
void timeline_find_running(struct timeline *timeline);
bool timeline_link(struct timeline *timeline);
void timeline_gpu_time(struct timeline *timeline, struct profile *profile);
void timeline_idle(struct timeline *timeline, struct profile *profile);
void timeline_patterns(struct timeline *timeline, struct profile *profile);
void timeline_launches(struct timeline *timeline, struct profile *profile);
bool timeline_message_path(struct timeline *timeline, struct profile *profile);
void timeline_path(struct timeline *timeline, struct profile *profile);

/* What follows is shared by the analyses. */

/* Appends a copy of the item. If memory runs out, it sets the timeline's `failed`. */
#define timeline_append(timeline, list, item) \
    ((timeline)->failed |= !vector_append_sized(list, &(item), sizeof(item)))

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
    return catalog_site(timeline->catalog, site)->name;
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
