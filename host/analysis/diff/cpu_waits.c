/* Works out how much of a change the operating system's scheduler could explain, for lanes that run
 * on CPU threads. A side's stretch is its threads' ready time over their running time: threads that
 * wait for a CPU half of the time have a stretch of 2. */
#include "analysis/diff/diff.h"

/* Threads that wait for each other lose more than their own turns, so a run's time grows up to
 * about this power of its stretch. Both figures were fitted to reruns of the demo kernels. */
static const double POWER_OF_THE_STRETCH = 4;

/* Even at one stretch, runs differ by up to this power of it, by which threads share a core. */
static const double POWER_OF_LUCK = 0.3;

void diff_measure_cpu_waits(const struct diff_runs *runs, struct diff *diff)
{
    const struct diff_counts *counts = runs->counts;
    if (counts[BEFORE].cpu_running_ns == 0 || counts[AFTER].cpu_running_ns == 0)
        return;

    double stretches[SIDES];
    for (enum side side = BEFORE; side < SIDES; side++) {
        stretches[side] = 1 + counts[side].cpu_waiting_ns / counts[side].cpu_running_ns;
        diff->cpu_waiting[side] = 1 - 1 / stretches[side];
    }

    /* Threads that mostly sleep lose no more than the time that they waited, which limits both. */
    enum side worse = stretches[AFTER] > stretches[BEFORE] ? AFTER : BEFORE;
    double wall_ns = fmax(runs->whole_ns[worse][DIFF_HOST], 1);
    double extra_ns = counts[worse].cpu_running_ns * fabs(stretches[AFTER] - stretches[BEFORE]);
    diff->cpu_error = fmin(POWER_OF_THE_STRETCH * fabs(log(stretches[AFTER] / stretches[BEFORE])),
                           extra_ns < wall_ns ? log(wall_ns / (wall_ns - extra_ns)) : INFINITY);

    /* Reruns show the luck themselves. */
    if (diff->runs[BEFORE] + diff->runs[AFTER] == SIDES)
        diff->cpu_error +=
            POWER_OF_LUCK * log(fmin(stretches[worse], 1 + counts[worse].cpu_waiting_ns / wall_ns));
}
