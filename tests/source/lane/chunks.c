/* How chunks pass between writers: reuse, each lane's reserve, claims, and very old tickets. */
#include "source/lane/lane.h"
#include "support/rig.h"
#include "support/test.h"

enum { NOISE, QUIET };

static void write_spans(gt_lane *lane, gt_u32 site, uint64_t count)
{
    for (; count > 0; count--)
        rig_span(lane, site, 10);
}

static void catch_up(void)
{
    rig_drain();
    simulation.now_ns += POOL_PERIOD_NS;
}

static uint64_t count_of(const char *name)
{
    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), name);
    return row ? row->count : 0;
}

/* Puts the link that many slots past the window, and drains after each step, so that the host looks
 * at every slot before the writer gets there. Returns how many spans it wrote. */
static uint64_t fill_chunk(gt_lane *lane, bool is_long)
{
    uint64_t spans = 0;
    for (; (gt_u32)lane->writer.stream.cursor + GT_RECORD_BYTES < lane->writer.stream.limit;
         spans++)
        write_spans(lane, NOISE, 1);

    for (int claim = 0; is_long && claim < 2; claim++) {
        GT_CLOSE(*lane);
        rig_drain();
        *lane = gt_lane_open(rig.device, true);
    }
    catch_up();
    write_spans(lane, NOISE, 1);
    catch_up();
    return spans + 1;
}

/* A chunk's third use has the lap of its first, whose last slots the second did not reach. */
TEST(a_chunk_used_long_short_and_long_shows_nothing_of_its_first_use)
{
    rig_open((struct rig_options){.pool = {1, 256, 0}});
    gt_lane lane = gt_lane_open(rig.device, true);
    uint64_t spans = 0;

    for (int use = 0; use < 100; use++) {
        for (uint32_t chunk = 0; chunk < pool_chunk_count(&rig.pool); chunk++) {
            spans += fill_chunk(&lane, use % 2 == 0);
            assert_int_equal(rig.events.count, spans);
        }
    }
    assert_int_equal(rig_counter(COUNTER_REFILLS), 100 * pool_chunk_count(&rig.pool));
    assert_int_equal(rig_counter(COUNTER_DROPPED) + rig_counter(COUNTER_INVALID), 0);
}

TEST(a_noisy_lane_cannot_silence_the_quiet_ones)
{
    enum { LANES = 9 };
    rig_open((struct rig_options){.pool = {LANES, 1024, 0}});
    gt_lane lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = gt_lane_open(rig.device, true);

    /* Wherever a lane is in its chunk, it can still write one more whole window. */
    uint64_t window = pool_window_records(&rig.pool);
    for (uint64_t round = 1; round <= 20; round++) {
        uint64_t dropped = rig_counter(COUNTER_DROPPED);
        write_spans(&lanes[0], NOISE, UINT64_C(2048) * LANES);
        for (int i = 1; i < LANES; i++)
            write_spans(&lanes[i], QUIET, window - 7);

        catch_up();
        assert_true(rig_counter(COUNTER_DROPPED) > dropped);
        assert_int_equal(count_of("site 1"), round * (LANES - 1) * (window - 7));
    }
}

TEST(idle_lanes_pin_two_chunks_each_and_one_writer_has_the_rest)
{
    enum { LANES = 132 };
    rig_open((struct rig_options){.pool = {LANES, 1024, 0}, .keeps_no_events = true});
    gt_lane lane;
    for (int i = 0; i < LANES; i++)
        lane = gt_lane_open(rig.device, true);

    write_spans(&lane, NOISE, LANES * UINT64_C(1024));
    uint64_t chunks = pool_chunk_count(&rig.pool) - 2 * (LANES - 1);
    assert_int_equal(count_of("site 0"), chunks * (pool_window_records(&rig.pool) + 1) - 2);
}

TEST(short_claims_share_a_chunk)
{
    rig_open((struct rig_options){.pool = {1, 4096, 0}});
    for (uint32_t claim = 0; claim < pool_window_records(&rig.pool) / 4; claim++) {
        gt_lane lane = gt_lane_open(rig.device, true);
        write_spans(&lane, QUIET, 1);
        GT_CLOSE(lane);
    }

    assert_int_equal(count_of("site 1"), pool_window_records(&rig.pool) / 4);
    assert_int_equal(rig_counter(COUNTER_LANE_CLAIMS), rig.events.count);
    assert_int_equal(rig_directory()->next_ticket, 0);
}

TEST(any_number_of_empty_claims_leaves_room_for_the_next_that_writes)
{
    rig_open((struct rig_options){.pool = {1, 128, 0}});
    for (uint64_t round = 0; round < 200; round++) {
        for (uint64_t claim = 0; claim < (round % 50 ? round % 50 : 10000); claim++) {
            gt_lane empty = gt_lane_open_as(rig.device, true, "empty");
            GT_CLOSE(empty);
        }

        gt_lane lane = gt_lane_open_as(rig.device, true, "writes");
        write_spans(&lane, QUIET, 1);
        GT_CLOSE(lane);
        assert_int_equal(count_of("site 1"), round + 1);
    }

    assert_string_equal(gt_snapshot_find(rig.snapshot, "site 1")->kernel, "writes");
    assert_int_equal(rig_counter(COUNTER_DROPPED) + rig_counter(COUNTER_INVALID), 0);
}

/* The grant then seems to be behind the lane's ticket. */
TEST(a_lane_that_rested_for_a_billion_tickets_still_gets_a_chunk)
{
    rig_open((struct rig_options){.pool = {2, 256, 0}});
    gt_lane lane = gt_lane_open(rig.device, true);
    simulation.now_ns += POOL_PERIOD_NS;
    uint64_t spans = fill_chunk(&lane, false);
    assert_true(lane.writer.stream.limit & GT_LIMIT_RATIONED);

    rig_state(0)->ticket -= 3U << 29;
    spans += fill_chunk(&lane, false);
    write_spans(&lane, NOISE, 1);
    assert_int_equal(count_of("site 0"), spans + 1);
}

TEST(writers_read_the_host_about_once_in_a_period_while_there_is_room)
{
    enum { LANES = 16, PERIODS = 50 };
    rig_open((struct rig_options){.pool = {LANES, 0, 0}, .keeps_no_events = true});
    gt_lane lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = gt_lane_open(rig.device, true);

    int echoes = 0;
    const gt_u64 *stamp = &pool_control(&rig.pool)->echo.second;
    for (int64_t i = 0; i < (PERIODS << GT_PERIOD_BITS) / 10; i++) {
        gt_u64 before = *stamp;
        write_spans(&lanes[i % LANES], NOISE, 1);
        echoes += *stamp != before;
        if (i % 100 == 0)
            rig.lanes->drain(rig.lanes, false);
    }

    assert_true(rig_counter(COUNTER_REFILLS) > UINT64_C(20) * PERIODS);
    assert_in_range(echoes, PERIODS - 2, PERIODS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_chunk_used_long_short_and_long_shows_nothing_of_its_first_use,
                                  close_rig),
        cmocka_unit_test_teardown(a_noisy_lane_cannot_silence_the_quiet_ones, close_rig),
        cmocka_unit_test_teardown(idle_lanes_pin_two_chunks_each_and_one_writer_has_the_rest,
                                  close_rig),
        cmocka_unit_test_teardown(short_claims_share_a_chunk, close_rig),
        cmocka_unit_test_teardown(any_number_of_empty_claims_leaves_room_for_the_next_that_writes,
                                  close_rig),
        cmocka_unit_test_teardown(a_lane_that_rested_for_a_billion_tickets_still_gets_a_chunk,
                                  close_rig),
        cmocka_unit_test_teardown(writers_read_the_host_about_once_in_a_period_while_there_is_room,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
