/* Lists the largest kernels whose durations follow no repeating pattern. A kernel that runs on
 * inputs of several sizes in turn has a pattern, and must not raise `high_variance`. */
#include <math.h>

#include "analysis/timeline/timeline.h"

enum { MAX_KERNELS = 8, MIN_RUNS = 20, MIN_STEPS = 3, LONGEST_PERIOD = 1024, MAX_PAIRS = 2048 };

/* A period explains the durations if it leaves this share of their spread, or less. */
static const double MAX_UNEXPLAINED = 0.5;

static bool repeats(const double *durations, size_t count)
{
    double mean = 0;
    double spread = 0;
    for (size_t i = 0; i < count; i++)
        mean += durations[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        spread += fabs(durations[i] - mean) / (double)count;

    for (size_t period = 2; period <= MIN(count / 2, LONGEST_PERIOD); period++) {
        size_t pairs = MIN(count - period, MAX_PAIRS);
        double max_unexplained = MAX_UNEXPLAINED * spread * (double)pairs;
        double change = 0;
        for (size_t i = 0; i < pairs && change <= max_unexplained; i++)
            change += fabs(durations[i + period] - durations[i]);
        if (change <= max_unexplained)
            return true;
    }
    return false;
}

/* With only a step or two, nothing has had the chance to repeat. */
void timeline_patterns(struct timeline *timeline, struct profile *profile)
{
    if (timeline->steps.count > 0 && timeline->steps.count < MIN_STEPS)
        return;

    struct vector sums = {0};
    struct vector durations = {0};
    vector_each (&timeline->works, const struct work, work)
        if (work->activity == ACTIVITY_COMPUTE)
            timeline_add_time(timeline, &sums, work->slice.site,
                              work->slice.end_ns - work->slice.start_ns);

    for (int i = 0; i < MAX_KERNELS; i++) {
        uint32_t site = timeline_top_site(&sums);
        if (site == NONE)
            break;

        durations.count = 0;
        vector_each (&timeline->works, const struct work, work) {
            double ns = (double)(work->slice.end_ns - work->slice.start_ns);
            if (work->slice.site == site)
                timeline_append(timeline, &durations, ns);
        }

        struct named_time kernel = timeline_take_top(timeline, &sums, profile);
        if (durations.count >= MIN_RUNS && !repeats(durations.items, durations.count))
            profile_add(profile, PROFILE_IRREGULAR_KERNELS, &kernel);
    }
    vector_free(&durations);
    vector_free(&sums);
}
