/* Message latency, with the two ends on different lanes. */
#include "support/rig.h"
#include "support/test.h"

static gt_lane lanes[2];

static void open_rig(void)
{
    rig_open((struct rig_options){.pool = {2, 1024, 0}, .keeps_no_events = true});
    lanes[0] = gt_lane_open(rig.device, true);
    lanes[1] = gt_lane_open(rig.device, true);
}

static const struct gt_statistics *latency(void)
{
    return gt_snapshot_row(rig_snapshot(), GT_MESSAGE_LATENCY, 0);
}

TEST(latency_is_known_whichever_end_is_drained_first)
{
    open_rig();
    for (int i = 0; i < 100; i++) {
        GT_SEND(lanes[i % 2], 0, UINT64_MAX - (gt_u64)i, 4096, i % 2 ? UINT32_MAX : 0);
        simulation.now_ns += i % 2 ? 300 : 100;
        GT_RECEIVE(lanes[1 - i % 2], 1, UINT64_MAX - (gt_u64)i, 4096, 0);
    }

    assert_string_equal(latency()->name, "site 0");
    assert_int_equal(latency()->count, 100);
    assert_int_equal(latency()->total_ns, 20000);
    assert_int_equal(latency()->bytes, 409600);

    const struct gt_statistics *urgent =
        gt_snapshot_row(rig.snapshot, GT_MESSAGE_LATENCY_BY_PRIORITY, 1);
    assert_int_equal(urgent->value, UINT32_MAX);
    assert_int_equal(urgent->min_ns, 300);
    assert_int_equal(urgent->max_ns, 300);
}

TEST(an_id_used_again_pairs_in_order)
{
    open_rig();
    for (int i = 0; i < 13; i++, simulation.now_ns += 100) {
        if (i < 10)
            GT_SEND(lanes[1], 0, 7, 1, 0);
        if (i >= 3)
            GT_RECEIVE(lanes[0], 0, 7, 1, 0);
    }

    assert_int_equal(latency()->count, 10);
    assert_int_equal(latency()->min_ns, 300);
    assert_int_equal(latency()->max_ns, 300);
}

TEST(a_receive_never_pairs_with_a_later_send)
{
    for (int receiver = 0; receiver < 2; receiver++) {
        open_rig();
        GT_RECEIVE(lanes[receiver], 0, 7, 1, 0);
        simulation.now_ns += 100;
        GT_SEND(lanes[1 - receiver], 0, 7, 1, 0);
        simulation.now_ns += 40;
        GT_RECEIVE(lanes[receiver], 0, 7, 1, 0);

        assert_int_equal(latency()->total_ns, 40);
        assert_int_equal(rig_counter(COUNTER_UNMATCHED_MESSAGES), 1);
        rig_close();
    }
}

TEST(sends_that_are_never_received_are_counted_and_not_kept)
{
    open_rig();
    for (gt_u64 id = 0; id < MESSAGES_WAITING + 1000; id++) {
        GT_SEND(lanes[0], 0, id, 1, 0);
        if (id % 100 == 0)
            rig_drain();
    }
    assert_null(latency());
    assert_int_equal(rig_counter(COUNTER_UNMATCHED_MESSAGES), 1000);

    simulation.now_ns += 5;
    GT_RECEIVE(lanes[1], 0, 1000, 1, 0);
    assert_int_equal(latency()->total_ns, 5);

    messages_give_up(&rig.messages);
    assert_int_equal(rig_counter(COUNTER_UNMATCHED_MESSAGES), MESSAGES_WAITING + 999);
}

TEST(a_lost_receive_does_not_shift_later_pairs_of_its_id)
{
    for (int sender = 0; sender < 2; sender++) {
        open_rig();
        sink_add_count(&rig.messages.sink, COUNTER_DROPPED, 2);
        for (int i = 0; i < 50; i++, simulation.now_ns += 10000) {
            GT_SEND(lanes[sender], 0, 7, 1, 0);
            simulation.now_ns += 40;
            if (i != 3)
                GT_RECEIVE(lanes[1 - sender], 0, 7, 1, 0);
        }

        assert_int_equal(latency()->count, 49);
        assert_int_equal(latency()->max_ns, 40);
        assert_int_equal(rig_counter(COUNTER_UNMATCHED_MESSAGES), 1);
        rig_close();
    }
}

/* Three messages of one id are in flight at a time, and each takes 300 ns. */
TEST(messages_that_share_an_id_in_flight_get_no_latency_after_a_loss)
{
    for (int sender = 0; sender < 2; sender++) {
        open_rig();
        for (int i = 0; i < 43; i++, simulation.now_ns += 100) {
            if (i == 20) {
                rig_drain();
                sink_add_count(&rig.messages.sink, COUNTER_DROPPED, 2);
            }
            if (i < 40)
                GT_SEND(lanes[sender], 0, 7, 1, 0);
            if (i >= 3 && i != 20)
                GT_RECEIVE(lanes[1 - sender], 0, 7, 1, 0);
        }

        assert_int_equal(latency()->count, 17);
        assert_int_equal(latency()->min_ns, 300);
        assert_int_equal(latency()->max_ns, 300);
        messages_give_up(&rig.messages);
        assert_int_equal(rig_counter(COUNTER_UNMATCHED_MESSAGES), 40 + 39 - 2 * 17);
        rig_close();
    }
}

/* The skipped iterations are counted only at the end of the round that drains all these. */
TEST(a_loss_counts_from_its_record_and_not_from_its_count)
{
    open_rig();
    for (int i = 0; i < 50; i++, simulation.now_ns += 10000) {
        GT_SEND(lanes[0], 0, 7, 1, 0);
        simulation.now_ns += 40;
        GT_ONE_IN(lanes[1], 2);
        GT_RECEIVE(lanes[1], 0, 7, 1, 0);
    }

    assert_int_equal(latency()->count, 25);
    assert_int_equal(latency()->max_ns, 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(latency_is_known_whichever_end_is_drained_first, close_rig),
        cmocka_unit_test_teardown(an_id_used_again_pairs_in_order, close_rig),
        cmocka_unit_test_teardown(a_receive_never_pairs_with_a_later_send, close_rig),
        cmocka_unit_test_teardown(sends_that_are_never_received_are_counted_and_not_kept,
                                  close_rig),
        cmocka_unit_test_teardown(a_lost_receive_does_not_shift_later_pairs_of_its_id, close_rig),
        cmocka_unit_test_teardown(messages_that_share_an_id_in_flight_get_no_latency_after_a_loss,
                                  close_rig),
        cmocka_unit_test_teardown(a_loss_counts_from_its_record_and_not_from_its_count, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
