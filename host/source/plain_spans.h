/* The decoder's fast path, for the usual records: spans of known sites with nothing inside them.
 * It does what lane_decode.c would, and stops at anything else. */
#ifndef SOURCE_PLAIN_SPANS_H
#define SOURCE_PLAIN_SPANS_H

#include "source/lane.h"

enum { PLAIN_SPANS_AHEAD = 64 /* slots to prefetch */ };

struct plain_spans {
    const struct gt_record *slot; /* moves up, like `event` */
    const struct gt_record *end;  /* within the lap, and with room for an event for each slot */
    struct event *event;
    bool any_value;
    uint64_t lap;
    const uint32_t *sites;
    const struct clock_view *view;
    int64_t reached; /* the latest end, and no earlier than the view believes */

    /* In ticks, one for each event; these move up too. */
    int64_t *starts;
    int64_t *ends;
};

void plain_spans_decode(struct plain_spans *spans);

/* plain_spans_avx2.c: GT_SPAN records only, four at a time, where the CPU can. */
void plain_spans_decode_wide(struct plain_spans *spans);

#endif
