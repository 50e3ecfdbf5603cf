/* Maps a GPU's event times to the host's, given only the times between events.
 *
 * Work starts after its call, and ends before it is seen to. The first bound is tight when the GPU
 * was idle, so the mapping rests on it: times are early by the least delay from a call to its work.
 * An event on a stream of gputap's own would bound it better, but streams share hardware queues, so
 * it could be stuck behind a persistent kernel or displace one of the job's. */
#ifndef SOURCE_HIP_CLOCK_H
#define SOURCE_HIP_CLOCK_H

#include "base/macros.h"

/* All zeros is a new one. */
struct hip_clock {
    bool is_set;
    int64_t offset_ns; /* added to a device time, gives the host's */
    int64_t checked_ns;
    int64_t last_end_ns; /* on the device */

    /* The evidence since it was last settled. */
    bool has_least;
    bool has_most;
    bool was_idle;
    int64_t least_ns;
    int64_t most_ns;
};

void hip_clock_see_start(struct hip_clock *clock, int64_t device_ns, int64_t called_ns,
                         bool follows_wait);
void hip_clock_see_end(struct hip_clock *clock, int64_t device_ns, int64_t seen_ns);
void hip_clock_settle(struct hip_clock *clock, int64_t now_ns);

#endif
