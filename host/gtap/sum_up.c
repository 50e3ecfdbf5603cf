/* Shrinks a trace for the flight recorder, by replacing its oldest events with their statistics. */
#include "gtap/trim.h"

#include "analysis/collectives/operations.h"
#include "analysis/statistics/statistics.h"
#include "gtap/encoder.h"

struct prefix_totals {
    struct sink sink;
    struct catalog catalog;
    struct operations operations;
    struct statistics statistics;
    int64_t last_ns;
};

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct prefix_totals *totals = CONTAINER_OF(sink, struct prefix_totals, sink);
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        totals->last_ns = MAX(totals->last_ns, event->time_ns + event->duration_ns);
        if (event->kind == EVENT_SPAN)
            totals->statistics.counters[COUNTER_OVERWRITTEN] += event_turns(event);
    }
}

static void write_chunk(void *output, struct buffer *chunk)
{
    gtap_output_write_chunk(output, chunk);
    buffer_free(chunk);
}

/* Passes statistics to an encoder, but for what was open: each later checkpoint lists it again. */
struct totals_writer {
    struct sink sink;
    struct gtap_encoder encoder;
    bool drops_breakdowns;
    uint64_t dropped;
};

static struct totals_writer *writer_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct totals_writer, sink);
}

static void write_digest(struct sink *sink, const struct digest *digest)
{
    struct totals_writer *writer = writer_of(sink);
    if (writer->drops_breakdowns && digest->key.scope != SCOPE_SITE)
        writer->dropped += digest->summary->moments.count;
    else
        sink_digest(&writer->encoder.sink, digest);
}

static void write_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    sink_add_count(&writer_of(sink)->encoder.sink, counter, amount);
}

static void write_note(struct sink *sink, const struct note *note)
{
    sink_note(&writer_of(sink)->encoder.sink, note);
}

static void write_totals(struct prefix_totals *totals, struct gtap_output *output,
                         bool drops_breakdowns)
{
    struct process *process = catalog_process(&totals->catalog, 0);
    struct totals_writer writer = {
        .sink = {.digest = write_digest, .count = write_count, .note = write_note},
        .drops_breakdowns = drops_breakdowns};
    struct gtap_encoder *encoder = &writer.encoder;
    gtap_encoder_init(encoder, &totals->catalog, 0, write_chunk, output);
    gtap_encoder_record_trimmed(encoder, MAX(totals->last_ns, process->timeline_from_ns),
                                drops_breakdowns);

    for (uint32_t member = 0; member < table_count(&totals->catalog.members); member++)
        gtap_encoder_record_member(encoder, member);
    statistics_pass(&totals->statistics, &writer.sink);
    sink_add_count(&encoder->sink, COUNTER_OVER_LIMIT, writer.dropped);
    operations_pass_sums(&totals->operations, &encoder->sink);

    gtap_encoder_cut(encoder);
    gtap_encoder_free(encoder);
}

/* Breakdowns are kept whole or not at all, since with only some, lanes would seem unequal. */
static void write_totals_within(struct prefix_totals *totals, struct gtap_output *output,
                                uint64_t max_bytes)
{
    bool lacks_breakdowns = catalog_process(&totals->catalog, 0)->lacks_breakdowns;
    statistics_flush(&totals->statistics);
    write_totals(totals, output, lacks_breakdowns);
    if (lacks_breakdowns || output->written_bytes <= max_bytes ||
        !table_count(&totals->statistics.cells))
        return;

    LOG_WARNING_ONCE("the trace's statistics by lane, SM and value do not fit its size limit, so "
                     "they are left out: raise trace_limit_bytes to keep them");
    gtap_output_start_again(output);
    write_totals(totals, output, true);
}

gt_status gtap_sum_up(const char *path, struct gtap_prefix *prefix, uint64_t max_bytes,
                      struct gtap_output *output)
{
    struct input input;
    gt_status status = input_open(&input, path);
    if (status != GT_OK)
        return status;

    struct prefix_totals totals = {
        .sink = {.events = take_events, .next = &totals.operations.sink}};
    operations_init(&totals.operations, &totals.catalog, 1);
    statistics_init(&totals.statistics, &totals.catalog);
    totals.operations.sink.next = &totals.statistics.sink;

    status = gtap_read_prefix(&input, prefix, &totals.catalog, &totals.sink);
    input_close(&input);
    if (status == GT_OK && !gtap_prefix_is_cancelled(prefix))
        write_totals_within(&totals, output, max_bytes);

    operations_free(&totals.operations);
    statistics_free(&totals.statistics);
    catalog_free(&totals.catalog);
    return status;
}
