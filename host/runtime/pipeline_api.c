/* Implements the public calls that clear, flush, align and read a running pipeline. */
#include <stdlib.h>

#include "monitor/health/state.h"
#include "runtime/runtime.h"
#include "runtime/sources.h"

/* Copying this many takes the polling thread about a millisecond. */
enum { CELLS_AT_A_TIME = 512 };

struct request {
    struct pipeline *pipeline;
    const struct thresholds *thresholds;
    bool again; /* the call sets this to be run once more, after another drain */
    bool reads_statistics;
    bool then_wait_for_file;
    unsigned parts;
    gt_snapshot *snapshot;
    uint32_t next_cell;
    struct clock_offset offset;
    struct workload *workload; /* set if the monitor asks */
};

/* The caller holds the runtime's lock. */
static void call_poller(struct runtime *runtime, void (*call)(void *), struct request *request)
{
    request->thresholds = &runtime->settings.thresholds;
    struct pipeline *pipeline = request->pipeline = runtime->pipeline;
    for (request->again = pipeline != NULL; pipeline && request->again;) {
        request->again = false;
        if (request->reads_statistics && !request->snapshot)
            pipeline_call_flushed(pipeline, call, request);
        else
            poller_call(&pipeline->poller, call, request);
    }
}

/* Runs `call` on the polling thread. With tracing disabled, it leaves request->pipeline NULL. */
static gt_status ask(void (*call)(void *), struct request *request)
{
    struct runtime *runtime;
    gt_status status = runtime_enter(&runtime);
    if (status != GT_OK)
        return status;

    call_poller(runtime, call, request);
    struct pipeline *pipeline = request->pipeline;
    if (pipeline && pipeline->recording && request->then_wait_for_file) {
        /* A handler that interrupted this wait would hold up the threads that write the trace. */
        sigset_t before = signals_block_all();
        status = gtap_file_wait(pipeline->recorder.file);
        signals_restore(&before);
    }

    runtime_unlock();
    return status;
}

static void clear(void *argument)
{
    struct pipeline *pipeline = ((struct request *)argument)->pipeline;
    pipeline_finish_joins(pipeline);
    operations_clear(&pipeline->operations);
    excerpts_clear(&pipeline->excerpts);
    type_time_free(&pipeline->type_time);
    statistics_clear(&pipeline->statistics);
    pipeline->clears++;
}

gt_status gt_clear(void)
{
    return ask(clear, &(struct request){0});
}

static void flush(void *argument)
{
    pipeline_checkpoint(((struct request *)argument)->pipeline, true);
}

gt_status gt_flush(void)
{
    sources_flush(FLUSH_ENDED);
    return ask(flush, &(struct request){.then_wait_for_file = true});
}

static void align(void *argument)
{
    struct request *request = argument;
    struct pipeline *pipeline = request->pipeline;
    struct alignment *alignment =
        &catalog_process(&pipeline->catalog, pipeline->process)->alignment;

    *alignment = (struct alignment){
        CLOCK_FROM_MPI, alignment->source ? alignment->first : request->offset, request->offset};
    if (pipeline->recording)
        gtap_encoder_record_clock_offset(&pipeline->recorder.encoder);
}

gt_status gt_clock_align(int64_t local_ns, int64_t reference_ns, uint64_t error_ns)
{
    if (local_ns < 0 || local_ns > ALIGNMENT_LIMIT_NS || reference_ns < 0 ||
        reference_ns > ALIGNMENT_LIMIT_NS || error_ns > ALIGNMENT_LIMIT_NS)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_clock_align: expected readings of CLOCK_MONOTONIC, in nanoseconds");
    return ask(align,
               &(struct request){.offset = {local_ns, reference_ns - local_ns, (int64_t)error_ns}});
}

static void copy(void *argument)
{
    struct request *request = argument;
    struct pipeline *pipeline = request->pipeline;

    if (!request->snapshot) {
        if (!request->workload)
            pipeline_finish_joins(pipeline);
        request->snapshot = pipeline_copy(pipeline, request->thresholds, request->parts);
        if (request->workload)
            *request->workload = (struct workload){
                .traffic = traffic_read(&pipeline->traffic, &pipeline->open_operations),
                .clears = pipeline->clears};
        if (!request->snapshot || request->snapshot->failed)
            return;
    }

    if (request->parts) {
        request->again = snapshot_copy_cells(request->snapshot, &pipeline->statistics,
                                             request->next_cell, CELLS_AT_A_TIME);
        request->next_cell += CELLS_AT_A_TIME;
    }
}

gt_status gt_snapshot_take(unsigned parts, gt_snapshot **snapshot)
{
    if (!snapshot)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_snapshot_take: the result's pointer is NULL");
    *snapshot = NULL;

    sources_flush(FLUSH_ENDED);
    struct request request = {.reads_statistics = true, .parts = parts & GT_SNAPSHOT_ALL};
    gt_status status = ask(copy, &request);
    if (status != GT_OK)
        return status;

    gt_snapshot *taken = request.pipeline ? request.snapshot : calloc(1, sizeof *taken);
    sigset_t before = signals_block_all(); /* as in gt_snapshot_free */
    status = snapshot_finish(taken, parts & GT_SNAPSHOT_FINDINGS);
    signals_restore(&before);
    if (status == GT_OK)
        *snapshot = taken;
    return status;
}

gt_status runtime_observe(bool findings, struct workload *workload)
{
    struct request request = {
        .reads_statistics = true, .parts = findings ? GT_SNAPSHOT_ALL : 0, .workload = workload};
    call_poller(runtime_lock(), copy, &request);
    runtime_unlock();
    if (!request.pipeline)
        return FAIL(GT_ERROR_NOT_INITIALIZED, "the trace has ended");

    gt_status status = snapshot_finish(request.snapshot, findings);
    workload->snapshot = status == GT_OK ? request.snapshot : NULL;
    return status;
}
