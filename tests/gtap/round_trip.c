/* Recording and reading back: whole, sampled, cut off and damaged. */
#include "gtap/format.h"

#include "base/random.h"
#include "gtap/recorder.h"
#include "job/traces.h"
#include "support/rig.h"
#include "support/test.h"

#define PATH "gtap test.gtap"

enum { CHECKPOINTS = 5, SPANS_EACH = 40 };

static struct recorder recorder;
static struct vector chunk_ends; /* long */

static void start_recording(double rate, uint64_t limit_bytes)
{
    remove(PATH);
    rig_open((struct rig_options){.pool = {4, 4096, 0}});
    catalog_process(&rig.catalog, 0)->rank = 6;

    struct recorder_options options = {
        .path = PATH, .limit_bytes = limit_bytes, .sampler.rate = rate};
    assert_ok(recorder_open(&recorder, &options, &rig.catalog, 0));
    rig.keeper.next = &recorder.sink;
    chunk_ends.count = 0;
}

static void checkpoint(void)
{
    struct vector open = {0};
    rig_drain();
    rig.lanes->list_open(rig.lanes, &open);
    recorder_checkpoint(&recorder, &open, &(struct vector){0}, true);
    vector_free(&open);

    assert_ok(gtap_file_wait(recorder.file));
    while (gtap_file_state(recorder.file).trimming) {
        clock_sleep_ns(5 * NS_PER_MS);
        gtap_encoder_record_alive(&recorder.encoder);
        gtap_encoder_cut(&recorder.encoder);
        assert_ok(gtap_file_wait(recorder.file));
    }
    recorder_tick(&recorder, 0);
    *vector_push(&chunk_ends, long) = (long)gtap_file_state(recorder.file).written_bytes;
}

static void stop_recording(void)
{
    checkpoint();
    recorder_close(&recorder);
    rig.keeper.next = NULL;
}

/* NULL if the file is refused. */
static gt_snapshot *read_back(void)
{
    struct catalog catalog = {0};
    struct statistics statistics;
    struct file_results files = {&(struct vector){0}, .thresholds = DEFAULT_THRESHOLDS};
    statistics_init(&statistics, &catalog);

    gt_snapshot *snapshot = NULL;
    if (traces_read_file(PATH, &catalog, &statistics.sink) == GT_OK)
        assert_ok(snapshot_take_whole(&statistics, NULL, &files, &snapshot));

    statistics_free(&statistics);
    catalog_free(&catalog);
    return snapshot;
}

static void write_everything(void)
{
    uint64_t seed = 1;
    gt_lane lanes[3];
    simulation.blocks = 3;
    for (simulation.block = 0; simulation.block < 3; simulation.block++) {
        simulation.sm_number = 1 + (uint32_t)simulation.block % 2;
        lanes[simulation.block] = gt_lane_open_as(rig.device, true, "mega");
        GT_ROLE(lanes[simulation.block], 0);
    }

    for (gt_u32 round = 0; round < 3000; round++) {
        gt_lane *lane = &lanes[round % 3];
        GT_TAG(*lane, 1 + round / 100, round % 3);
        GT_BEGIN_VALUE(*lane, 0, round % 7);
        GT_SEND(*lane, 2, round, 64, round % 2);
        rig_span(lane, 1, (int64_t)random_below(&seed, round % 3 ? 100000 : 900000));
        GT_RECEIVE(lanes[(round + 1) % 3], 2, round, 64, 0);
        GT_COUNTER(*lane, 3, (gt_i64)random_below(&seed, 100) - 70);
        simulation.now_ns += (int64_t)random_below(&seed, 1000000);

        if (round % 10)
            GT_END(*lane, 0);
        else
            GT_END_FAILED(*lane, 0);
        if (round % 100 == 0)
            checkpoint();
    }
    GT_BEGIN(lanes[1], 4);
}

/* As a live snapshot would give it, less what only a file has. */
static char *json_of(gt_snapshot *snapshot)
{
    snapshot->live = true;
    snapshot->loss.sampled_out = snapshot->loss.overwritten = 0;
    snapshot->cost.records_per_second = 0; /* a file has its wall time, and a job its spans' */
    vector_at(&snapshot->ranks, struct rank_row, 0)->process.file = NULL;

    char *text;
    PRINT_TO(text, gt_snapshot_write_json, snapshot);
    return text;
}

/* Frees it. */
static void assert_as_live(gt_snapshot *snapshot)
{
    rig_snapshot();
    char *live = json_of(rig.snapshot);
    char *recorded = json_of(snapshot);
    assert_same_lines(recorded, live);

    free(live);
    free(recorded);
    gt_snapshot_free(snapshot);
}

TEST(a_trace_gives_the_live_report_whatever_the_rate)
{
    const double rates[] = {1, 0.6, 0.01, 0};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        start_recording(rates[i], UINT64_MAX);
        write_everything();
        stop_recording();

        gt_snapshot *snapshot = read_back();
        assert_int_equal(gt_snapshot_find(snapshot, "site 1")->count, 3000);
        assert_int_equal(gt_snapshot_find(snapshot, "site 1")->recorded, llround(3000 * rates[i]));
        assert_int_equal(snapshot->loss.sampled_out, llround(6000 * (1 - rates[i])));
        assert_string_equal(gt_snapshot_open(snapshot, 0)->name, "site 4");
        assert_as_live(snapshot);
        rig_close();
    }
}

TEST(collectives_that_miss_the_timeline_are_in_the_totals)
{
    start_recording(1, UINT64_MAX);
    struct operation operation = {
        .site = catalog_add_site(&rig.catalog,
                                 (struct site){.name = "AllReduce", .origin = ORIGIN_GPU}),
        .member = catalog_add_member(&rig.catalog, (struct member){.size = 1, .device = NONE}),
        .peer = -1,
        .bytes = 64,
        .timing = TIMING_DEVICE,
        .duration_ns = 10};
    for (int i = 1; i <= 30; i++) {
        recorder.timeline_closed = i % 3;
        operation.sequence = (uint64_t)i;
        sink_operation(&recorder.sink, &operation);
        if (i % 10 == 0)
            checkpoint();
    }
    stop_recording();

    gt_snapshot *snapshot;
    struct gt_trace_options options = {
        .size = sizeof options, .paths = (const char *[]){PATH}, .path_count = 1};
    assert_ok(gt_snapshot_read(&options, &snapshot));
    assert_int_equal(gt_snapshot_collective(snapshot, 0)->count, 30);
    assert_int_equal(gt_snapshot_collective(snapshot, 0)->total_ns, 300);
    assert_int_equal(gt_snapshot_loss(snapshot)->over_limit, 0);
    gt_snapshot_free(snapshot);
    rig_close();
}

TEST(past_the_size_limit_the_oldest_spans_go_and_the_report_stays_whole)
{
    const uint64_t limit_bytes = 64 << 10;
    start_recording(1, limit_bytes);
    write_everything();
    stop_recording();
    vector_each (&chunk_ends, long, end)
        assert_in_range(*end, 1, limit_bytes);

    gt_snapshot *snapshot = read_back();
    uint64_t kept = gt_snapshot_find(snapshot, "site 1")->recorded;
    assert_in_range(kept, 300, 1500);
    assert_int_equal(snapshot->loss.overwritten, 2 * (3000 - kept));
    assert_int_equal(snapshot->loss.sampled_out, 0);
    assert_as_live(snapshot);
}

static struct buffer record_small_trace(void)
{
    start_recording(0.5, UINT64_MAX);
    gt_lane lane = gt_lane_open(rig.device, true);
    for (int round = 0; round < CHECKPOINTS; round++) {
        for (int i = 0; i < SPANS_EACH; i++)
            rig_span(&lane, 0, 100 + i);
        checkpoint();
    }
    stop_recording();

    struct buffer bytes = {0};
    gzFile file = gzopen(PATH, "r");
    bytes.size = gzfread(buffer_reserve(&bytes, 1 << 16), 1, 1 << 16, file);
    gzclose(file);
    return bytes;
}

static gt_snapshot *read_bytes(const uint8_t *bytes, size_t size)
{
    write_whole_file(PATH, bytes, size);
    return read_back();
}

static uint64_t spans_in(const gt_snapshot *snapshot)
{
    const struct gt_statistics *row = gt_snapshot_find(snapshot, "site 0");
    return row ? row->count : 0;
}

TEST(cut_at_any_byte_it_gives_every_whole_chunk)
{
    struct buffer trace = record_small_trace();
    for (size_t size = 0; size < trace.size; size++) {
        uint64_t whole = 0;
        for (size_t i = 0; i < CHECKPOINTS; i++)
            whole += *vector_at(&chunk_ends, long, i) <= (long)size;

        gt_snapshot *snapshot = read_bytes(trace.bytes, size);
        assert_int_equal(spans_in(snapshot), whole * SPANS_EACH);
        if (snapshot) {
            assert_true(vector_at(&snapshot->ranks, struct rank_row, 0)->process.unfinished);
            assert_int_equal(snapshot->loss.damaged_chunks, 0);
        }
        gt_snapshot_free(snapshot);
    }
    buffer_free(&trace);
}

TEST(any_changed_byte_costs_at_most_its_chunk_and_is_reported)
{
    struct buffer trace = record_small_trace();
    for (size_t offset = 0; offset < trace.size; offset++) {
        trace.bytes[offset] ^= 0x10;
        gt_snapshot *snapshot = read_bytes(trace.bytes, trace.size);
        trace.bytes[offset] ^= 0x10;

        assert_non_null(snapshot);
        assert_int_equal(snapshot->loss.damaged_chunks, 1);
        assert_in_range(spans_in(snapshot), (CHECKPOINTS - 1) * SPANS_EACH,
                        CHECKPOINTS * SPANS_EACH);
        assert_int_equal(vector_at(&snapshot->ranks, struct rank_row, 0)->process.rank, 6);
        gt_snapshot_free(snapshot);
    }
    buffer_free(&trace);
}

TEST(a_newer_version_is_refused_by_name)
{
    struct buffer trace = record_small_trace();
    gtap_put_u32(trace.bytes + 8, GTAP_VERSION + 1);
    gtap_put_u32(trace.bytes + 12, gtap_checksum(trace.bytes, 12));

    assert_null(read_bytes(trace.bytes, trace.size));
    assert_contains(gt_last_error(), "format version 2");
    buffer_free(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_trace_gives_the_live_report_whatever_the_rate, close_rig),
        cmocka_unit_test_teardown(collectives_that_miss_the_timeline_are_in_the_totals, close_rig),
        cmocka_unit_test_teardown(
            past_the_size_limit_the_oldest_spans_go_and_the_report_stays_whole, close_rig),
        cmocka_unit_test_teardown(cut_at_any_byte_it_gives_every_whole_chunk, close_rig),
        cmocka_unit_test_teardown(any_changed_byte_costs_at_most_its_chunk_and_is_reported,
                                  close_rig),
        cmocka_unit_test_teardown(a_newer_version_is_refused_by_name, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
