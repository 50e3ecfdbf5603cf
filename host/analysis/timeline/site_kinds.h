/* Says what part the events of each site play in a timeline. */
#ifndef ANALYSIS_TIMELINE_SITE_KINDS_H
#define ANALYSIS_TIMELINE_SITE_KINDS_H

#include "event/catalog.h"

enum site_kind {
    SITE_UNSEEN,
    SITE_OTHER,
    SITE_WORK,
    SITE_GAP,
    SITE_WAIT,
    SITE_LANE,
    SITE_CLAIM,
    SITE_SEND,
    SITE_RECEIVE,
    SITE_ALLOCATION, /* PyTorch's mark that it allocated or freed memory */

    /* Spans on the host. */
    SITE_OPERATOR, /* a framework's, such as aten::mm */
    SITE_RANGE,    /* the program's own: an annotation, an NVTX range or a host span */
    SITE_STEP,
    SITE_FRAME, /* a Python function */

    /* Calls of CUDA or HIP. */
    SITE_CALL,
    SITE_KERNEL_LAUNCH,
    SITE_GRAPH_LAUNCH,
    SITE_DEVICE_SYNC,
    SITE_STREAM_SYNC,
    SITE_EVENT_SYNC,
    SITE_QUERY, /* it asks whether a stream or an event is done */
    SITE_BEGIN_CAPTURE,
    SITE_END_CAPTURE
};

/* `step_name` is NULL for the usual names of steps. */
enum site_kind site_kind_of(const struct site *site, const char *step_name);

static inline bool site_kind_is_call(enum site_kind kind)
{
    return kind >= SITE_CALL;
}

static inline bool site_kind_is_launch(enum site_kind kind)
{
    return kind == SITE_KERNEL_LAUNCH || kind == SITE_GRAPH_LAUNCH;
}

/* Whether the GPU work that is launched inside such a span is counted as the span's. */
static inline bool site_kind_owns_work(enum site_kind kind)
{
    return kind == SITE_OPERATOR || kind == SITE_RANGE || kind == SITE_STEP;
}

#endif
