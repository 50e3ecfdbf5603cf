/* Prefetching the records that a polling thread will read next.
 *
 * A lane's chunks lie anywhere in the pool, so a CPU cannot guess the next one, and decoding is
 * faster than memory. Before a group of lanes is drained, their links are therefore followed to
 * list their chunks in order. The decoder prefetches the next chunk as it goes. That alone would
 * leave the memory idle while the sinks work, so the statistics prefetch the second half of the
 * chunks after that. All of this is a hint: an address from a corrupt link is never read. */
#ifndef SOURCE_LANE_LOOKAHEAD_H
#define SOURCE_LANE_LOOKAHEAD_H

#include "source/lane/lane.h"

/* Lists the chunks of up to GROUP_LANES lanes, which this thread will drain in that order. */
void lookahead_plan(struct decoder *decoder, struct used_lane *const *lanes, size_t count);

/* Call these when one of those lanes starts to be drained, and when it enters its next chunk. */
void lookahead_start(struct decoder *decoder, size_t which, const struct lane *lane);
void lookahead_advance(struct decoder *decoder, const struct lane *lane);

/* Gives the sinks some chunks to prefetch, through the columns. */
void lookahead_list_prefetches(struct decoder *decoder);

static inline void lookahead_prefetch(const struct gt_record *slot, ptrdiff_t ahead_bytes)
{
    PREFETCH((const char *)slot + ahead_bytes);
}

#endif
