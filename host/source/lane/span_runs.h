/* The decoder's fast path, for runs of spans of known sites, with or without values and nesting. It
 * gives the same events as decode_record.c, and stops at any other record. */
#ifndef SOURCE_LANE_SPAN_RUNS_H
#define SOURCE_LANE_SPAN_RUNS_H

#include "source/lane/epoch.h"
#include "source/lane/lookahead.h"

/* Returns how many records it took, all from the lane's present chunk. If it stopped only for want
 * of room in the batch, `may_be_run` stays true. */
uint64_t span_runs_take(struct decoder *decoder, struct lane *lane, bool *may_be_run);

/* Brings the lane's self time up to date, as the slow path needs it. */
void span_runs_flush(struct pending_spans *pending, struct lane *lane);

struct span_run {
    const struct gt_record *slot; /* the next to decode */
    const struct gt_record *end;
    ptrdiff_t ahead_bytes; /* from a slot to one that will be wanted soon */
    const uint32_t *sites;
    struct epoch epoch; /* that of the pending spans */
    uint32_t last_end;  /* the latest span's end, or else the earliest valid time */

    struct lane *lane;
    struct pending_spans *pending;
    struct columns *columns;
    size_t count; /* of the spans in the columns */
};

/* A local copy stays in registers, whatever a loop stores. This one is made a field at a time,
 * since a wide load of fields that were just stored would wait for all earlier stores. */
static inline struct span_run span_run_copy(const struct span_run *run)
{
    const struct epoch *epoch = &run->epoch;
    return (struct span_run){run->slot,
                             run->end,
                             run->ahead_bytes,
                             run->sites,
                             {epoch->high_bits, epoch->earliest, epoch->latest, epoch->whole_ns,
                              epoch->fraction_ns, epoch->first_fraction_ns, epoch->first_ns},
                             run->last_end,
                             run->lane,
                             run->pending,
                             run->columns,
                             run->count};
}

/* These give the same results. The scalar one stops once the columns have `max_spans` spans. The
 * vector ones stop where the records change shape, and need a CPU with those instructions. */
void span_run_decode_scalar(struct span_run *run, size_t max_spans);
void span_run_decode_avx2(struct span_run *run);
void span_run_decode_avx512(struct span_run *run);

/* Commits `count` spans that a vector decoder has appended to the columns and the pending spans.
 * `parents` has a bit for each, which is set if it begins before the previous one ends. */
void span_run_commit(struct span_run *run, size_t count, const uint64_t *parents);

/* ThreadSanitizer cannot know that each aligned 8 bytes of a vector load is one access. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define SPAN_RUNS_HAVE_VECTORS 1
#else
#define SPAN_RUNS_HAVE_VECTORS 0
#endif

#endif
