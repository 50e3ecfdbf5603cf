/* Counts a recording's kernels as communication where only their launching ranges showed that they
 * are. The reader has made collectives of those, with the kernels' times and ids. */
#include "analysis/timeline/timeline.h"

void timeline_mark_communication(struct timeline *timeline)
{
    vector_each (&timeline->kernel_collectives, const struct slice, collective) {
        size_t index = slices_before(&timeline->works, sizeof(struct work), collective->start_ns);
        for (struct work *work; (work = timeline_work(timeline, (uint32_t)index++)) &&
                                work->slice.start_ns == collective->start_ns;)
            if (work->slice.id == collective->id && work->slice.end_ns == collective->end_ns &&
                work->activity == ACTIVITY_COMPUTE)
                work->activity = ACTIVITY_COMMUNICATION;
    }
}
