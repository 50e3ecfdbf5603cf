/* Sends each event to the trace's timeline or to its statistics, and writes the checkpoints. */
#include "gtap/recorder.h"

/* With more than this waiting for the disk, events go only to the statistics. With twice as much,
 * notes and checkpoints are skipped too. */
static const uint64_t BACKLOG_BYTES = 64 << 20;
/* The most bytes (uncompressed) and cells of breakdowns in one checkpoint. Thousands of lanes would
 * otherwise outweigh the timeline, and hold up the drain. */
enum { BREAKDOWN_BYTES = 32 << 10, BREAKDOWN_CELLS = 8192 };

static struct recorder *recorder_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct recorder, sink);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct recorder *recorder = recorder_of(sink);
    if (!recorder->timeline_closed && sampler_keeps_all(&recorder->sampler)) {
        sink_events(&recorder->encoder.sink, batch);
        return;
    }

    struct batch all = batch_as_events(*batch);
    struct batch kept = all;
    struct batch rest = all;
    kept.events = recorder->kept;
    rest.events = recorder->rest;
    kept.count = rest.count = 0;
    uint64_t sampled_out = 0;

    for (const struct event *event = all.events; event < all.events + all.count; event++) {
        if (!recorder->timeline_closed && sampler_keeps(&recorder->sampler, event)) {
            recorder->kept[kept.count++] = *event;
        } else {
            recorder->rest[rest.count++] = *event;
            sampled_out += event->kind == EVENT_SPAN ? event_turns(event) : 0;
        }
    }

    sink_events(&recorder->encoder.sink, &kept);
    sink_events(&recorder->left_out.sink, &rest);
    sink_add_count(sink, COUNTER_SAMPLED_OUT, sampled_out);
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct recorder *recorder = recorder_of(sink);
    recorder->has_summed |= recorder->timeline_closed;
    sink_operation(recorder->timeline_closed ? &recorder->summed.sink : &recorder->encoder.sink,
                   operation);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    recorder_of(sink)->left_out.counters[counter] += amount;
}

static void take_note(struct sink *sink, const struct note *note)
{
    struct recorder *recorder = recorder_of(sink);
    if (gtap_file_state(recorder->file).waiting_bytes <= 2 * BACKLOG_BYTES)
        sink_note(&recorder->encoder.sink, note);
    else
        take_count(sink, COUNTER_OVER_LIMIT, 1);
}

gt_status recorder_open(struct recorder *recorder, const struct recorder_options *options,
                        const struct catalog *catalog, uint32_t process)
{
    *recorder = (struct recorder){
        .sink = {.events = take_events,
                 .count = take_count,
                 .operation = take_operation,
                 .note = take_note,
                 .takes_columns = true},
    };

    struct gtap_target target = {options->path, options->run, options->keeps_earlier};
    gt_status status =
        gtap_file_open(&target, options->limit_bytes,
                       &catalog_process(catalog, process)->start.reruns, &recorder->file);
    if (status != GT_OK)
        return status;

    sampler_init(&recorder->sampler, options->sampler, clock_now_ns());
    statistics_init(&recorder->left_out, catalog);
    operations_init(&recorder->summed, catalog, 1);
    recorder->summed.sink.next = &recorder->left_out.sink;
    gtap_encoder_init(&recorder->encoder, catalog, process, gtap_file_append, recorder->file);
    recorder->encoder.chunk_bytes = MIN(recorder->encoder.chunk_bytes, options->limit_bytes / 8);

    /* Writing out a backlog of many times a small limit would take as many trims. */
    recorder->backlog_bytes = 16 * MIN(BACKLOG_BYTES / 16, options->limit_bytes);

    /* From here on, a killed job leaves a file that opens. */
    gtap_file_wait(recorder->file);
    return GT_OK;
}

void recorder_tick(struct recorder *recorder, int64_t now_ns)
{
    sampler_tick(&recorder->sampler, now_ns);

    struct gtap_file_state state = gtap_file_state(recorder->file);
    bool behind = state.waiting_bytes > recorder->backlog_bytes || (state.full && state.trimming);
    recorder->timeline_closed = state.full || behind || state.failed;

    if (behind)
        LOG_WARNING_ONCE(
            "the disk is not keeping up: some events are in the statistics but not on the "
            "timeline");
}

static void write_breakdowns(struct recorder *recorder, bool whole)
{
    uint32_t cells = table_count(&recorder->left_out.cells);
    uint64_t until_bytes = recorder->encoder.encoded_bytes + BREAKDOWN_BYTES;

    for (uint32_t done = 0; done < cells; done++) {
        if (!whole && (done == BREAKDOWN_CELLS || recorder->encoder.encoded_bytes >= until_bytes))
            break;
        recorder->next_cell = (recorder->next_cell + 1) % cells;
        statistics_move_cell(&recorder->left_out, recorder->next_cell, &recorder->encoder.sink);
    }
}

void recorder_checkpoint(struct recorder *recorder, const struct vector *open_spans,
                         const struct vector *open_operations, bool whole)
{
    if (!whole && gtap_file_state(recorder->file).waiting_bytes > 2 * BACKLOG_BYTES)
        return;

    struct sink *encoder = &recorder->encoder.sink;
    statistics_move_sites(&recorder->left_out, encoder);
    write_breakdowns(recorder, whole);
    if (recorder->has_summed) {
        operations_pass_sums(&recorder->summed, encoder);
        operations_clear(&recorder->summed);
        recorder->has_summed = false;
    }

    statistics_move_counters(&recorder->left_out, encoder);

    if (open_spans->count || recorder->had_open_spans)
        sink_open_spans(encoder, recorder->encoder.process, open_spans);
    recorder->had_open_spans = open_spans->count > 0;

    if (open_operations->count || recorder->had_open_operations)
        sink_open_operations(encoder, recorder->encoder.process, open_operations);
    recorder->had_open_operations = open_operations->count > 0;

    while (recorder->members_recorded < table_count(&recorder->encoder.catalog->members))
        gtap_encoder_record_member(&recorder->encoder, recorder->members_recorded++);

    int64_t alive_ns =
        catalog_process(recorder->encoder.catalog, recorder->encoder.process)->alive_ns;

    /* Ranks write heartbeats faster, to show which died first: a launcher soon kills the rest. */
    int64_t interval_ns = recorder->members_recorded ? NS_PER_S / 5 : NS_PER_S;
    if (whole || recorder->encoder.chunk.size ||
        alive_ns - recorder->shown_alive_ns >= interval_ns) {
        gtap_encoder_record_alive(&recorder->encoder);
        recorder->shown_alive_ns = alive_ns;
    }
    gtap_encoder_cut(&recorder->encoder);
}

void recorder_close(struct recorder *recorder)
{
    gtap_encoder_end(&recorder->encoder);
    gtap_encoder_free(&recorder->encoder);
    gtap_file_close(recorder->file);
    statistics_free(&recorder->left_out);
    operations_free(&recorder->summed);
    sampler_free(&recorder->sampler);
}
