/* Says which span a host thread was in at any time. timeline_nest must have run. */
#ifndef ANALYSIS_TIMELINE_HOST_SPANS_H
#define ANALYSIS_TIMELINE_HOST_SPANS_H

#include "analysis/timeline/timeline.h"

/* A time in which a thread stayed in one span. It lasts until the thread's next stretch starts. */
struct stretch {
    int64_t start_ns;
    uint32_t site;  /* the naming site of the innermost span or call, or NONE */
    uint32_t owner; /* the index in timeline->host of the innermost span that owns work, or NONE */
};

struct host_thread {
    struct vector stretches;
    size_t latest_found;
};

/* A host span's `id` has its place in the trace above its shape's number. */
static inline uint64_t host_span_id(size_t place, uint32_t shape)
{
    return (uint64_t)place << 32 | shape;
}

static inline uint32_t host_span_shape(const struct slice *span)
{
    return (uint32_t)span->id;
}

/* Return the operator or range that a thread was in, or that launched the work; or NULL. */
const struct slice *host_owner_at(const struct timeline *timeline, uint32_t track, int64_t time_ns);
const struct slice *host_owner_of(const struct timeline *timeline, const struct work *work);

/* A call's middle is inside the span that made it, even where times are rounded to microseconds. */
static inline int64_t slice_middle_ns(const struct slice *slice)
{
    return slice->start_ns + (slice->end_ns - slice->start_ns) / 2;
}

/* Sets `bystander`. `launches` is a vector of bool, by track. */
void timeline_find_bystander(struct timeline *timeline, const struct vector *launches);

/* Is given each part of a time, with the stretch that covers that part, or NULL. */
struct host_visitor {
    void (*visit)(void *data, const struct stretch *stretch, int64_t ns);
    void *data;
};

/* Divides a time among the spans that the host was in. The thread `track`, which may be NONE, is
 * asked first, and then the other threads that launch work. An operator on any of them comes before
 * other spans, since a thread that waits for another, as in backward(), is in a span too. If
 * none of them is in a span, the bystander is asked: in JAX, it is the thread that runs Python. */
void host_divide_time(const struct timeline *timeline, uint32_t track, int64_t from_ns,
                      int64_t until_ns, struct host_visitor visitor);

void host_threads_free(struct vector *threads);

#endif
