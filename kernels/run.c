/* Running a workload from start to checked result, on whichever target this is linked with. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "launch.h"

enum { LOOK_EVERY_MS = 5, ABORT_AFTER_MS = 10000, DEFAULT_LIMIT_SECONDS = 60 };

static void watch_until_done(struct launch *launch, struct workload_run *run)
{
    for (int stopping_ms = 0; launch_is_running(launch);) {
        nanosleep(&(struct timespec){.tv_nsec = LOOK_EVERY_MS * 1000000L}, NULL);
        if (stopping_ms || (run->watch && !run->watch(run->context))) {
            stopping_ms += LOOK_EVERY_MS;
            launch_request(launch, stopping_ms < ABORT_AFTER_MS && !run->deadlock_round
                                       ? REQUEST_STOP
                                       : REQUEST_ABORT);
        }
    }
}

static bool fail(struct workload_run *run, const char *reason)
{
    snprintf(run->error, sizeof run->error, "%s", reason);
    return false;
}

static bool run_in(struct control *memory, const struct workload *workload,
                   struct workload_run *run)
{
    memory->max_rounds = run->max_rounds ? run->max_rounds : UINT64_MAX;
    memory->operation = run->operation;
    memory->trace_period = run->trace_period;
    memory->deadlock_round = run->deadlock_round;
    memory->depth = run->depth ? run->depth : workload->depth;
    memcpy(memory->extra_passes, run->extra_passes, sizeof memory->extra_passes);
    memory->shape = workload->shape_for(run->cores ? run->cores : launch_cores());

    double limit_seconds = run->limit_seconds > 0 ? run->limit_seconds : DEFAULT_LIMIT_SECONDS;
    memory->limit_ticks = (gt_u64)fmin(limit_seconds * launch_ticks_per_second(), 0x1p62);
    if (workload->prepare)
        workload->prepare(memory);

    struct launch *launch = launch_start(workload, run, memory);
    if (!launch)
        return false;
    watch_until_done(launch, run);
    if (!launch_finish(launch))
        return false;

    run->rounds = memory->rounds;
    if (memory->aborted || memory->rounds == 0)
        return fail(run, "the kernel did not finish");
    return workload->check(memory) || fail(run, "the kernel's result is wrong");
}

static bool run_workload(const struct workload *workload, struct workload_run *run)
{
    struct control *memory = calloc(1, workload->memory_bytes);
    bool right = memory ? run_in(memory, workload, run) : fail(run, "out of memory");
    free(memory);
    return right;
}

const struct workload_set gputap_workloads = {
    .workloads = {&decode_workload, &allreduce_workload, &actors_workload, &pipeline_workload},
    .run = run_workload,
};
