/* A record with one half still on its way is not taken, whichever of the decoders meets it. */
#include "support/rig.h"
#include "support/test.h"

enum { LANE_RECORDS = 1024, SPANS = 40, OTHER_LAP = 3 };

static void write_spans(gt_lane *lane, enum gt_record_kind kind, int count)
{
    for (int i = 0; i < count; i++) {
        gt_time start = GT_NOW();
        if (kind == GT_RECORD_BEGIN)
            GT_BEGIN(*lane, 0);
        simulation.now_ns += 100;

        if (kind == GT_RECORD_BEGIN)
            GT_END(*lane, 0);
        else if (kind == GT_RECORD_SPAN)
            GT_SPAN(*lane, 0, start);
        else
            GT_SPAN_VALUE(*lane, 0, start, 7);
    }
}

/* The slot's record from the chunk's previous use might differ only in its lap. */
static void check_one(enum gt_record_kind kind, uint32_t record, bool second_half)
{
    rig_open((struct rig_options){.pool = {1, LANE_RECORDS, 0}});
    gt_lane lane = gt_lane_open(rig.device, true);
    write_spans(&lane, kind, 1);
    rig_drain();
    rig.events.count = 0;

    struct gt_record *slot = rig_last_slot(&lane) + 1 + record;
    gt_u64 *half = second_half ? &slot->second : &slot->first;
    write_spans(&lane, kind, SPANS);

    *half ^= (gt_u64)OTHER_LAP << GT_LAP_SHIFT;
    rig_drain();
    assert_int_equal(rig.events.count, kind == GT_RECORD_SPAN ? record : record / 2);

    *half ^= (gt_u64)OTHER_LAP << GT_LAP_SHIFT;
    rig_drain();
    assert_int_equal(rig.events.count, SPANS);
    assert_int_equal(rig_counter(COUNTER_INVALID), 0);
    rig_close();
}

TEST(draining_stops_at_either_half_of_any_record_in_a_run)
{
    const enum gt_record_kind kinds[] = {GT_RECORD_SPAN, GT_RECORD_BEGIN, GT_RECORD_SPAN_VALUE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (uint32_t record = 0; record < SPANS; record++) {
            check_one(kinds[i], record, false);
            check_one(kinds[i], record, true);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(draining_stops_at_either_half_of_any_record_in_a_run, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
