/* Following the offset between a GPU's events and the host's clock. */
#include "source/hip/clock.h"

#include "base/clock.h"

/* Queued work follows the work before it more closely than this. */
static const int64_t IDLE_GAP_NS = 50 * NS_PER_US;

void hip_clock_see_start(struct hip_clock *clock, int64_t device_ns, int64_t called_ns,
                         bool follows_wait)
{
    int64_t least_ns = called_ns - device_ns;
    clock->least_ns = clock->has_least ? MAX(clock->least_ns, least_ns) : least_ns;
    clock->has_least = true;
    clock->was_idle |= follows_wait || device_ns - clock->last_end_ns > IDLE_GAP_NS;
}

void hip_clock_see_end(struct hip_clock *clock, int64_t device_ns, int64_t seen_ns)
{
    bool is_first = !clock->is_set && !clock->has_most;
    clock->last_end_ns = is_first ? device_ns : MAX(clock->last_end_ns, device_ns);

    int64_t most_ns = seen_ns - device_ns;
    clock->most_ns = clock->has_most ? MIN(clock->most_ns, most_ns) : most_ns;
    clock->has_most = true;
}

/* While work queues, its calls say little, so the offset moves only where a bound pushes it. */
void hip_clock_settle(struct hip_clock *clock, int64_t now_ns)
{
    if (clock->has_least) {
        if (clock->was_idle || !clock->is_set) {
            clock->offset_ns -= (int64_t)((double)(now_ns - clock->checked_ns) * CLOCK_MAX_DRIFT);
            clock->checked_ns = now_ns;
        }
        clock->offset_ns = clock->is_set ? MAX(clock->offset_ns, clock->least_ns) : clock->least_ns;
        clock->is_set = true;
    }
    if (clock->has_most)
        clock->offset_ns = MIN(clock->offset_ns, clock->most_ns);

    clock->has_least = clock->has_most = clock->was_idle = false;
}
