/* The decoder's fast path, for the usual records: spans of known sites with nothing inside them.
 * It does what lane_decode.c would, and stops at anything else. */
#ifndef SOURCE_PLAIN_SPANS_H
#define SOURCE_PLAIN_SPANS_H

#include "source/lane.h"

/* Far ahead, and so only as near as the second cache. */
static inline void plain_spans_prefetch(const struct gt_record *slot)
{
    PREFETCH(slot + 512, 0, 2);
}

#define PLAIN_SPANS_HAS_VALUE (UINT64_C(1) << 32)

struct plain_spans {
    const struct gt_record *slot; /* moves up */
    const struct gt_record *end;  /* within the lap, and with room for a span for each slot */
    uint64_t lap;
    const uint32_t *sites;
    const struct clock_view *view;
    int64_t reached; /* the latest end, and no earlier than the view believes */

    struct plain_room *room;
    size_t count;       /* of the spans in it */
    size_t values_from; /* the spans before this have no entry in its `values` */
    bool any_value;
};

void plain_spans_decode(struct plain_spans *spans);

/* Its parts, each with the same results. The last two take only GT_SPAN records, in whole vectors,
 * and return false where the CPU cannot. */
void plain_spans_decode_singly(struct plain_spans *spans);
bool plain_spans_decode_avx2(struct plain_spans *spans);
bool plain_spans_decode_avx512(struct plain_spans *spans);

/* ThreadSanitizer cannot know that each aligned 8 bytes of a vector load is one access. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define PLAIN_SPANS_HAS_VECTORS 1
#else
#define PLAIN_SPANS_HAS_VECTORS 0
#endif

#endif
