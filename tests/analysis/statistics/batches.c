/* However a lane's spans fall into batches, the statistics and the trace's events are the same. */
#include "analysis/statistics/table_sums.h"
#include "base/random.h"
#include "event/batcher.h"
#include "event/durations.h"
#include "gtap/decoder.h"
#include "gtap/encoder.h"
#include "support/rig.h"
#include "support/test.h"

enum { SPANS = 6000 };

static const struct work {
    uint32_t sites;
    bool in_order;
    uint64_t octaves;
    bool is_mixed; /* with values, nesting and counters */
} works[] = {{1, true, 1, false},   {7, true, 1, false},    {7, false, 1, false},
             {7, true, 12, false},  {7, true, 22, false},   {7, true, 27, false},
             {300, true, 1, false}, {300, false, 8, false}, {7, true, 4, true},
             {300, true, 4, true}};

static void write_work(const struct work *work, size_t spans_a_batch)
{
    uint64_t seed = 1;
    simulation.sm_number = 1;
    gt_lane lane = gt_lane_open(rig.device, true);
    gt_time outer = GT_NOW();

    for (uint32_t span = 0; span < SPANS; span++) {
        uint32_t site = work->in_order ? span % work->sites : random_below(&seed, work->sites);
        rig_span(&lane, site,
                 (int64_t)(random_below(&seed, 200) << random_below(&seed, work->octaves)));
        simulation.now_ns += (int64_t)random_below(&seed, 9);

        if (work->is_mixed && span % 50 == 0) {
            GT_SPAN_VALUE(lane, 10, outer, span % 3);
            GT_COUNTER(lane, 11, -(int64_t)span);
            outer = GT_NOW();
        }
        if ((span + 1) % spans_a_batch == 0)
            rig_drain();
    }
    GT_CLOSE(lane);
}

TEST(runs_give_what_single_events_give)
{
    for (const struct work *work = works; work < works + COUNT_OF(works); work++) {
        char *reports[2];
        for (int i = 0; i < 2; i++) {
            rig_open((struct rig_options){.pool = {1, 4096, 0}, .keeps_no_events = true});
            write_work(work, i ? 1 : 1500);
            PRINT_TO(reports[i], gt_snapshot_write_json, rig_snapshot());
            rig_close();
        }

        assert_non_null(strstr(reports[0], "\"p999_ns\""));
        assert_string_equal(reports[0], reports[1]);
        free(reports[0]);
        free(reports[1]);
    }
}

TEST(a_vectors_bucket_is_the_scalars_around_every_edge)
{
    for (uint32_t bucket = 1; histogram_middle(bucket) < DURATIONS_LIMIT_NS - 8; bucket++) {
        uint32_t edge = (uint32_t)histogram_middle(bucket);
        for (uint32_t step = edge; step > 0; step /= 2)
            while (edge >= step && histogram_bucket(edge - step) == bucket)
                edge -= step;

        struct histogram histogram = {0};
        const uint32_t ns[] = {edge - 1, edge, edge - 1, edge, edge - 1, edge, edge - 1, edge};
        struct durations durations = {.ns = ns, .count = COUNT_OF(ns)};
        durations_sum(&durations);
        durations_count(&durations, &(struct histogram *){&histogram}, 1);

        uint32_t found = 0;
        assert_int_equal(histogram_next(&histogram, &found), 4);
        assert_int_equal(found, bucket - 1);
        assert_int_equal(histogram_nth_smallest(&histogram, 5), histogram_middle(bucket));
        histogram_free(&histogram);
    }
}

static void check_table(const uint32_t *ns, size_t columns, size_t width)
{
    static uint64_t counts[TABLE_MAX_COLUMNS * TABLE_BUCKETS];
    uint32_t sites[BATCH_EVENTS + VECTOR_SLACK] = {0};
    for (size_t i = 0; i < BATCH_EVENTS; i++)
        sites[i] = (uint32_t)(i % columns);
    uint32_t first_buckets[TABLE_MAX_COLUMNS];
    for (uint32_t column = 0; column < TABLE_MAX_COLUMNS; column++)
        first_buckets[column] = column * TABLE_BUCKETS;

    struct duration_table table = {.ns = ns,
                                   .sites = sites,
                                   .to_prefetch = {(const char *)ns, (const char *)ns},
                                   .rows = BATCH_EVENTS / columns,
                                   .columns = columns,
                                   .counts = counts,
                                   .first_buckets = first_buckets};
    assert_true(table_sum(&table, width));
    struct duration_table only_totals = table;
    table_sum_totals_only(&only_totals);

    for (size_t column = 0; column < columns; column++) {
        struct moments moments = NO_MOMENTS;
        for (size_t row = 0; row < table.rows; row++) {
            moments_add_duration(&moments, ns[row * columns + column]);
            counts[first_buckets[column] + histogram_bucket(ns[row * columns + column])]--;
        }
        assert_int_equal(table.totals[column], moments.total);
        assert_int_equal(only_totals.totals[column], moments.total);
        assert_int_equal(table.squares[column], moments.squares);
        assert_int_equal(table.mins[column], moments.min);
        assert_int_equal(table.maxes[column], moments.max);
    }

    sites[table.rows * columns - 1]++;
    assert_false(table_sum(&table, width));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_int_equal(counts[i], 0);
}

TEST(a_table_is_summed_exactly_with_vectors_of_each_width)
{
    if (!table_sums_width()) {
        puts("this CPU has no such vectors");
        skip();
    }

    uint64_t seed = 1;
    uint32_t ns[BATCH_EVENTS + VECTOR_SLACK];
    for (size_t i = 0; i < COUNT_OF(ns); i++)
        ns[i] = i < BATCH_EVENTS
                    ? (uint32_t)random_below(&seed, DURATIONS_LIMIT_NS >> random_below(&seed, 27))
                    : UINT32_MAX;
    for (size_t width = 8; width <= table_sums_width(); width *= 2)
        for (size_t columns = 1; columns <= TABLE_MAX_COLUMNS; columns++)
            check_table(ns, columns, width);
}

TEST(small_batches_keep_their_first_and_last_times_when_the_clock_steps_back_or_far_on)
{
    static struct small_batches batches;
    static struct columns columns;
    rig_open((struct rig_options){.pool = {1, 64, 0}});
    uint32_t track = catalog_add_track(&rig.catalog, (struct track){.origin = ORIGIN_DEVICE});
    uint32_t site = catalog_add_site(&rig.catalog, (struct site){.name = "stepped"});

    const int64_t starts_ns[] = {5000, 1000, 3 * NS_PER_S, 6 * NS_PER_S};
    for (size_t which = 0; which < COUNT_OF(starts_ns); which++) {
        struct batch batch = {.columns = &columns, .track = track, .place = NOWHERE, .plain = true};
        for (; batch.count < 20; batch.count++)
            columns_set_span(&columns, batch.count, site,
                             starts_ns[which] + 10 * (int64_t)batch.count, 10);
        small_batches_pass(&batches, &rig.statistics.sink, &batch);
    }
    small_batches_flush(&batches, &rig.statistics.sink);
    small_batches_free(&batches);

    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), "stepped");
    assert_int_equal(row->first_ns, 1000);
    assert_int_equal(row->last_ns, 6 * NS_PER_S + 200);
    assert_int_equal(row->count, 80);
    rig_close();
}

static struct gtap_decoder decoder;
static size_t read_back;

static void decode(void *unused, struct buffer *chunk)
{
    (void)unused;
    assert_true(gtap_decode_chunk(&decoder, (struct reader){chunk->bytes, chunk->size, false}));
    buffer_free(chunk);
}

static void compare_event(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind == EVENT_CLAIM)
            continue;

        const struct event *written = rig_event(read_back++);
        assert_memory_equal(event, written, offsetof(struct event, site));
        assert_string_equal(catalog_site(decoder.catalog, event->site)->name,
                            catalog_site(&rig.catalog, written->site)->name);
        assert_int_equal(event->flags, written->flags);
        assert_int_equal(batch->place.sm, 0);
    }
}

TEST(a_trace_gives_every_event_back_in_order)
{
    static struct gtap_encoder encoder;
    for (size_t i = 0; i < 2 * COUNT_OF(works); i++) {
        struct catalog catalog = {0};
        struct sink comparer = {.events = compare_event};
        decoder = (struct gtap_decoder){
            .catalog = &catalog, .sink = &comparer, .process = catalog_add_process(&catalog)};
        read_back = 0;

        rig_open((struct rig_options){.pool = {1, 4096, 0}});
        gtap_encoder_init(&encoder, &rig.catalog, 0, decode, NULL);
        rig.keeper.next = &encoder.sink;
        write_work(&works[i / 2], i % 2 ? 3 : 1500);
        rig_drain();
        gtap_encoder_end(&encoder);

        assert_true(read_back >= SPANS);
        assert_int_equal(read_back, rig.events.count);
        gtap_encoder_free(&encoder);
        gtap_decoder_free(&decoder);
        catalog_free(&catalog);
        rig_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_give_what_single_events_give),
        cmocka_unit_test(a_vectors_bucket_is_the_scalars_around_every_edge),
        cmocka_unit_test(a_table_is_summed_exactly_with_vectors_of_each_width),
        cmocka_unit_test(
            small_batches_keep_their_first_and_last_times_when_the_clock_steps_back_or_far_on),
        cmocka_unit_test(a_trace_gives_every_event_back_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
