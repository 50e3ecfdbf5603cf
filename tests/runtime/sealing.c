/* Ending the trace of a process that may be about to vanish. */
#include "gtap/peek.h"
#include "runtime/seal.h"
#include "support/live.h"

#define PATH "sealing.gtap"

static bool has_ended(void)
{
    struct gtap_author author;
    bool ended;
    assert_ok(gtap_peek(PATH, &author, &ended));
    return ended;
}

/* An attempt that the machine delayed for longer than this proves nothing. */
TEST(the_end_stays_last_past_a_checkpoint_and_tracing_then_goes_on)
{
    remove(PATH);
    assert_ok(gt_init(CONFIG(.trace = PATH, .monitor = GT_OFF)));

    bool was_in_time = false;
    for (int tries = 0; !was_in_time && tries < 100; tries++) {
        int64_t began_ns = clock_now_ns();
        seal_trace(ENDING_POSSIBLE, 0);
        gt_span_end(GT_HOST_BEGIN("too late"));
        clock_sleep_ns(RECORDER_CHECKPOINT_NS + 2 * POLLER_TICK_NS);
        bool ended = has_ended();
        was_in_time = clock_now_ns() - began_ns < 2 * RECORDER_CHECKPOINT_NS;
        assert_true(ended || !was_in_time);
    }
    assert_true(was_in_time);

    gt_span_end(GT_HOST_BEGIN("later"));
    assert_ok(gt_flush());
    assert_false(has_ended());
    assert_ok(gt_shutdown());
    remove(PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_end_stays_last_past_a_checkpoint_and_tracing_then_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
