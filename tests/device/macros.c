/* The macros' promises in C. Built twice: as it is, and with GPUTAP_DISABLE. */
#include "every_macro.h"
#include "support/live.h"

#ifdef GPUTAP_DISABLE
enum { TRACING = 0 };
#else
enum { TRACING = 1 };
#endif

TEST(arguments_are_evaluated_once_by_writers_and_others)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = 1), &tap));

    assert_int_equal(use_every_macro(gt_tap_device(tap), false), EVERY_MACRO_ARGUMENTS);
    assert_int_equal(gt_snapshot_loss(look())->delivered, 0);
    assert_int_equal(use_every_macro(gt_tap_device(tap), true), EVERY_MACRO_ARGUMENTS);
    assert_int_equal(gt_snapshot_loss(look())->delivered, TRACING * EVERY_MACRO_RECORDS);
    assert_int_equal(count_of(latest_snapshot, "site 5"), TRACING * 2);

    int evaluated = 0;
    gt_span span = GT_HOST_BEGIN(COUNTED("step"));
    gt_span_set_int(COUNTED(span), COUNTED("key"), COUNTED(1));
    gt_span_end(COUNTED(span));
    assert_int_equal(evaluated, 5);
    assert_int_equal(count_of(look(), "step"), TRACING);

    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());
}

TEST(the_monitors_macros_evaluate_once_and_run_their_block_once)
{
    int evaluated = 0;
    assert_ok(gt_init(NULL));
    GT_OP (op, COUNTED("step")) {
        gt_op_progress(COUNTED(op), COUNTED(0.5));
        GT_LOG_INFO(COUNTED("test"), "%d", COUNTED(1));
    }
    assert_int_equal(evaluated, 5);
    assert_int_equal(count_of(look(), "step"), TRACING);

    gt_rows *entries;
    assert_ok(gt_log_read(NULL, &entries));
    assert_int_equal(gt_rows_count(entries), TRACING);
    gt_rows_free(entries);
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_are_evaluated_once_by_writers_and_others),
        cmocka_unit_test(the_monitors_macros_evaluate_once_and_run_their_block_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
