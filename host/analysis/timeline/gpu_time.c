/* Splits each GPU's time, in all and by step, into compute, communication, memory and idle. */
#include "analysis/timeline/intervals.h"
#include "analysis/timeline/timeline.h"
#include "base/histogram.h"

enum { MAX_STEP_ROWS = 1000 };

enum {
    COMPUTE = 1 << ACTIVITY_COMPUTE,
    COMMUNICATION = 1 << ACTIVITY_COMMUNICATION,
    MEMORY = 1 << ACTIVITY_MEMORY
};

enum { ANY, OF_COMPUTE, OF_COMMUNICATION, OF_MEMORY, OF_KERNELS, UNIONS };
static const unsigned union_activities[UNIONS] = {COMPUTE | COMMUNICATION | MEMORY, COMPUTE,
                                                  COMMUNICATION, MEMORY, COMPUTE | COMMUNICATION};

struct work_sums {
    uint64_t kernels;
    int64_t idle_ns;
    struct sweep unions[UNIONS];
};

static void add_work(const struct timeline *timeline, struct work_sums *sums,
                     const struct work *work)
{
    const struct sweep *busy = &sums->unions[ANY];
    if (busy->any && timeline_was_idle(timeline, busy->reached_ns, work->slice.start_ns))
        sums->idle_ns += work->slice.start_ns - busy->reached_ns;

    sums->kernels += work->activity != ACTIVITY_MEMORY;
    for (int i = 0; i < UNIONS; i++)
        if (union_activities[i] >> work->activity & 1)
            sweep_add(&sums->unions[i], &work->slice);
}

static struct gt_gpu_time time_of(const struct work_sums *sums)
{
    const struct sweep *unions = sums->unions;
    return (struct gt_gpu_time){
        .kernels = sums->kernels,
        .span_ns = unions[ANY].total_ns + sums->idle_ns,
        .busy_ns = unions[ANY].total_ns,
        .idle_ns = sums->idle_ns,
        .compute_ns = unions[OF_COMPUTE].total_ns,
        .communication_ns = unions[OF_COMMUNICATION].total_ns,
        .memory_ns = unions[OF_MEMORY].total_ns,
        .exposed_communication_ns = unions[OF_KERNELS].total_ns - unions[OF_COMPUTE].total_ns,
    };
}

static void add_time(struct gt_gpu_time *sum, struct gt_gpu_time more)
{
    sum->kernels += more.kernels;
    sum->span_ns = sum_ns(sum->span_ns, more.span_ns);
    sum->busy_ns = sum_ns(sum->busy_ns, more.busy_ns);
    sum->idle_ns = sum_ns(sum->idle_ns, more.idle_ns);
    sum->compute_ns = sum_ns(sum->compute_ns, more.compute_ns);
    sum->communication_ns = sum_ns(sum->communication_ns, more.communication_ns);
    sum->memory_ns = sum_ns(sum->memory_ns, more.memory_ns);
    sum->exposed_communication_ns =
        sum_ns(sum->exposed_communication_ns, more.exposed_communication_ns);
}

/* A step's work on the latest GPU that had any, and its time on the GPUs before that. */
struct step_sums {
    const struct timeline_gpu *gpu;
    struct work_sums on_gpu;
    struct gt_gpu_time time;
};

static void change_gpu(struct step_sums *sums, const struct timeline_gpu *gpu)
{
    add_time(&sums->time, time_of(&sums->on_gpu));
    sums->on_gpu = (struct work_sums){0};
    sums->gpu = gpu;
}

/* GPU work belongs to the step in which it was launched, however much later it ran. */
static void add_steps(struct timeline *timeline, struct profile *profile)
{
    size_t rows = MIN(timeline->steps.count, MAX_STEP_ROWS);
    const struct slice *steps = timeline->steps.items;
    struct vector by_step = {0};
    profile->figures.steps = timeline->steps.count;
    if (rows == 0 || !vector_reach(&by_step, struct step_sums, rows - 1)) {
        timeline->failed |= rows > 0;
        return;
    }

    vector_each (&timeline->gpus, const struct timeline_gpu, gpu) {
        gpu_each_work (timeline, gpu, work) {
            const struct slice *call = timeline_call(timeline, work->call);
            int64_t time_ns = (call ? call : &work->slice)->start_ns;
            size_t step = slices_before(&timeline->steps, sizeof *steps, time_ns + 1) - 1;
            if (step >= rows || time_ns >= steps[step].end_ns)
                continue;

            struct step_sums *sums = vector_at(&by_step, struct step_sums, step);
            if (sums->gpu != gpu)
                change_gpu(sums, gpu);
            add_work(timeline, &sums->on_gpu, work);
        }
    }

    for (size_t i = 0; i < rows; i++) {
        struct step_sums *sums = vector_at(&by_step, struct step_sums, i);
        change_gpu(sums, NULL);
        profile_add(profile, PROFILE_STEPS,
                    &(struct step_row){steps[i].id ? (int64_t)(steps[i].id - 1)
                                                   : (int64_t)(timeline->steps_before + i),
                                       steps[i].start_ns, steps[i].end_ns - steps[i].start_ns,
                                       sums->time});
    }
    vector_free(&by_step);
}

/* The search for the site of an activity that ran longest with nothing of `hidden_by` beside it. */
struct top_search {
    enum activity activity;
    unsigned hidden_by;
    struct vector reached; /* struct site_sweep, by site */
    struct vector sums;
};

struct site_sweep {
    const struct timeline_gpu *gpu;
    struct sweep sweep;
};

static void add_exposed(struct timeline *timeline, const struct timeline_gpu *gpu,
                        struct top_search *search)
{
    struct intervals cover = {0};
    gpu_each_work (timeline, gpu, work)
        if (search->hidden_by >> work->activity & 1)
            intervals_add(&cover, work->slice.start_ns, work->slice.end_ns);
    intervals_merge(&cover);

    gpu_each_work (timeline, gpu, work) {
        struct site_sweep *site =
            work->activity == search->activity
                ? vector_reach(&search->reached, struct site_sweep, work->slice.site)
                : NULL;
        if (!site)
            continue;
        if (site->gpu != gpu)
            *site = (struct site_sweep){.gpu = gpu};

        int64_t before_ns = site->sweep.total_ns;
        sweep_add(&site->sweep, &work->slice);
        int64_t new_ns = site->sweep.total_ns - before_ns;
        timeline_add_time(
            timeline, &search->sums, work->slice.site,
            new_ns - intervals_within_ns(&cover, work->slice.end_ns - new_ns, work->slice.end_ns));
    }

    timeline->failed |= cover.failed;
    intervals_free(&cover);
}

static struct named_time find_top(struct timeline *timeline, struct profile *profile,
                                  enum activity activity, unsigned hidden_by)
{
    struct top_search search = {.activity = activity, .hidden_by = hidden_by};
    vector_each (&timeline->gpus, const struct timeline_gpu, gpu)
        add_exposed(timeline, gpu, &search);

    struct named_time top = timeline_take_top(timeline, &search.sums, profile);
    vector_free(&search.reached);
    vector_free(&search.sums);
    return top;
}

static void measure_launch_delay(const struct timeline *timeline, struct gt_launch_delay *delay)
{
    struct summary summary = {.moments = NO_MOMENTS};
    vector_each (&timeline->works, const struct work, work) {
        if (work->call == NONE)
            continue;
        int64_t delay_ns = work->slice.start_ns - work_launched_ns(timeline, work);
        moments_add_duration(&summary.moments, delay_ns);
        histogram_add(&summary.histogram, histogram_bucket(delay_ns), 1);
    }

    if (summary.moments.count)
        *delay = (struct gt_launch_delay){summary.moments.count, moments_mean(&summary.moments),
                                          summary_percentile(&summary, 500),
                                          summary_percentile(&summary, 990), summary.moments.max};
    summary_clear(&summary);
}

void timeline_gpu_time(struct timeline *timeline, struct profile *profile)
{
    struct profile_figures *figures = &profile->figures;
    struct histogram durations = {0};
    vector_each (&timeline->gpus, const struct timeline_gpu, gpu) {
        struct work_sums all = {0};
        gpu_each_work (timeline, gpu, work) {
            add_work(timeline, &all, work);
            histogram_add(&durations, histogram_bucket(work->slice.end_ns - work->slice.start_ns),
                          1);
        }

        profile_add(profile, PROFILE_GPUS,
                    &(struct gpu_row){.ordinal = gpu->ordinal, .time = time_of(&all)});
        add_time(&figures->gpu, time_of(&all));
        figures->exposed_memory_ns = sum_ns(
            figures->exposed_memory_ns, all.unions[ANY].total_ns - all.unions[OF_KERNELS].total_ns);
    }

    timeline->failed |= profile->failed;
    if (timeline->works.count)
        figures->median_work_ns =
            histogram_nth_smallest(&durations, (timeline->works.count + 1) / 2);
    histogram_free(&durations);

    figures->kernel = find_top(timeline, profile, ACTIVITY_COMPUTE, 0);
    figures->exposed_collective = find_top(timeline, profile, ACTIVITY_COMMUNICATION, COMPUTE);
    figures->exposed_copy = find_top(timeline, profile, ACTIVITY_MEMORY, COMPUTE | COMMUNICATION);
    measure_launch_delay(timeline, &figures->launch_delay);
    add_steps(timeline, profile);
}
