/* Counts stay exact while every chunk of a small pool is used a hundred times. Mixed spans, claims
 * and gaps end each use of a chunk at another slot. */
#include "base/clock.h"
#include "base/macros.h"
#include "gpu/fixture.h"

enum { CYCLES = 100, MOST_ROUNDS = 10000 };

/* Enough that waiting writers go round the pool so many times. */
enum { SPANS_FOR_CYCLES = 6500 };

static struct script on_small_pool(uint32_t lanes, gt_when_full when_full, struct script script)
{
    script.tap = OPEN_TAP(&tap, .lanes = lanes, .lane_records = 64, .when_full = when_full,
                          .wait_timeout_ms = 20000);
    script.lone_threads = script.mixes_spans = true;
    return script;
}

/* It must have been full, too. */
static bool has_cycled(gt_device device)
{
    struct script_pool pool = script_read_pool(device);
    if (pool.refills < CYCLES * pool.chunks)
        return false;

    const struct gt_loss *loss = gt_snapshot_loss(look());
    return loss->dropped > 0 || loss->waited_ns > 0;
}

static uint64_t records_in_spans(const gt_snapshot *snapshot)
{
    uint64_t records =
        count_of(snapshot, "work") + 2 * (count_of(snapshot, "outer") + count_of(snapshot, "held"));
    const struct gt_statistics *row;
    for (size_t i = 0; (row = gt_snapshot_row(snapshot, GT_BY_VALUE, i)); i++)
        records += row->value == SCRIPT_MIX_VALUE ? row->count : 0;
    return records;
}

static void assert_exact(gt_device device, gt_when_full when_full, uint64_t records, uint64_t spans)
{
    if (when_full == GT_WHEN_FULL_WAIT) {
        assert_all_delivered(records);
        assert_int_equal(count_of(latest_snapshot, "work"), spans);
        assert_int_equal(records_in_spans(latest_snapshot), records);
        return;
    }

    assert_true(assert_accounted_for(records) > 0);
    assert_null(gt_snapshot_open(latest_snapshot, 0));

    /* A lane that ended in a gap may have two begins that are neither paired nor given up. */
    const struct gt_loss *loss = gt_snapshot_loss(latest_snapshot);
    uint64_t settled = records_in_spans(latest_snapshot) + loss->unpaired;
    assert_in_range(loss->delivered, settled, settled + (uint64_t)2 * device.lanes);
}

/* All the blocks reach a phase before any goes on, so they are resident together. */
static void cycle_with_resident_writers(gt_when_full when_full)
{
    struct script script = on_small_pool(
        H100_SMS, when_full, (struct script){.blocks = H100_SMS, .spans = 50, .phases = 40});
    uint64_t launches = 0;
    for (; !has_cycled(script.tap); launches++) {
        assert_in_range(launches, 0, MOST_ROUNDS);
        script_launch(script);
        for (uint32_t phase = 1; phase <= script.phases; phase++) {
            assert_true(script_await(phase));
            script_release(phase);
        }
        assert_true(script_finish());
    }
    assert_exact(script.tap, when_full, launches * records_of(script),
                 launches * script.blocks * script.phases * script.spans);
}

static void cycle_with_replays(gt_when_full when_full)
{
    enum { REPLAYS = 2, LAUNCHES = 2 * REPLAYS };
    static const uint32_t long_short_and_long[] = {101, 0, 1, 2, 64};
    struct script script = on_small_pool(H100_SMS, when_full, (struct script){.blocks = H100_SMS});

    uint64_t records = 0;
    uint64_t spans = 0;
    for (size_t round = 0; !has_cycled(script.tap); round++) {
        assert_in_range(round, 0, MOST_ROUNDS);
        script.spans = long_short_and_long[round % COUNT_OF(long_short_and_long)];
        script_replay(script, REPLAYS);
        assert_true(script_finish());
        records += LAUNCHES * records_of(script);
        spans += (uint64_t)LAUNCHES * script.blocks * script.spans;
    }
    assert_exact(script.tap, when_full, records, spans);
}

/* Here a lane goes from block to block within a launch, with no kernel's end to order the stores.
 */
static void cycle_with_short_blocks(gt_when_full when_full)
{
    struct script script =
        on_small_pool(24, when_full, (struct script){.blocks = 1000, .spans = 11});
    uint64_t blocks = 0;
    for (size_t round = 0; !has_cycled(script.tap); round++) {
        assert_in_range(round, 0, MOST_ROUNDS);
        script_launch(script);
        assert_true(script_finish());
        blocks += script.blocks;
    }

    script.blocks = (uint32_t)(blocks - gt_snapshot_loss(look())->unclaimed);
    assert_exact(script.tap, when_full, records_of(script), (uint64_t)script.blocks * script.spans);
}

#define IN_BOTH_MODES(name, run) \
    TEST(waiting_##name)         \
    {                            \
        run(GT_WHEN_FULL_WAIT);  \
    }                            \
    TEST(dropping_##name)        \
    {                            \
        run(GT_WHEN_FULL_DROP);  \
    }

IN_BOTH_MODES(resident_writers_are_counted_exactly, cycle_with_resident_writers)
IN_BOTH_MODES(replays_of_long_and_short_kernels_are_counted_exactly, cycle_with_replays)
IN_BOTH_MODES(short_blocks_that_share_lanes_are_counted_exactly, cycle_with_short_blocks)

static bool is_named_as_hung(const gt_snapshot *snapshot)
{
    const struct gt_finding *finding = gt_snapshot_summary(snapshot)->bottleneck;
    return finding && strcmp(finding->id, "hang") == 0 && strcmp(finding->site, "held") == 0 &&
           finding->lane == 0;
}

static uint64_t count_in_first_lane(const char *name)
{
    const struct gt_statistics *row;
    for (size_t i = 0; (row = gt_snapshot_row(latest_snapshot, GT_BY_LANE, i)); i++)
        if (row->lane == 0 && strcmp(row->name, name) == 0)
            return row->count;
    return 0;
}

/* The first block hangs in the middle of its first chunk, with no fence. */
TEST(a_hung_writer_holds_up_nobody_is_named_and_writes_on_when_it_wakes)
{
    gt_shutdown();
    assert_ok(gt_init(CONFIG(.hang_timeout_ms = 300)));
    struct script script = on_small_pool(H100_SMS, GT_WHEN_FULL_WAIT,
                                         (struct script){
                                             .blocks = H100_SMS,
                                             .spans = 5,
                                             .phases = 50,
                                             .hangs_silently = true,
                                             .busy_blocks = H100_SMS - 1,
                                             .busy_spans = SPANS_FOR_CYCLES,
                                         });
    uint64_t busy_spans = (uint64_t)script.busy_blocks * script.busy_spans;
    script_launch(script);

    while (count_of(look(), "outer") < script.busy_blocks || !is_named_as_hung(latest_snapshot)) {
        assert_true(script_is_running());
        clock_sleep_ns(50 * NS_PER_MS);
    }
    assert_int_equal(count_of(latest_snapshot, "work"), busy_spans + script.spans);
    const struct gt_instance *open = gt_snapshot_open(latest_snapshot, 1);
    assert_true(open->block == 0 && open->value == 1 && open->stuck_ns > 0);

    assert_true(script_finish());
    struct script_pool pool = script_read_pool(script.tap);
    assert_true(pool.refills >= CYCLES * pool.chunks);
    assert_all_delivered(records_of(script));
    assert_int_equal(count_in_first_lane("work"), script.phases * script.spans);
    assert_int_equal(count_in_first_lane("held"), script.phases);
    assert_int_equal(count_in_first_lane("outer"), 1);
    assert_true(gt_snapshot_find(latest_snapshot, "held")->max_ns >= 250 * NS_PER_MS);
}

int main(void)
{
    const struct CMUnitTest on_any_gpu[] = {
        GPU_TEST(waiting_short_blocks_that_share_lanes_are_counted_exactly),
        GPU_TEST(dropping_short_blocks_that_share_lanes_are_counted_exactly),
    };
    const struct CMUnitTest on_a_large_gpu[] = {
        GPU_TEST(waiting_resident_writers_are_counted_exactly),
        GPU_TEST(dropping_resident_writers_are_counted_exactly),
        GPU_TEST(waiting_replays_of_long_and_short_kernels_are_counted_exactly),
        GPU_TEST(dropping_replays_of_long_and_short_kernels_are_counted_exactly),
        GPU_TEST(a_hung_writer_holds_up_nobody_is_named_and_writes_on_when_it_wakes),
    };
    have_the_stand_in("STAND_IN_LATE_DEVICE_STORES");
    skip_without_gpu();
    int failures = cmocka_run_group_tests(on_any_gpu, NULL, NULL);

    have_the_stand_in("STAND_IN_H100");
    return failures + cmocka_run_group_tests(on_a_large_gpu, NULL, NULL);
}
