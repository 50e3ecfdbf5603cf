/* A writer that the system stops within its refill, while another goes on and the host audits. */
#include "source/lane/record.h"
#include "support/rig.h"
#include "support/test.h"

enum { LANES = 2, LANE_RECORDS = 256, SPANS_IN_AN_AUDIT = 100, STOPPED_AUDITS = 300 };

static gt_lane stopped;
static gt_lane busy;
static uint64_t written;

static void write_spans(gt_lane *lane, uint64_t count)
{
    for (; count > 0; count--)
        rig_span(lane, 0, (int64_t)++written);
}

static void write_through_audits(gt_lane *lane, int audits)
{
    for (; audits > 0; audits--) {
        write_spans(lane, SPANS_IN_AN_AUDIT);
        simulation.now_ns += LANES_AUDIT_NS;
        rig_drain();
    }
}

/* The writer's last record passes its window, but its refill is left to the test. */
static void write_up_to_refill(void)
{
    rig_open((struct rig_options){.pool = {LANES, LANE_RECORDS, 0}});
    stopped = gt_lane_open(rig.device, true);
    busy = gt_lane_open(rig.device, true);
    written = 0;

    struct gt_stream *stream = &stopped.writer.stream;
    uint32_t limit = stream->limit;
    stream->limit += GT_RECORD_BYTES;
    while ((uint32_t)stream->cursor < limit)
        write_spans(&stopped, 1);
    stream->limit = limit;
}

static void take_chunk(void)
{
    gt_take_chunk(rig.device, rig_directory(), &stopped.writer.stream);
    gt_follow_stream(&stopped.writer);
}

static void assert_all_are_counted_and_the_pool_goes_on(void)
{
    write_through_audits(&stopped, 10);
    write_through_audits(&busy, 10);
    assert_int_equal(rig_counter(COUNTER_INVALID), 0);
    assert_int_equal(rig_counter(COUNTER_DELIVERED) + rig_counter(COUNTER_DROPPED), written);

    uint64_t dropped = rig_counter(COUNTER_DROPPED);
    write_through_audits(&stopped, 20);
    write_through_audits(&busy, 20);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), written - dropped);
}

/* It wakes while the host is behind, so any chunk that it took out of turn would be unread. */
TEST(a_writer_stopped_before_its_exchange_overwrites_nothing)
{
    write_up_to_refill();
    uint32_t ticket = rig_directory()->next_ticket++;
    write_through_audits(&busy, STOPPED_AUDITS);
    write_spans(&busy, (uint64_t)LANES * LANE_RECORDS);

    uint32_t next_ticket = gt_exchange32(&rig_directory()->next_ticket, ticket);
    take_chunk();
    rig_directory()->next_ticket = next_ticket;
    assert_all_are_counted_and_the_pool_goes_on();
}

TEST(a_writer_stopped_before_its_link_loses_nothing)
{
    write_up_to_refill();
    struct gt_record *link = rig_last_slot(&stopped) + 1;
    take_chunk();
    struct gt_record *header = rig_last_slot(&stopped);
    struct gt_record late[] = {*link, *header};
    record_clear(link);
    record_clear(header);
    write_through_audits(&busy, STOPPED_AUDITS);

    *link = late[0];
    *header = late[1];
    assert_all_are_counted_and_the_pool_goes_on();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_writer_stopped_before_its_exchange_overwrites_nothing,
                                  close_rig),
        cmocka_unit_test_teardown(a_writer_stopped_before_its_link_loses_nothing, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
