/* Taking a timeline through the steps of its analysis. */
#include "analysis/timeline/timeline.h"

void timeline_analyse(struct timeline *timeline, const struct process *process, bool sampled,
                      struct profile *profile)
{
    timeline->steps_before = process->steps_before;
    timeline_find_running(timeline);
    if (sampled || timeline->too_long) {
        profile->figures.timeline = sampled ? TIMELINE_SAMPLED : TIMELINE_TOO_LONG;
    } else if (timeline_link(timeline)) {
        profile->figures.has_gpu = process->has_gpu_activity;
        timeline_gpu_time(timeline, profile);
        timeline_idle(timeline, profile);
        timeline_patterns(timeline, profile);
        timeline_launches(timeline, profile);
        if (!timeline_message_path(timeline, profile))
            timeline_path(timeline, profile);
    }

    profile->failed |= timeline->failed;
}
