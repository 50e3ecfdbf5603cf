/* Estimates the offset between the times of a GPU's events and the host's clock. */
#include "source/hip/clock.h"

#include "base/clock.h"

/* Queued work starts sooner than this after the work before it, so a longer gap means idling. */
static const int64_t IDLE_GAP_NS = 50 * NS_PER_US;

void hip_clock_see_start(struct hip_clock *clock, int64_t device_ns, int64_t called_ns,
                         bool follows_wait)
{
    int64_t lower_ns = called_ns - device_ns;
    clock->lower_ns = clock->has_lower ? MAX(clock->lower_ns, lower_ns) : lower_ns;
    clock->has_lower = true;
    clock->was_idle |= follows_wait || device_ns - clock->last_end_ns > IDLE_GAP_NS;
}

void hip_clock_see_end(struct hip_clock *clock, int64_t device_ns, int64_t seen_ns)
{
    bool is_first = !clock->is_set && !clock->has_upper;
    clock->last_end_ns = is_first ? device_ns : MAX(clock->last_end_ns, device_ns);

    int64_t upper_ns = seen_ns - device_ns;
    clock->upper_ns = clock->has_upper ? MIN(clock->upper_ns, upper_ns) : upper_ns;
    clock->has_upper = true;
}

/* While work is queued, its call times are loose bounds, so the offset moves only when it must. */
void hip_clock_update(struct hip_clock *clock, int64_t now_ns)
{
    if (clock->has_lower) {
        if (clock->was_idle || !clock->is_set) {
            clock->offset_ns -= (int64_t)((double)(now_ns - clock->checked_ns) * CLOCK_MAX_DRIFT);
            clock->checked_ns = now_ns;
        }
        clock->offset_ns = clock->is_set ? MAX(clock->offset_ns, clock->lower_ns) : clock->lower_ns;
        clock->is_set = true;
    }
    if (clock->has_upper)
        clock->offset_ns = MIN(clock->offset_ns, clock->upper_ns);

    clock->has_lower = clock->has_upper = clock->was_idle = false;
}
