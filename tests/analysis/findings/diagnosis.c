/* How a diagnosis weighs one finding against another. */
#include "analysis/findings/diagnosis.h"

#include "analysis/findings/findings.h"
#include "support/job.h"

static const int64_t LONG_NS = 60 * NS_PER_S;

static void all_wait_for(uint32_t absent)
{
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        finish(call_of(ALL_RANKS, rank, "AllReduce", 0));
        if (rank != absent)
            leave_open(call_of(ALL_RANKS, rank, "AllReduce", 1), LONG_NS);
    }
}

static void add_stuck_lane(int64_t rank)
{
    struct gt_finding finding = {.id = "hang", .rank = rank, .lane = 3, .site = "wait_tile"};
    assert_non_null(snapshot_add(job.snapshot, &job.snapshot->findings, finding));
}

static void assert_only_lane_of(int64_t rank, size_t findings)
{
    struct diagnosis diagnosis;
    assert_ok(diagnosis_make(&diagnosis, job.snapshot));
    assert_int_equal(diagnosis.findings.count, findings);
    assert_int_equal(diagnosis.culprits.count, 1);

    const struct culprit *culprit = diagnosis.culprits.items;
    assert_int_equal(culprit->status->rank, rank);
    assert_int_equal(culprit->cause, BLAME_STUCK_LANE);
    assert_string_equal(culprit->stuck->site, "wait_tile");
    diagnosis_free(&diagnosis);
}

TEST(a_stuck_lane_explains_its_ranks_absence_and_those_that_wait_for_it_are_no_cause)
{
    all_wait_for(2);
    assert_int_equal(examine(), 1);
    add_stuck_lane(2);
    add_stuck_lane(6);
    assert_only_lane_of(2, 3);
}

TEST(a_stuck_lane_explains_an_operation_that_all_have_entered)
{
    all_wait_for(NONE);
    assert_int_equal(examine(), 1);
    add_stuck_lane(6);
    assert_only_lane_of(6, 2);
}

TEST(an_earlier_mismatch_does_not_hide_that_the_rank_is_absent)
{
    all_wait_for(2);
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        struct operation operation = call_of(ALL_RANKS, rank, "AllGather", 0);
        operation.count += rank == 2;
        finish(operation);
    }
    assert_int_equal(examine(), 2);
    assert_string_equal(gt_snapshot_finding(job.snapshot, 0)->id, "hang");
    assert_int_equal(gt_snapshot_finding(job.snapshot, 0)->rank, 2);
}

TEST(a_wait_that_has_only_just_begun_is_followed_from_a_long_one)
{
    all_wait_for(2);
    struct group pair = {1, 2, 5, 2};
    finish(call_of(pair, 0, "AllReduce", 0));
    finish(call_of(pair, 1, "AllReduce", 0));
    leave_open(call_of(pair, 0, "AllReduce", 1), 2 * NS_PER_S);

    /* Rank 7 waits for rank 2, so the short wait leads nowhere. */
    assert_only("hang", 2, "never entered");

    job.open[7].count = 0;
    assert_only("hang", 7, "never entered");
}

TEST(a_findings_rule_is_found_by_the_text_of_its_id)
{
    char id[] = "collective_mismatch";
    assert_true(finding_has(&(struct gt_finding){.id = id}, STOPS_JOB));
    assert_false(finding_has(&(struct gt_finding){.id = id}, IS_REMAINDER));
    assert_false(finding_has(&(struct gt_finding){.id = "no_such_rule"}, IS_REMAINDER));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_stuck_lane_explains_its_ranks_absence_and_those_that_wait_for_it_are_no_cause),
        JOB_TEST(a_stuck_lane_explains_an_operation_that_all_have_entered),
        JOB_TEST(an_earlier_mismatch_does_not_hide_that_the_rank_is_absent),
        JOB_TEST(a_wait_that_has_only_just_begun_is_followed_from_a_long_one),
        JOB_TEST(a_findings_rule_is_found_by_the_text_of_its_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
