/* The rule for whether the writer of a trace is alive. */
#include "event/liveness.h"

#include "support/test.h"

TEST(the_end_decides_first_then_a_free_lock_then_growth)
{
    for (enum trace_lock lock = TRACE_LOCK_UNKNOWN; lock <= TRACE_LOCK_FREE; lock++) {
        assert_int_equal(liveness_judge(true, true, lock), TRACER_FINISHED);
        assert_int_equal(liveness_judge(true, false, lock), TRACER_FINISHED);
    }
    assert_int_equal(liveness_judge(false, true, TRACE_LOCK_FREE), TRACER_GONE);
    assert_int_equal(liveness_judge(false, true, TRACE_LOCK_HELD), TRACER_WRITING);
    assert_int_equal(liveness_judge(false, true, TRACE_LOCK_UNKNOWN), TRACER_WRITING);
    assert_int_equal(liveness_judge(false, false, TRACE_LOCK_HELD), TRACER_STOPPED);
    assert_int_equal(liveness_judge(false, false, TRACE_LOCK_UNKNOWN), TRACER_GONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_end_decides_first_then_a_free_lock_then_growth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
