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

/* What was open is not written: each later checkpoint lists it again. */
static void write_totals(struct prefix_totals *totals, struct gtap_output *output)
{
    struct process *process = catalog_process(&totals->catalog, 0);
    struct gtap_encoder encoder;
    gtap_encoder_init(&encoder, &totals->catalog, 0, write_chunk, output);
    gtap_encoder_record_trimmed(&encoder, MAX(totals->last_ns, process->timeline_from_ns));

    for (uint32_t member = 0; member < table_count(&totals->catalog.members); member++)
        gtap_encoder_record_member(&encoder, member);
    statistics_move_all(&totals->statistics, &encoder.sink);
    operations_pass_sums(&totals->operations, &encoder.sink);
    vector_each (&totals->statistics.notes, const struct notes, notes)
        notes_pass(notes, 0, &encoder.sink);

    gtap_encoder_cut(&encoder);
    gtap_encoder_free(&encoder);
}

gt_status gtap_sum_up(const char *path, struct gtap_prefix *prefix, struct gtap_output *output)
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
        write_totals(&totals, output);

    operations_free(&totals.operations);
    statistics_free(&totals.statistics);
    catalog_free(&totals.catalog);
    return status;
}
