/* Telling a hang from slow or idle lanes, on a clock that the test moves. */
#include "monitor/watchdog.h"

#include "base/clock.h"
#include "support/rig.h"
#include "support/test.h"

enum { MMA, BARRIER, POLL, LANES = 3 };

static const int64_t TIMEOUT_NS = 8 * NS_PER_S;
static const char *const names[] = {"mma", "barrier", "poll"};
static const gt_site_class classes[] = {GT_SITE_WORK, GT_SITE_WAIT, GT_SITE_IDLE};

static struct watchdog watchdog;
static gt_lane lanes[LANES];
static struct vector operations;
static bool paused;

static void start_with(uint32_t site_count)
{
    rig_open((struct rig_options){
        .pool = {LANES, 4096, 0},
        .names = {.site_names = names, .site_classes = classes, .site_count = site_count}});
    watchdog_init(&watchdog, &rig.catalog, TIMEOUT_NS);
    rig.keeper.next = &watchdog.sink;
    paused = false;

    simulation.blocks = LANES;
    for (simulation.block = 0; simulation.block < LANES; simulation.block++) {
        lanes[simulation.block] = gt_lane_open_as(rig.device, true, "mega");
        rig_span(&lanes[simulation.block], MMA, 700);
    }
}

static void start(void)
{
    start_with(COUNT_OF(names));
}

static int stop(void **state)
{
    watchdog_free(&watchdog);
    vector_free(&operations);
    return close_rig(state);
}

static const struct gt_finding *look(void)
{
    struct vector spans = {0};
    rig_drain();
    rig.lanes->list_open(rig.lanes, &spans);
    rig.lanes->list_between_spans(rig.lanes, &spans);
    if (watchdog_check_is_due(&watchdog, simulation.now_ns))
        watchdog_check(&watchdog,
                       &(struct open_now){simulation.now_ns, &spans, 0, &operations, paused});
    else
        watchdog_mark_stuck(&watchdog, &spans, 0);

    sink_open_spans(&rig.statistics.sink, 0, &spans);
    notes_deliver(&rig.statistics.sink, 0);
    vector_free(&spans);
    gt_snapshot_free(rig.snapshot);
    assert_ok(snapshot_take_whole(&rig.statistics, NULL, NULL, &rig.snapshot));

    const struct gt_finding *first = gt_snapshot_summary(rig.snapshot)->bottleneck;
    return first && !strcmp(first->id, "hang") ? first : NULL;
}

/* Returns the hang that is reported at the end, if any. */
static const struct gt_finding *pass(int seconds, void (*each_second)(void))
{
    for (; seconds > 0; seconds--, simulation.now_ns += NS_PER_S) {
        if (each_second)
            each_second();
        look();
    }
    return look();
}

static size_t dumps(void)
{
    const struct notes *notes = vector_get(&rig.statistics.notes, struct notes, 0);
    return notes ? notes->kinds[NOTE_DUMP].count : 0;
}

static void assert_dump_has(const char *text)
{
    char *json = note_to_json(notes_latest(rig.statistics.notes.items, NOTE_DUMP));
    assert_non_null(strstr(json, text));
    free(json);
}

TEST(stuck_work_is_blamed_before_those_that_wait_and_only_while_it_lasts)
{
    start();
    GT_BEGIN(lanes[0], BARRIER);
    simulation.now_ns += 1000;
    GT_BEGIN_VALUE(lanes[1], MMA, 41);
    GT_BEGIN(lanes[2], POLL);
    assert_null(pass(7, NULL));

    const struct gt_finding *hang = pass(1, NULL);
    assert_non_null(hang);
    assert_string_equal(hang->severity, "critical");
    assert_string_equal(hang->evidence, "mega lane 1 has made no progress in mma (value 41) for "
                                        "8.00 s. 1 lane is waiting, the first in barrier.");
    assert_int_equal(hang->lane, 1);
    assert_int_equal(pass(100, NULL)->cost_ns, 108 * NS_PER_S);
    assert_int_equal(dumps(), 1);
    assert_dump_has("\"duration_ns\": 700");

    GT_END(lanes[1], MMA);
    GT_END(lanes[0], BARRIER);
    GT_BEGIN(lanes[1], MMA);
    assert_null(look());
    assert_non_null(pass(10, NULL));
    assert_int_equal(dumps(), 2);
}

TEST(lanes_that_all_wait_are_a_hang_of_the_first_to_stop)
{
    start();
    for (int lane = LANES - 1; lane >= 0; lane--, simulation.now_ns += 1000)
        GT_BEGIN(lanes[lane], BARRIER);
    assert_int_equal(pass(10, NULL)->lane, LANES - 1);
}

static void poll_once(void)
{
    rig_span(&lanes[0], POLL, 50);
}

static void work_once(void)
{
    rig_span(&lanes[1], MMA, 50);
}

TEST(a_kernel_that_idles_for_work_is_no_hang_however_its_other_lanes_wait)
{
    start();
    GT_BEGIN(lanes[1], BARRIER);
    GT_BEGIN(lanes[2], BARRIER);
    assert_null(pass(100, poll_once));

    GT_BEGIN(lanes[0], MMA);
    GT_BEGIN(lanes[0], POLL);
    GT_BEGIN(lanes[0], BARRIER);
    assert_null(pass(100, NULL));
    assert_int_equal(dumps(), 0);
}

TEST(a_lane_that_stops_between_spans_is_blamed_before_a_wait_and_a_closed_lane_is_not)
{
    start_with(POLL);
    GT_BEGIN(lanes[0], BARRIER);
    GT_CLOSE(lanes[2]);
    simulation.now_ns += 1000;
    work_once();
    assert_null(pass(7, NULL));
    assert_int_equal(rig.snapshot->open.count, 1);

    assert_string_equal(pass(1, NULL)->evidence,
                        "mega lane 1 has made no progress in what follows mma for 8.00 s. 1 lane "
                        "is waiting, the first in barrier.");
    assert_dump_has("what follows mma");

    GT_END(lanes[0], BARRIER);
    GT_CLOSE(lanes[0]);
    assert_null(pass(100, work_once));
    assert_int_equal(rig.snapshot->open.count, 0);
}

TEST(silence_is_no_hang_where_it_may_be_an_idle_span_that_has_yet_to_be_written)
{
    start();
    poll_once();
    assert_null(pass(100, NULL));

    GT_BEGIN(lanes[0], POLL);
    assert_null(pass(100, NULL));
    GT_END(lanes[0], POLL);
    assert_non_null(pass(12, NULL));
}

TEST(a_long_span_with_progress_inside_is_no_hang)
{
    start();
    GT_BEGIN(lanes[1], MMA);
    assert_null(pass(100, work_once));
    assert_int_equal(pass(10, NULL)->cost_ns, 11 * NS_PER_S);
}

static void cycle_the_pool(void)
{
    uint32_t first = rig_directory()->next_ticket;
    for (int i = 0; rig_directory()->next_ticket - first < 10 * pool_chunk_count(&rig.pool); i++) {
        assert_true(i < 1000000);
        rig_span(&lanes[i % 2 ? 2 : 0], MMA, 50);
        if (i % 256 == 0)
            rig.lanes->drain(rig.lanes, false);
    }
    rig.events.count = 0;
}

TEST(a_writer_that_hangs_in_its_chunk_is_named_holds_up_nobody_and_goes_on_when_it_wakes)
{
    start();
    int64_t begun_ns = simulation.now_ns;
    GT_BEGIN_VALUE(lanes[1], MMA, 41);
    const struct gt_finding *hang = pass(10, cycle_the_pool);
    assert_non_null(hang);
    assert_int_equal(hang->lane, 1);
    assert_contains(hang->evidence, "mega lane 1 has made no progress in mma (value 41)");
    assert_true(rig_counter(COUNTER_REFILLS) >= 100 * (uint64_t)pool_chunk_count(&rig.pool));

    rig.events.count = 0;
    int64_t hung_ns = simulation.now_ns - begun_ns;
    GT_END(lanes[1], MMA);
    for (int i = 0; i < 2000; i++)
        work_once();
    assert_null(look());
    assert_int_equal(rig.events.count, 2001);
    assert_int_equal(rig_event(0)->duration_ns, hung_ns);
    assert_int_equal(rig_counter(COUNTER_DROPPED) + rig_counter(COUNTER_INVALID), 0);
}

TEST(a_pause_or_a_suspended_process_is_no_hang)
{
    start();
    GT_BEGIN(lanes[0], MMA);
    look();
    simulation.now_ns += 100 * TIMEOUT_NS;
    assert_null(look());

    paused = true;
    assert_null(pass(100, NULL));
    assert_int_equal(dumps(), 0);
}

TEST(a_collective_that_outlasts_the_timeout_is_dumped_once)
{
    start();
    struct operation *open = vector_push(&operations, struct operation);
    *open = (struct operation){
        .site = catalog_add_site(&rig.catalog, (struct site){.name = "AllReduce"}),
        .member = catalog_add_member(&rig.catalog, (struct member){.key.communicator = 0xabc}),
        .sequence = 8,
        .start_ns = simulation.now_ns,
        .duration_ns = TIMEOUT_NS - 1};
    pass(4, NULL);
    assert_int_equal(dumps(), 0);

    open->duration_ns++;
    pass(100, NULL);
    assert_int_equal(dumps(), 1);
    assert_dump_has("\"communicator\": \"0xabc\", \"sequence\": 7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(
            stuck_work_is_blamed_before_those_that_wait_and_only_while_it_lasts, stop),
        cmocka_unit_test_teardown(lanes_that_all_wait_are_a_hang_of_the_first_to_stop, stop),
        cmocka_unit_test_teardown(
            a_kernel_that_idles_for_work_is_no_hang_however_its_other_lanes_wait, stop),
        cmocka_unit_test_teardown(
            a_lane_that_stops_between_spans_is_blamed_before_a_wait_and_a_closed_lane_is_not, stop),
        cmocka_unit_test_teardown(
            silence_is_no_hang_where_it_may_be_an_idle_span_that_has_yet_to_be_written, stop),
        cmocka_unit_test_teardown(a_long_span_with_progress_inside_is_no_hang, stop),
        cmocka_unit_test_teardown(
            a_writer_that_hangs_in_its_chunk_is_named_holds_up_nobody_and_goes_on_when_it_wakes,
            stop),
        cmocka_unit_test_teardown(a_pause_or_a_suspended_process_is_no_hang, stop),
        cmocka_unit_test_teardown(a_collective_that_outlasts_the_timeout_is_dumped_once, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
