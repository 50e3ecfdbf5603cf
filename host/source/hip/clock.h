/* Maps a GPU's event times to the host's, given only the times between events.
 *
 * Work starts after its call, and ends before the host sees that it has. The first bound is tight
 * when the GPU was idle, so the mapping rests on it, and times are early by the shortest delay from
 * a call to its work. An event on a stream of gputap's own would give a better bound, but streams
 * share hardware queues, so it could get stuck behind a persistent kernel or displace the job's. */
#ifndef SOURCE_HIP_CLOCK_H
#define SOURCE_HIP_CLOCK_H

#include "base/macros.h"

/* A zeroed struct is ready to use. */
struct hip_clock {
    bool is_set;
    int64_t offset_ns; /* added to a device time, gives the host's */
    int64_t checked_ns;
    int64_t last_end_ns; /* on the device */

    /* The bounds on the offset that were seen since the last hip_clock_update. */
    bool has_lower;
    bool has_upper;
    bool was_idle;
    int64_t lower_ns;
    int64_t upper_ns;
};

void hip_clock_see_start(struct hip_clock *clock, int64_t device_ns, int64_t called_ns,
                         bool follows_wait);
void hip_clock_see_end(struct hip_clock *clock, int64_t device_ns, int64_t seen_ns);
void hip_clock_update(struct hip_clock *clock, int64_t now_ns);

#endif
