/* Corrupt slots, links, headers and grants: what each costs, and that the pool goes on. */
#include "source/lane/record.h"
#include "support/rig.h"
#include "support/test.h"

enum { INNER, OUTER, LANES = 2, AUDITS_TO_SETTLE = 3 };

static gt_lane lane;
static uint64_t written;

static void open_rig(uint32_t lanes, uint32_t lane_records)
{
    rig_open((struct rig_options){.pool = {lanes, lane_records, 0}});
    lane = gt_lane_open(rig.device, true);
    written = 0;
}

/* Each span lasts as many nanoseconds as its number. Returns the last one's slot. */
static struct gt_record *write_spans(uint64_t count)
{
    for (; count > 0; count--)
        rig_span(&lane, INNER, (int64_t)++written);
    return rig_last_slot(&lane);
}

struct crossing {
    struct gt_record *link;
    struct gt_record *header;
};

static struct crossing fill_chunk(void)
{
    struct gt_record *before = rig_last_slot(&lane);
    for (uint32_t ticket = rig_directory()->next_ticket; ticket == rig_directory()->next_ticket;) {
        assert_false(lane.writer.stream.lane & GT_LANE_STAGING);
        before = rig_last_slot(&lane);
        write_spans(1);
    }
    return (struct crossing){before + 2, rig_last_slot(&lane)};
}

static void audit(int count)
{
    for (; count > 0; count--) {
        simulation.now_ns += LANES_AUDIT_NS;
        rig_drain();
    }
}

static void assert_counts(uint64_t invalid)
{
    assert_int_equal(rig_counter(COUNTER_INVALID), invalid);
    assert_int_equal(rig_counter(COUNTER_DELIVERED) + rig_counter(COUNTER_DROPPED) + invalid,
                     written);
}

static void assert_no_span_twice(void)
{
    for (size_t i = 1; i < rig.events.count; i++)
        assert_true(rig_event(i)->duration_ns > rig_event(i - 1)->duration_ns);
}

static void assert_pool_goes_on(void)
{
    size_t before = rig.events.count;
    uint64_t spans = 5 * (uint64_t)pool_chunk_count(&rig.pool) * rig.pool.chunk_records;
    for (uint64_t i = 0; i < spans; i++) {
        write_spans(1);
        rig.lanes->drain(rig.lanes, false);
    }
    assert_int_equal(rig.events.count - before, spans);
    assert_no_span_twice();
}

TEST(a_corrupt_slot_is_counted_after_two_audits_with_a_witness)
{
    open_rig(LANES, 256);
    struct gt_record *cleared = write_spans(10);
    struct gt_record *halved = write_spans(5);
    write_spans(5);
    record_clear(cleared);
    halved->second = UINT64_MAX;

    audit(AUDITS_TO_SETTLE - 1);
    assert_int_equal(rig.events.count, 9);
    assert_int_equal(rig_counter(COUNTER_INVALID), 0);
    audit(1);
    assert_counts(2);
    assert_int_equal(rig_counter(COUNTER_WIPED_CHUNKS), 0);
    assert_pool_goes_on();
}

TEST(a_slot_that_is_only_late_is_not_counted)
{
    open_rig(LANES, 256);
    struct gt_record *slot = write_spans(10);
    struct gt_record late = *slot;
    record_clear(slot);
    fill_chunk();
    audit(AUDITS_TO_SETTLE - 1);

    *slot = late;
    audit(10);
    assert_counts(0);
}

TEST(garbage_ahead_of_a_writer_costs_nothing_however_long_it_rests)
{
    open_rig(LANES, 256);
    struct gt_record *last = write_spans(10);
    memset(last + 1, 0x55, 20 * sizeof *last);
    audit(20);

    write_spans(30);
    rig_drain();
    assert_counts(0);
}

TEST(finishing_counts_the_last_record_of_a_closed_lane)
{
    open_rig(LANES, 256);
    record_clear(write_spans(30));
    GT_CLOSE(lane);
    lanes_finish(rig.lanes);
    assert_counts(1);
}

TEST(a_long_hole_is_counted_once_the_lane_has_its_next_chunk)
{
    open_rig(LANES, 256);
    struct gt_record *first = write_spans(5);
    fill_chunk();
    memset(first, 0, 40 * sizeof *first);
    audit(AUDITS_TO_SETTLE);
    assert_counts(40);
    assert_pool_goes_on();
}

TEST(a_corrupt_end_gives_no_false_open_span_and_no_wrong_duration)
{
    open_rig(LANES, 256);
    GT_BEGIN(lane, OUTER);
    GT_BEGIN(lane, OUTER);
    GT_END(lane, OUTER);
    record_clear(rig_last_slot(&lane));
    write_spans(1);
    audit(AUDITS_TO_SETTLE);
    assert_null(gt_snapshot_open(rig_snapshot(), 0));

    GT_END(lane, OUTER);
    assert_null(gt_snapshot_find(rig_snapshot(), "site 1"));
}

TEST(a_wide_sum_whose_first_record_is_corrupt_does_not_pass_for_a_narrow_one)
{
    open_rig(LANES, 256);
    gt_accumulator sum = GT_ACCUMULATOR();
    gt_time start = GT_NOW();
    simulation.now_ns += 10 * NS_PER_S;
    GT_ACCUMULATE(sum, start);
    GT_SPAN_ACCUMULATED(lane, OUTER, sum);
    record_clear(rig_last_slot(&lane) - 1);

    audit(AUDITS_TO_SETTLE);
    assert_int_equal(rig.events.count, 0);
    assert_int_equal(rig_counter(COUNTER_INVALID), 2);
}

TEST(the_header_stands_in_for_a_corrupt_link)
{
    open_rig(LANES, 256);
    record_clear(fill_chunk().link);
    struct gt_record *second = fill_chunk().link;
    second->first ^= GT_RECORD_BYTES; /* the limit of no chunk */
    write_spans(5);
    audit(AUDITS_TO_SETTLE);
    assert_counts(0);
    assert_pool_goes_on();
}

TEST(a_link_to_its_own_chunk_does_not_send_the_host_round_for_ever)
{
    open_rig(LANES, 256);
    gt_u32 own_limit = lane.writer.stream.limit;
    struct gt_record *link = fill_chunk().link;
    link->first = link->first >> 32 << 32 | own_limit;
    link->second |= GT_TICKET_MASK; /* the ticket before the first, and so a late one */
    rig_drain();
    assert_in_range(rig.events.count, written, 2 * written);

    audit(AUDITS_TO_SETTLE);
    rig.events.count = 0;
    assert_pool_goes_on();
}

TEST(a_corrupt_header_costs_nothing)
{
    open_rig(LANES, 256);
    record_clear(fill_chunk().header);
    write_spans(5);
    rig_drain();
    assert_counts(0);
    assert_pool_goes_on();
}

TEST(a_chunk_with_neither_link_nor_header_is_found_by_its_own_link)
{
    open_rig(LANES, 256);
    struct crossing crossing = fill_chunk();
    record_clear(crossing.link);
    record_clear(crossing.header);
    fill_chunk();
    audit(10);
    assert_counts(0);
    assert_pool_goes_on();
}

/* Hides a link and a header for ten audits, while another lane takes the next ticket. Returns by
 * how many tickets the grant has moved meanwhile. */
static uint32_t hold_back_a_crossing(uint64_t spans_after_it)
{
    open_rig(LANES, 256);
    struct crossing crossing = fill_chunk();
    struct gt_record late[] = {*crossing.link, *crossing.header};
    record_clear(crossing.link);
    record_clear(crossing.header);
    write_spans(spans_after_it);

    gt_lane sleeper = lane;
    lane = gt_lane_open(rig.device, true);
    fill_chunk();
    gt_u32 grant = (gt_u32)pool_control(&rig.pool)->grant;
    audit(10);
    uint32_t moved = ((gt_u32)pool_control(&rig.pool)->grant - grant) / GT_GRANT(1);

    *crossing.link = late[0];
    *crossing.header = late[1];
    lane = sleeper;
    rig_drain();
    assert_counts(0);
    rig.events.count = 0;
    assert_pool_goes_on();
    return moved;
}

TEST(a_writer_that_is_stopped_within_its_refill_keeps_its_ticket)
{
    assert_int_equal(hold_back_a_crossing(0), 0);
}

TEST(a_ticket_with_neither_link_nor_header_is_given_up_and_a_late_link_is_still_followed)
{
    assert_int_equal(hold_back_a_crossing(5), 2);
}

static void clear_control_records(enum gt_control_type note, uint32_t ticket)
{
    struct gt_record *end = pool_chunk(&rig.pool, pool_chunk_count(&rig.pool));
    for (struct gt_record *slot = pool_chunk(&rig.pool, 0); slot < end; slot++) {
        struct record record;
        record_load(slot, GT_FIRST_LAP, &record);
        if (record_is_control(&record, note) && record.second == ticket)
            record_clear(slot);
    }
}

/* Each round fills one chunk and ends the next with a gap, so each of the three chunks is used long
 * and short in turn. The host misses one short use altogether. */
TEST(a_chunk_that_the_host_missed_shows_nothing_of_the_use_before)
{
    open_rig(1, 64);
    assert_int_equal(pool_chunk_count(&rig.pool), 3);

    for (int round = 0; round < 20; round++) {
        uint32_t ticket = rig_directory()->next_ticket;
        write_spans(100);
        assert_int_equal(rig_directory()->next_ticket, ticket + 2);
        if (round == 10) {
            clear_control_records(GT_CONTROL_LINK, ticket);
            clear_control_records(GT_CONTROL_HEADER, ticket);
            clear_control_records(GT_CONTROL_LINK, ticket + 1);
        }
        audit(10);
    }
    assert_pool_goes_on();
}

static void write_through_audits(int audits)
{
    for (; audits > 0; audits--) {
        write_spans(20);
        audit(1);
    }
}

static void assert_losses_are_covered(void)
{
    uint64_t counted = rig_counter(COUNTER_DELIVERED) + rig_counter(COUNTER_DROPPED) +
                       rig_counter(COUNTER_INVALID);
    assert_in_range(written, counted,
                    counted + rig_counter(COUNTER_WIPED_CHUNKS) * rig.pool.chunk_records);
}

static void wipe_pool(void)
{
    memset(pool_chunk(&rig.pool, 0), 0,
           (size_t)pool_chunk_count(&rig.pool) * rig.pool.chunk_records * GT_RECORD_BYTES);
}

TEST(a_wipe_that_leaves_no_witness_is_counted_and_leaves_no_span_open)
{
    open_rig(LANES, 256);
    GT_BEGIN(lane, OUTER);
    rig_drain();
    write_spans(20);
    GT_END(lane, OUTER);
    written += 2;
    wipe_pool();

    audit(10);
    assert_int_equal(rig_counter(COUNTER_WIPED_CHUNKS), 1);
    assert_losses_are_covered();
    assert_null(gt_snapshot_open(rig_snapshot(), 0));
}

/* No link or header is left to show that any ticket was taken, and the writer gets no more. */
TEST(a_full_pool_that_is_wiped_goes_on)
{
    static const uint32_t sizes[] = {64, 256, 1 << 15};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        open_rig(LANES, sizes[i]);
        write_spans(2 * (uint64_t)LANES * sizes[i]);
        wipe_pool();

        write_through_audits(30);
        assert_true(rig_counter(COUNTER_INVALID) > 0);
        assert_losses_are_covered();
        assert_pool_goes_on();
        rig_close();
    }
}

TEST(a_corrupt_grant_is_ignored_and_is_mended)
{
    static const gt_u64 corrupt[] = {0, UINT64_MAX, 2000, GT_GRANT_PAUSED};
    for (size_t i = 0; i < COUNT_OF(corrupt); i++) {
        open_rig(LANES, 256);
        pool_control(&rig.pool)->grant = corrupt[i];
        write_spans(2000);
        rig_drain();
        assert_counts(0);
        assert_true(rig_counter(COUNTER_DROPPED) > 0);

        simulation.now_ns += POOL_PERIOD_NS;
        assert_pool_goes_on();
        rig_close();
    }
}

TEST(a_corrupt_count_is_ignored_and_the_next_mends_it)
{
    open_rig(LANES, 256);
    write_spans(2000);
    pool_mailbox(&rig.pool, 0)->counts[GT_COUNT_DROPPED] = 1000000;
    rig_drain();
    assert_int_equal(rig_counter(COUNTER_DROPPED), 0);

    simulation.now_ns += POOL_PERIOD_NS;
    write_spans(2000);
    rig_drain();
    assert_counts(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_corrupt_slot_is_counted_after_two_audits_with_a_witness,
                                  close_rig),
        cmocka_unit_test_teardown(a_slot_that_is_only_late_is_not_counted, close_rig),
        cmocka_unit_test_teardown(garbage_ahead_of_a_writer_costs_nothing_however_long_it_rests,
                                  close_rig),
        cmocka_unit_test_teardown(finishing_counts_the_last_record_of_a_closed_lane, close_rig),
        cmocka_unit_test_teardown(a_long_hole_is_counted_once_the_lane_has_its_next_chunk,
                                  close_rig),
        cmocka_unit_test_teardown(a_corrupt_end_gives_no_false_open_span_and_no_wrong_duration,
                                  close_rig),
        cmocka_unit_test_teardown(
            a_wide_sum_whose_first_record_is_corrupt_does_not_pass_for_a_narrow_one, close_rig),
        cmocka_unit_test_teardown(the_header_stands_in_for_a_corrupt_link, close_rig),
        cmocka_unit_test_teardown(a_link_to_its_own_chunk_does_not_send_the_host_round_for_ever,
                                  close_rig),
        cmocka_unit_test_teardown(a_corrupt_header_costs_nothing, close_rig),
        cmocka_unit_test_teardown(a_chunk_with_neither_link_nor_header_is_found_by_its_own_link,
                                  close_rig),
        cmocka_unit_test_teardown(a_writer_that_is_stopped_within_its_refill_keeps_its_ticket,
                                  close_rig),
        cmocka_unit_test_teardown(
            a_ticket_with_neither_link_nor_header_is_given_up_and_a_late_link_is_still_followed,
            close_rig),
        cmocka_unit_test_teardown(a_chunk_that_the_host_missed_shows_nothing_of_the_use_before,
                                  close_rig),
        cmocka_unit_test_teardown(a_wipe_that_leaves_no_witness_is_counted_and_leaves_no_span_open,
                                  close_rig),
        cmocka_unit_test_teardown(a_full_pool_that_is_wiped_goes_on, close_rig),
        cmocka_unit_test_teardown(a_corrupt_grant_is_ignored_and_is_mended, close_rig),
        cmocka_unit_test_teardown(a_corrupt_count_is_ignored_and_the_next_mends_it, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
