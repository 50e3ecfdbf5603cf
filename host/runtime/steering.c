/* Changes a running trace: pauses it, writes a dump, or sets the sample rate or NCCL's mask. */
#include "runtime/tasks.h"

#include <stdlib.h>

#include "backend/pool.h"
#include "runtime/runtime.h"
#include "source/nccl/nccl.h"

struct change {
    struct pipeline *pipeline;
    bool paused;
    double rate;
    int mask;
    const char *initial_mask;
    const char *reason;
    bool refused;
};

static void set_paused(void *argument)
{
    struct change *change = argument;
    change->pipeline->paused = change->paused;
    for (struct source *source = change->pipeline->poller.sources; source; source = source->next)
        source->pause(source, change->paused);
}

void steering_set_paused(bool paused)
{
    struct change change = {.paused = paused};
    runtime_call(&change.pipeline, set_paused, &change);

    /* After this, every paused lane is due to ask the host again, so no later record is lost. */
    if (!paused)
        clock_sleep_ns(2 * POOL_PERIOD_NS);
}

static void set_rate(void *argument)
{
    struct change *change = argument;
    if (change->pipeline->recording)
        sampler_set_rate(&change->pipeline->recorder.sampler, change->rate);
}

gt_status steering_set_sample_rate(double rate)
{
    if (!(rate >= 0 && rate <= 1))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the sample rate is %g: expected 0 to 1", rate);
    struct change change = {.rate = rate};
    runtime_call(&change.pipeline, set_rate, &change);
    return GT_OK;
}

static void set_mask(void *argument)
{
    struct change *change = argument;
    struct nccl *nccl = host_threads_state(&change->pipeline->host_threads, &nccl_handler);
    change->refused = !nccl_set_mask(nccl, change->mask, change->initial_mask);
}

gt_status steering_set_nccl_mask(int mask)
{
    if (mask < GT_NCCL_MASK_INITIAL)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%d is not a mask of NCCL's events", mask);

    struct change change = {.mask = mask, .initial_mask = getenv(NCCL_MASK_VARIABLE)};
    runtime_call(&change.pipeline, set_mask, &change);
    return change.refused ? FAIL(GT_ERROR_UNAVAILABLE, "no NCCL communicator is being traced")
                          : GT_OK;
}

static void dump(void *argument)
{
    struct change *change = argument;
    pipeline_dump(change->pipeline, change->reason);
}

void steering_dump(const char *reason)
{
    struct change change = {.reason = reason};
    runtime_call(&change.pipeline, dump, &change);
}

static gt_status check_initialized(void)
{
    struct runtime *runtime;
    gt_status status = runtime_enter(&runtime);
    if (status == GT_OK)
        runtime_unlock();
    return status;
}

static gt_status pause_if_initialized(bool paused)
{
    gt_status status = check_initialized();
    if (status == GT_OK)
        steering_set_paused(paused);
    return status;
}

gt_status gt_disable(void)
{
    return pause_if_initialized(true);
}

gt_status gt_enable(void)
{
    return pause_if_initialized(false);
}

gt_status gt_set_sample_rate(double rate)
{
    gt_status status = check_initialized();
    return status == GT_OK ? steering_set_sample_rate(rate == GT_SAMPLE_NONE ? 0 : rate) : status;
}

gt_status gt_set_nccl_mask(int mask)
{
    gt_status status = check_initialized();
    return status == GT_OK ? steering_set_nccl_mask(mask) : status;
}

gt_status gt_dump(const char *reason)
{
    gt_status status = check_initialized();
    if (status == GT_OK)
        steering_dump(reason ? reason : "gt_dump");
    return status;
}
