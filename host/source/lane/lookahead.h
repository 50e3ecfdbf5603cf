/* Prefetching the records that a polling thread will read next.
 *
 * A lane's chunks lie anywhere in the pool, so a CPU cannot guess the next one, and decoding is
 * faster than memory. The decoder therefore prefetches the lane's next chunk as it goes. That alone
 * would leave the memory idle while the sinks work, so the statistics prefetch the second half of
 * each chunk of the lane that is to be drained next. All of this is a hint: an address that comes
 * from a spoiled link is never read. */
#ifndef SOURCE_LANE_LOOKAHEAD_H
#define SOURCE_LANE_LOOKAHEAD_H

#include "source/lane/lane.h"

/* Starts following the chunks of the lane that this thread will drain after the present one. */
void lookahead_start(struct decoder *decoder, const struct lane *next_lane);

/* Call this when the present lane enters a chunk. It hands one more of the next lane's chunks to
 * the sinks, through the columns. */
void lookahead_advance(struct decoder *decoder);

/* Returns the distance from a slot of the lane's present chunk to one that will be read soon. */
ptrdiff_t lookahead_distance_bytes(const struct decoder *decoder, const struct lane *lane);

/* Prefetches only as far as the second-level cache, since the slot is far ahead. */
static inline void lookahead_prefetch(const struct gt_record *slot, ptrdiff_t ahead_bytes)
{
    PREFETCH((const char *)slot + ahead_bytes, 0, 2);
}

#endif
