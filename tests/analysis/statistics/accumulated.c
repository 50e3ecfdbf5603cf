/* Accumulated spans in the sinks that only a live job has, and in the C API. */
#include <gputap/gputap.h>
#include <unistd.h>

#include "analysis/join/joins.h"
#include "analysis/passes/passes.h"
#include "gtap/recorder.h"
#include "support/test.h"

enum { TILE, STEP, WAIT, COLLECTIVE };
enum { LANE, THREAD };

static struct catalog catalog;

static int make_catalog(__attribute__((unused)) void **state)
{
    catalog = (struct catalog){0};
    catalog_add_process(&catalog);
    catalog_add_device(&catalog, (struct device){.key = {0, GT_BACKEND_CUDA, 0}});
    catalog_add_site(&catalog, (struct site){.name = "tile"});
    catalog_add_site(&catalog, (struct site){.name = "step"});
    catalog_add_site(&catalog, (struct site){.name = "wait", .site_class = GT_SITE_WAIT});
    catalog_add_site(&catalog, (struct site){.name = "AllReduce", .origin = ORIGIN_HOST});
    catalog_add_track(&catalog, (struct track){.name = "gemm"});
    catalog_add_track(&catalog, (struct track){.device = NONE, .origin = ORIGIN_HOST});
    return 0;
}

static int free_catalog(__attribute__((unused)) void **state)
{
    catalog_free(&catalog);
    return 0;
}

static struct event sum_of(uint32_t site, int64_t time_ns, int64_t total_ns, uint64_t turns)
{
    return (struct event){.time_ns = time_ns,
                          .duration_ns = total_ns,
                          .bytes = turns,
                          .site = site,
                          .flags = EVENT_ACCUMULATED};
}

static void pass(struct sink *sink, uint32_t track, const struct event *events, size_t count)
{
    sink_events(sink, &(struct batch){.events = events,
                                      .count = count,
                                      .track = track,
                                      .place = NOWHERE,
                                      .has_tags = track == LANE});
}

TEST(a_full_batch_counts_every_turn_and_a_live_snapshot_has_the_cost)
{
    static struct event events[BATCH_EVENTS];
    for (int64_t i = 0; i < BATCH_EVENTS; i += 2) {
        events[i] = sum_of(STEP, 1000 * i, 1003, 10);
        events[i + 1] = (struct event){
            .time_ns = 1000 * i, .duration_ns = 2000, .nested_ns = 1003, .site = TILE};
    }

    struct statistics statistics;
    statistics_init(&statistics, &catalog);
    statistics.defers = true;
    pass(&statistics.sink, LANE, events, BATCH_EVENTS);
    sink_add_count(&statistics.sink, COUNTER_LANE_RECORDS, BATCH_EVENTS);

    gt_snapshot *snapshot;
    assert_ok(snapshot_take_whole(&statistics, NULL, NULL, &snapshot));
    const struct gt_statistics *row = gt_snapshot_find(snapshot, "step");
    assert_true(row->accumulated);
    assert_int_equal(row->count, 5120);
    assert_int_equal(row->records, 512);
    assert_int_equal(row->bytes, 0);
    assert_near(row->mean_ns, 100.3, 1e-9);
    assert_true(row->min_ns == 100 && row->max_ns == 101 && row->stddev_ns < 0.5);
    assert_false(gt_snapshot_find(snapshot, "tile")->accumulated);
    assert_near(gt_snapshot_summary(snapshot)->cost->records_per_second, 1e6, 1e-6);

    gt_snapshot_free(snapshot);
    statistics_free(&statistics);
}

TEST(an_outlier_has_slow_turns_rather_than_many)
{
    struct sampler sampler;
    sampler_init(&sampler, (struct sampler_options){.keep_outliers = true}, 0);
    struct event usual = sum_of(STEP, 0, 1000, 10);
    for (int i = 0; i < 100; i++)
        assert_false(sampler_keeps(&sampler, &usual));

    struct event many = sum_of(STEP, 0, 100000, 1000);
    struct event slow = sum_of(STEP, 0, 1000, 1);
    assert_false(sampler_keeps(&sampler, &many));
    assert_true(sampler_keeps(&sampler, &slow));
    sampler_free(&sampler);
}

static struct operation joined;
static struct part joined_wait;

static void take_operation(__attribute__((unused)) struct sink *sink,
                           const struct operation *operation)
{
    joined = *operation;
    for (size_t i = 0; i < operation->part_count; i++)
        if (operation->parts[i].site == WAIT)
            joined_wait = operation->parts[i];
}

/* The host times it from 0 to 9,000 ns, and a lane waits 30 times for it. */
static void join(uint32_t member, bool with_tile)
{
    struct sink out = {.operation = take_operation};
    struct joins joins;
    joins_init(&joins, &catalog, &out);
    sink_begun(&joins.sink, &(struct operation){OPERATION_UNMEASURED, .site = COLLECTIVE,
                                                .member = member, .id = 7, .timing = TIMING_HOST});

    struct event spans[] = {sum_of(WAIT, 2000, 600, 30),
                            {.time_ns = 1000, .duration_ns = 5000, .site = TILE}};
    spans[0].id = spans[1].id = 7;
    pass(&joins.sink, LANE, spans, 1 + with_tile);
    pass(&joins.sink, THREAD, &(struct event){.duration_ns = 9000, .id = 7, .site = COLLECTIVE}, 1);
    joins_finish(&joins, INT64_MAX);
    joins_free(&joins);
}

TEST(a_collective_counts_the_turns_and_is_timed_only_by_real_spans)
{
    uint32_t member = catalog_add_member(&catalog, (struct member){.size = 2});
    join(member, true);
    assert_int_equal(joined.timing, TIMING_DEVICE);
    assert_int_equal(joined.duration_ns, 5000);
    assert_int_equal(joined_wait.count, 30);
    assert_int_equal(joined.waits_ns[WAIT_PEER], 600);

    join(member, false);
    assert_int_equal(joined.timing, TIMING_HOST);
    assert_int_equal(joined.duration_ns, 9000);
}

TEST(a_made_up_position_is_no_stall)
{
    joined_wait = (struct part){0};
    join(NONE, true);
    assert_int_equal(joined_wait.total_ns, 600);
    assert_int_equal(joined_wait.stall_ns, 0);
}

static bool keep_event(const struct gt_event *event, void *kept)
{
    *(struct gt_event *)kept = *event;
    return true;
}

TEST(the_events_api_gives_turns_and_no_bytes)
{
    char path[] = "accumulated-XXXXXX";
    close(mkstemp(path));
    static struct recorder recorder;
    struct recorder_options options = {.path = path, .limit_bytes = UINT64_MAX, .sampler.rate = 1};
    assert_ok(recorder_open(&recorder, &options, &catalog, 0));
    struct event sum = sum_of(STEP, 100, 900, 3);
    pass(&recorder.sink, LANE, &sum, 1);
    recorder_checkpoint(&recorder, &(struct vector){0}, &(struct vector){0}, true);
    recorder_close(&recorder);

    struct gt_event event = {0};
    struct gt_trace_options input = {
        .size = sizeof input, .paths = (const char *[]){path}, .path_count = 1};
    assert_ok(gt_trace_events(&input, keep_event, &event));
    remove(path);
    assert_int_equal(event.turns, 3);
    assert_int_equal(event.duration_ns, 900);
    assert_true(!event.bytes && !event.has_value);
}

#define WITH_CATALOG(name) cmocka_unit_test_setup_teardown(name, make_catalog, free_catalog)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CATALOG(a_full_batch_counts_every_turn_and_a_live_snapshot_has_the_cost),
        WITH_CATALOG(an_outlier_has_slow_turns_rather_than_many),
        WITH_CATALOG(a_collective_counts_the_turns_and_is_timed_only_by_real_spans),
        WITH_CATALOG(a_made_up_position_is_no_stall),
        WITH_CATALOG(the_events_api_gives_turns_and_no_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
