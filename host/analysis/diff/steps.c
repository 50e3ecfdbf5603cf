/* Works out the steps' times. A host that runs ahead of its GPU ends a step's span long before the
 * step's work is done, so a step lasts until the last GPU work that it launched has ended. It
 * starts no earlier than the previous step's end, so that no time is counted twice. */
#include "analysis/diff/steps.h"

#include "analysis/timeline/timeline.h"
#include "base/compare.h"
#include "event/calls.h"

/* The start of an API call, or the end of the GPU work that has its id. */
struct moment {
    int64_t id;
    int64_t time_ns;
};

struct process_steps {
    struct vector steps; /* struct slice */
    struct vector calls; /* struct moment, as is the next */
    struct vector works;
};

/* Sets `done_ns[i]` to the time at which step i and its GPU work have both ended. */
static void find_ends(struct process_steps *process, int64_t *done_ns)
{
    const struct slice *steps = process->steps.items;
    for (size_t i = 0; i < process->steps.count; i++)
        done_ns[i] = steps[i].end_ns;

    vector_sort(&process->calls, struct moment, compare_int64);
    if (!process->calls.items)
        return;

    vector_each (&process->works, const struct moment, work) {
        size_t index = vector_count_before(&process->calls, struct moment, work, compare_int64);
        const struct moment *call = vector_get(&process->calls, struct moment, index);
        if (!call || call->id != work->id)
            continue;

        size_t step = slices_before(&process->steps, sizeof *steps, call->time_ns + 1) - 1;
        if (step < process->steps.count && call->time_ns < steps[step].end_ns)
            done_ns[step] = MAX(done_ns[step], work->time_ns);
    }
}

static void add_to_sums(struct step_times *times, struct process_steps *process)
{
    slices_keep_outermost(&process->steps);
    size_t count = process->steps.count;
    struct vector ends = {0};
    if (!vector_reach(&times->sums, struct span_block, count - 1) ||
        !vector_reach(&ends, int64_t, count - 1)) {
        times->failed = true;
        return;
    }

    int64_t *done_ns = ends.items;
    int64_t reached_ns = INT64_MIN;
    find_ends(process, done_ns);
    for (size_t i = 0; i < count; i++) {
        int64_t start_ns = MAX(vector_at(&process->steps, struct slice, i)->start_ns, reached_ns);
        reached_ns = MAX(done_ns[i], start_ns);

        struct span_block *sum = vector_at(&times->sums, struct span_block, i);
        sum->total_ns += (double)reached_ns - (double)start_ns;
        sum->count++;
    }
    vector_free(&ends);
}

/* A file has all the events of its processes, so only one file's calls are in memory at a time. */
static void end_file(struct step_times *times)
{
    vector_each (&times->processes, struct process_steps, process) {
        if (process->steps.count)
            add_to_sums(times, process);
        vector_free(&process->steps);
        vector_free(&process->calls);
        vector_free(&process->works);
    }
    vector_free(&times->processes);
}

void step_times_add(struct step_times *times, const struct catalog *catalog, uint32_t process,
                    const struct event *event, bool is_step)
{
    const struct site *site = catalog_site(catalog, event->site);
    bool has_call = event->id && event->id < CALL_ID_LIMIT;
    bool is_work = has_call && site->origin == ORIGIN_GPU && site->activity != ACTIVITY_NONE;
    if (!is_step && !is_work && !(has_call && is_api_call_category(site->group)))
        return;

    if (times->file != catalog_process(catalog, process)->file)
        end_file(times);
    times->file = catalog_process(catalog, process)->file;

    struct process_steps *lists = vector_reach(&times->processes, struct process_steps, process);
    struct slice step = {.start_ns = event->time_ns, .end_ns = event->time_ns + event->duration_ns};
    struct moment moment = {(int64_t)event->id, is_work ? step.end_ns : step.start_ns};
    if (lists && is_step)
        times->failed |= !vector_append(&lists->steps, &step);
    else
        times->failed |= !lists || !vector_append(is_work ? &lists->works : &lists->calls, &moment);
}

bool step_times_finish(struct step_times *times, struct diff_series *series)
{
    end_file(times);
    bool ok = series && !times->failed;
    vector_each (&times->sums, const struct span_block, sum)
        ok = ok && diff_series_add(series, (int64_t)MIN(sum->total_ns / sum->count, 0x1p62), 1);

    vector_free(&times->sums);
    *times = (struct step_times){0};
    return ok && diff_series_finish(series);
}
