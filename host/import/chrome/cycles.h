/* Puts the profiling cycles of one process, which are in files of their own, on one timeline. */
#ifndef IMPORT_CHROME_CYCLES_H
#define IMPORT_CHROME_CYCLES_H

#include "analysis/timeline/intervals.h"
#include "event/batcher.h"
#include "event/catalog.h"

/* September 2001. No clock that counts from a boot or a trace's start gets this far. */
#define MIN_WALL_TIME_NS INT64_C(1000000000000000000)

/* All zeros is a process in its first cycle. */
struct chrome_cycles {
    struct extent current;
    struct extent earlier;
    int64_t shift_ns;
    uint64_t id_shift;
    uint64_t highest_id;
    bool has_ids; /* in this cycle */
};

/* Makes an event's time and id follow those of the earlier cycles. `base_shift_ns` is how much
 * later this file's base time is than the first file's. Returns false if the time is out of range.
 */
bool chrome_cycles_place(struct chrome_cycles *cycles, struct event *event, int64_t base_shift_ns);

/* Ends a cycle, and adds a gap for the time since the one before it. */
void chrome_cycles_end(struct chrome_cycles *cycles, struct catalog *catalog, uint32_t process,
                       struct import *import, struct track_batches *batches);

#endif
