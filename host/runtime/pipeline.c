/* Connects the sources to the sinks, and does the polling thread's periodic work. */
#include "runtime/pipeline.h"

#include <stdlib.h>

#include "analysis/statistics/shards.h"
#include "runtime/identity.h"
#include "runtime/seal.h"
#include "runtime/sources.h"

void pipeline_finish_joins(struct pipeline *pipeline)
{
    int64_t now_ns = clock_now_ns();
    if (pipeline->joins.by_id.count)
        poller_drain(&pipeline->poller, true);
    joins_finish(&pipeline->joins, now_ns);
}

/* The watchdog has yet to mark the spans, and to remove the lanes that are between spans. */
static void list_unmarked(struct pipeline *pipeline, bool with_silences)
{
    pipeline->open_spans.count = 0;
    vector_each (&pipeline->left_open, const struct instance, span)
        instances_add(&pipeline->open_spans, span);
    for (struct source *source = pipeline->poller.sources; source; source = source->next) {
        source->list_open(source, &pipeline->open_spans);
        if (with_silences && source->list_between_spans)
            source->list_between_spans(source, &pipeline->open_spans);
    }

    pipeline->open_operations.count = 0;
    joins_list_open(&pipeline->joins, clock_now_ns(), &pipeline->open_operations);
    EACH_HANDLER (&pipeline->host_threads, open)
        if (open->handler->list_open)
            open->handler->list_open(open->state, &pipeline->open_spans,
                                     &pipeline->open_operations);
}

void pipeline_list_open(struct pipeline *pipeline)
{
    list_unmarked(pipeline, pipeline->watchdog.has_stuck_silence);
    watchdog_mark_stuck(&pipeline->watchdog, &pipeline->open_spans, pipeline->left_open.count);
}

static struct open_now open_now_of(struct pipeline *pipeline, int64_t now_ns)
{
    return (struct open_now){now_ns, &pipeline->open_spans, pipeline->left_open.count,
                             &pipeline->open_operations, pipeline->paused};
}

void pipeline_dump(struct pipeline *pipeline, const char *reason)
{
    pipeline_list_open(pipeline);
    struct open_now open = open_now_of(pipeline, clock_now_ns());
    dump_post(&pipeline->watchdog, &open, reason);
    notes_deliver(&pipeline->messages.sink, pipeline->process);
}

struct reading {
    struct statistics *statistics;
    void (*call)(void *);
    void *argument;
    struct flush_progress progress;
    bool is_done;
};

static void flush_then_call(void *argument)
{
    struct reading *reading = argument;
    reading->is_done = !statistics_flush_some(reading->statistics, &reading->progress);
    if (reading->is_done)
        reading->call(reading->argument);
}

void pipeline_call_flushed(struct pipeline *pipeline, void (*call)(void *), void *argument)
{
    struct reading reading = {&pipeline->statistics, call, argument, .is_done = false};
    while (!reading.is_done)
        poller_call(&pipeline->poller, flush_then_call, &reading);
}

gt_snapshot *pipeline_copy(struct pipeline *pipeline, const struct thresholds *thresholds,
                           unsigned parts)
{
    notes_deliver(&pipeline->messages.sink, pipeline->process);
    pipeline_list_open(pipeline);
    sink_open_operations(&pipeline->operations.sink, pipeline->process, &pipeline->open_operations);
    sink_open_spans(&pipeline->type_time.sink, pipeline->process, &pipeline->open_spans);

    gt_snapshot *snapshot = snapshot_copy(&pipeline->statistics, true);
    if (!snapshot || snapshot->failed)
        return snapshot;

    struct rank_row *rank = snapshot->ranks.items;
    type_time_measure(&pipeline->type_time, pipeline->process, &rank->profile);
    snapshot->thresholds = *thresholds;
    if (parts & GT_SNAPSHOT_FINDINGS) {
        snapshot_copy_notes(snapshot, &pipeline->statistics);
        snapshot_copy_selections(snapshot, &pipeline->excerpts, pipeline->process);
    }
    snapshot_analyse_operations(snapshot, &pipeline->operations, parts);
    return snapshot;
}

void pipeline_checkpoint(struct pipeline *pipeline, bool whole)
{
    if (whole)
        pipeline_finish_joins(pipeline);
    notes_deliver(&pipeline->messages.sink, pipeline->process);
    if (pipeline->recording) {
        catalog_process(&pipeline->catalog, pipeline->process)->alive_ns = clock_now_ns();
        pipeline_list_open(pipeline);
        recorder_checkpoint(&pipeline->recorder, &pipeline->open_spans, &pipeline->open_operations,
                            whole);
    }
}

void pipeline_conclude(struct pipeline *pipeline)
{
    poller_drain(&pipeline->poller, true);
    EACH_HANDLER (&pipeline->host_threads, open)
        if (open->handler->finish)
            open->handler->finish(open->state);
    messages_give_up(&pipeline->messages);
    joins_finish(&pipeline->joins, INT64_MAX);
    pipeline_checkpoint(pipeline, true);
}

static void tick(struct poller *poller, int64_t now_ns)
{
    struct pipeline *pipeline = CONTAINER_OF(poller, struct pipeline, poller);
    statistics_merge_sites(&pipeline->statistics);
    joins_tick(&pipeline->joins, now_ns);
    if (pipeline->watching && watchdog_check_is_due(&pipeline->watchdog, now_ns)) {
        list_unmarked(pipeline, true);
        struct open_now open = open_now_of(pipeline, now_ns);
        watchdog_check(&pipeline->watchdog, &open);
    }
    notes_deliver(&pipeline->messages.sink, pipeline->process);
    seal_serve(pipeline);
    if (now_ns >= pipeline->next_count_of_threads_ns) {
        threads_exit_if_alone();
        pipeline->next_count_of_threads_ns = now_ns + NS_PER_S / 2;
    }
    if (!pipeline->recording)
        return;

    recorder_tick(&pipeline->recorder, now_ns);
    if (now_ns >= pipeline->next_checkpoint_ns) {
        pipeline_checkpoint(pipeline, false);
        pipeline->next_checkpoint_ns = now_ns + RECORDER_CHECKPOINT_NS;
    }
}

/* A path that cannot be written loses the trace, but does not fail the job. */
static gt_status start_recording(struct pipeline *pipeline, const struct gt_config *settings)
{
    const struct process *process = catalog_process(&pipeline->catalog, pipeline->process);
    struct buffer path = {0};
    gt_status status = identity_expand(process, settings->trace, TRACE_PATH_LABEL, &path);

    struct recorder_options options = {
        .path = buffer_text(&path),
        .run = settings->run,
        .keeps_earlier = !identity_may_replace(settings->trace),
        .limit_bytes = settings->trace_limit_bytes,
        .sampler =
            {
                .rate = settings->sample_rate,
                .budget = settings->sample_budget,
                .keep_outliers = settings->keep_outliers == GT_ON,
                .seed = (uint64_t)(clock_now_ns() ^ process->pid),
            },
    };
    if (status == GT_OK) {
        pipeline->recording = recorder_open(&pipeline->recorder, &options, &pipeline->catalog,
                                            pipeline->process) == GT_OK;
        if (!pipeline->recording)
            log_warning("no trace is being recorded: %s", gt_last_error());
    }

    buffer_free(&path);
    return status;
}

static void free_pipeline(struct pipeline *pipeline)
{
    crew_stop(&pipeline->crew);
    shared_chain_free(&pipeline->shared_chain);
    host_threads_close(&pipeline->host_threads); /* its handlers may still use the sinks */
    if (pipeline->nccl_dump)
        nccl_dump_close(pipeline->nccl_dump);
    if (pipeline->recording)
        recorder_close(&pipeline->recorder);
    messages_free(&pipeline->messages);
    joins_free(&pipeline->joins);
    operations_free(&pipeline->operations);
    vector_free(&pipeline->open_operations);
    excerpts_clear(&pipeline->excerpts);
    type_time_free(&pipeline->type_time);
    overlap_free(&pipeline->overlap);
    watchdog_free(&pipeline->watchdog);
    statistics_free(&pipeline->statistics);
    vector_free(&pipeline->open_spans);
    vector_free(&pipeline->left_open);
    catalog_free(&pipeline->catalog);
    free(pipeline);
}

static gt_status connect_parts(struct pipeline *pipeline, const struct gt_config *settings,
                               const char *settings_text)
{
    struct catalog *catalog = &pipeline->catalog;
    pipeline->process = catalog_add_process(catalog);
    if (pipeline->process == NONE)
        return FAIL_NO_MEMORY();

    struct process *process = catalog_process(catalog, pipeline->process);
    identity_fill(process, catalog, (int64_t)settings->rank);
    process->settings = text_intern(&catalog->names, settings_text);
    pipeline->identity = *process;

    gt_status status = settings->trace ? start_recording(pipeline, settings) : GT_OK;
    if (status != GT_OK)
        return status;

    statistics_init(&pipeline->statistics, catalog);
    pipeline->statistics.defers = true;
    operations_init(&pipeline->operations, catalog, OPERATIONS_LIVE_HISTORY);
    type_time_init(&pipeline->type_time, catalog, TYPE_TIME_LIVE_INTERVALS);
    excerpts_init(&pipeline->excerpts, catalog, EXCERPTS_FOR_VERDICT);
    pipeline->excerpts.is_before_sampler = true;
    traffic_init(&pipeline->traffic, catalog);
    overlap_init(&pipeline->overlap, catalog);
    watchdog_init(&pipeline->watchdog, catalog, (int64_t)settings->hang_timeout_ms * NS_PER_MS);
    pipeline->watching = settings->monitor == GT_ON;
    pipeline->watchdog.sink.next = &pipeline->statistics.sink;
    pipeline->overlap.sink.next = &pipeline->watchdog.sink;
    pipeline->type_time.sink.next =
        pipeline->watching ? &pipeline->overlap.sink : &pipeline->statistics.sink;
    pipeline->excerpts.sink.next = &pipeline->type_time.sink;
    pipeline->traffic.sink.next = &pipeline->excerpts.sink;
    pipeline->operations.sink.next = &pipeline->traffic.sink;
    pipeline->recorder.sink.next = &pipeline->operations.sink;
    joins_init(&pipeline->joins, catalog,
               pipeline->recording ? &pipeline->recorder.sink : &pipeline->operations.sink);
    messages_init(&pipeline->messages, catalog, &pipeline->joins.sink);

    gt_set_level(settings->level);
    status = gt_set_categories(settings->categories);

    int64_t wait_ms =
        settings->when_full == GT_WHEN_FULL_WAIT ? (int64_t)settings->wait_timeout_ms : 0;
    host_threads_open(&pipeline->host_threads, catalog, &pipeline->messages.sink, pipeline->process,
                      settings->host_ring_bytes, wait_ms * NS_PER_MS);
    poller_add(&pipeline->poller, &pipeline->host_threads.source);
    pipeline->poller.tick = tick;
    return status == GT_OK ? sources_add_handlers(&pipeline->host_threads) : status;
}

gt_status pipeline_start(const struct gt_config *settings, const char *settings_text,
                         struct pipeline **out)
{
    struct pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return FAIL_NO_MEMORY();

    notes_deliver(NULL, 0);
    crew_init(&pipeline->crew, (unsigned)settings->poll_threads);
    shared_chain_init(&pipeline->shared_chain, &pipeline->crew, &pipeline->messages.sink,
                      &pipeline->statistics);
    gt_status status = connect_parts(pipeline, settings, settings_text);
    if (status == GT_OK)
        status = poller_start(&pipeline->poller);
    seal_reset(status == GT_OK);

    if (status == GT_OK)
        *out = pipeline;
    else
        free_pipeline(pipeline);
    return status;
}

void pipeline_stop(struct pipeline *pipeline)
{
    poller_stop(&pipeline->poller);
    pipeline_conclude(pipeline);
    free_pipeline(pipeline);
    seal_reset(false);
}
