/* The public calls that pause, clear, flush and read a running pipeline. */
#include <stdlib.h>

#include "analysis/snapshot.h"
#include "backend/rings.h"
#include "runtime/runtime.h"

struct request {
    struct pipeline *pipeline;
    bool flag;
    gt_snapshot *snapshot;
};

/* Does nothing, and leaves request->pipeline NULL, when tracing is not enabled. */
static gt_status ask(void (*call)(void *), struct request *request, bool then_wait_for_file)
{
    struct runtime *runtime;
    gt_status status = runtime_enter(&runtime);
    if (status != GT_OK)
        return status;

    struct pipeline *pipeline = request->pipeline = runtime->pipeline;
    if (pipeline)
        poller_call(&pipeline->poller, call, request);
    if (pipeline && pipeline->recording && then_wait_for_file)
        status = gtap_file_wait(pipeline->recorder.file);

    runtime_unlock();
    return status;
}

static void set_paused(void *argument)
{
    struct request *request = argument;
    request->pipeline->paused = request->flag;
    for (struct source *source = request->pipeline->poller.sources; source; source = source->next)
        source->pause(source, request->flag);
}

gt_status gt_disable(void)
{
    return ask(set_paused, &(struct request){.flag = true}, false);
}

gt_status gt_enable(void)
{
    gt_status status = ask(set_paused, &(struct request){.flag = false}, false);

    /* By then every paused writer is due to look at its tail, so no later record is left out. */
    clock_sleep_ns(2 * RINGS_RETRY_NS);
    return status;
}

static void clear(void *argument)
{
    struct pipeline *pipeline = ((struct request *)argument)->pipeline;
    statistics_clear(&pipeline->statistics);
}

gt_status gt_clear(void)
{
    return ask(clear, &(struct request){0}, false);
}

static void flush(void *argument)
{
    pipeline_checkpoint(((struct request *)argument)->pipeline, true);
}

gt_status gt_flush(void)
{
    return ask(flush, &(struct request){0}, true);
}

static void copy(void *argument)
{
    struct request *request = argument;
    struct pipeline *pipeline = request->pipeline;

    pipeline_list_open(pipeline);
    sink_open_spans(&pipeline->statistics.sink, pipeline->process, &pipeline->open_spans);
    request->snapshot = snapshot_copy(&pipeline->statistics, NULL, request->flag);
}

gt_status gt_snapshot_take(unsigned parts, gt_snapshot **snapshot)
{
    if (!snapshot)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_snapshot_take: the result's pointer is NULL");
    *snapshot = NULL;

    struct request request = {.flag = parts & GT_SNAPSHOT_ALL};
    gt_status status = ask(copy, &request, false);
    if (status != GT_OK)
        return status;

    gt_snapshot *taken = request.pipeline ? request.snapshot : calloc(1, sizeof *taken);
    status = snapshot_finish(taken, parts & GT_SNAPSHOT_FINDINGS);
    if (status == GT_OK)
        *snapshot = taken;
    return status;
}
