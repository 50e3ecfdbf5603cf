/* The generated traces are ones that lanes could write, and the marking fails wrong answers. */
#include "analysis/join/messages.h"
#include "support/pipelines/generate.h"
#include "support/pipelines/score.h"
#include "support/pipelines/trace.h"
#include "support/test.h"

enum { SEEDS = LOAD_DIVISOR > 1 ? 12 : 100, MOST_LANES = 64 };

struct inspector {
    struct sink sink;
    uint64_t turns;
    uint64_t sums;
    uint64_t messages; /* sends less deliveries */
    uint64_t unmatched;
    int64_t work_ns;
    int64_t first_ns;
    int64_t last_ns;
    struct inspected_lane {
        int64_t end_ns;    /* of its latest span, or the time of its claim */
        int64_t inside_ns; /* in spans since its latest outer span */
    } lanes[MOST_LANES];
    struct catalog catalog;
};

static void inspect_span(struct inspector *inspector, struct inspected_lane *lane,
                         const struct event *span)
{
    int64_t end_ns = span->time_ns + span->duration_ns;
    assert_true(lane->end_ns > 0);
    inspector->last_ns = MAX(inspector->last_ns, end_ns);

    if (span->nested_ns) {
        assert_int_equal(span->nested_ns, lane->inside_ns);
        assert_true(span->nested_ns <= span->duration_ns && end_ns >= lane->end_ns);
        lane->inside_ns = 0;
    } else {
        assert_true(span->time_ns >= lane->end_ns || event_is_accumulated(span));
        lane->inside_ns += span->duration_ns;
        inspector->turns += event_turns(span);
        inspector->sums += event_is_accumulated(span);
        if (catalog_site(&inspector->catalog, span->site)->site_class == GT_SITE_WORK)
            inspector->work_ns += span->duration_ns;
    }
    lane->end_ns = MAX(lane->end_ns, end_ns);
}

static void inspect_events(struct sink *sink, const struct batch *batch)
{
    struct inspector *inspector = CONTAINER_OF(sink, struct inspector, sink);
    assert_in_range(batch->track, 0, MOST_LANES - 1);
    struct inspected_lane *lane = &inspector->lanes[batch->track];

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        assert_int_equal(catalog_site(&inspector->catalog, event->site)->kind, event->kind);
        inspector->messages += event->kind == EVENT_SEND;
        inspector->messages -= event->kind == EVENT_DELIVERY;
        if (event->kind == EVENT_SPAN)
            inspect_span(inspector, lane, event);
        if (event->kind == EVENT_CLAIM) {
            assert_int_equal(lane->end_ns, 0);
            lane->end_ns = event->time_ns;
            inspector->first_ns = MIN(inspector->first_ns, event->time_ns);
        }
    }
}

static void inspect_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    if (counter == COUNTER_UNMATCHED_MESSAGES)
        CONTAINER_OF(sink, struct inspector, sink)->unmatched += amount;
}

static struct inspector inspect(uint64_t seed, struct generate_options options)
{
    static struct messages messages;
    static struct inspector inspector;
    inspector = (struct inspector){.sink = {.events = inspect_events, .count = inspect_count},
                                   .first_ns = INT64_MAX};
    messages_init(&messages, &inspector.catalog, &inspector.sink);

    struct workload workload = generate_workload(seed, options);
    int64_t wall_ns = workload_emit(&workload, NO_CHANGE, &inspector.catalog, &messages.sink);
    assert_int_equal(wall_ns, inspector.last_ns - inspector.first_ns);
    assert_int_equal(wall_ns, simulate(&workload, NO_CHANGE, NULL));
    assert_int_equal(inspector.messages, 0);
    assert_int_equal(inspector.unmatched, 0);

    workload_free(&workload);
    messages_free(&messages);
    catalog_free(&inspector.catalog);
    return inspector;
}

TEST(spans_nest_in_order_and_every_message_arrives)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        assert_in_range(inspect(seed, (struct generate_options){0}).turns, 1500, 20000);
}

TEST(accumulated_spans_hold_the_same_turns_and_work)
{
    for (uint64_t seed = 1; seed <= SEEDS / 2; seed++) {
        struct inspector single = inspect(seed, (struct generate_options){0});
        struct inspector summed = inspect(seed, (struct generate_options){.accumulated = true});
        assert_int_equal(single.sums, 0);
        assert_in_range(summed.sums, 1, summed.turns / 2);
        assert_int_equal(summed.turns, single.turns);
        assert_near((double)summed.work_ns / (double)single.work_ns, 1, 0.05);
    }
}

TEST(stages_queues_and_bandwidth_each_limit_some_seeds)
{
    unsigned wins[GT_CHANGE_BANDWIDTH + 1] = {0};
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct workload workload = generate_workload(seed, (struct generate_options){.scale = 0.1});
        int64_t least_ns = INT64_MAX;
        gt_change best = GT_CHANGE_SPEED;
        for (uint32_t site = 0; site < workload.sites.count; site++) {
            enum sim_site_kind kind = workload_site(&workload, site)->kind;
            if (kind != SIM_STAGE && kind != SIM_WAIT_SLOT && kind != SIM_WAIT_COPY)
                continue;

            gt_change change = kind == SIM_STAGE       ? GT_CHANGE_SPEED
                               : kind == SIM_WAIT_SLOT ? GT_CHANGE_DEPTH
                                                       : GT_CHANGE_BANDWIDTH;
            int64_t ns = simulate(&workload, (struct sim_change){site, change, 2}, NULL);
            assert_true(ns > 0);
            best = ns < least_ns ? change : best;
            least_ns = MIN(least_ns, ns);
        }
        wins[best]++;
        workload_free(&workload);
    }

    assert_in_range(wins[GT_CHANGE_SPEED], 100, 200);
    assert_in_range(wins[GT_CHANGE_DEPTH], 20, 200);
    assert_in_range(wins[GT_CHANGE_BANDWIDTH], 5, 200);
}

static struct score mark(enum known_case which, const struct gt_what_if *rows, size_t count,
                         const char *id, const char *site)
{
    struct workload workload = known_case(which);
    struct score score =
        score_rows(&workload, rows, count, &(struct gt_finding){.id = id, .site = site}, NULL);
    workload_free(&workload);
    return score;
}

TEST(only_the_true_limit_is_the_right_verdict)
{
    struct gt_what_if row = {.site = "load", .factor = 2, .advised = true};
    assert_true(mark(CASE_SLOW_LOADER, &row, 1, "computation", "load").verdict_right);
    assert_false(mark(CASE_SLOW_LOADER, &row, 1, "computation", "mma").verdict_right);
    assert_false(mark(CASE_SLOW_MMA, &row, 1, "computation", "load").verdict_right);
    assert_false(mark(CASE_SLOW_LOADER, NULL, 0, "computation", "load").verdict_right);

    row.factor = 4;
    assert_false(mark(CASE_SLOW_LOADER, &row, 1, "computation", "load").verdict_right);
}

TEST(bursts_need_more_than_a_doubled_queue)
{
    struct gt_what_if row = {
        .site = "wait_slot", .change = GT_CHANGE_DEPTH, .factor = 8, .advised = true};
    struct score score = mark(CASE_BURSTS, &row, 1, "queue_depth", "wait_slot");
    assert_true(score.verdict_right);
    assert_false(score.strict_right);
    assert_false(mark(CASE_BURSTS, &row, 1, "synchronization", "wait_slot").verdict_right);
}

/* The run takes 606 ms. Halving load saves 153 ms, and halving mma saves nothing. */
TEST(a_wrong_or_missing_estimate_is_a_miss)
{
    struct gt_what_if rows[] = {{.site = "load", .factor = 2, .gain_ns = 200000000},
                                {.site = "mma", .factor = 2}};
    assert_true(mark(CASE_SLOW_LOADER, rows, 2, "computation", "load").estimates_right);
    assert_false(mark(CASE_SLOW_LOADER, rows + 1, 1, "computation", "load").estimates_right);

    rows[1].gain_ns = 70000000;
    assert_false(mark(CASE_SLOW_LOADER, rows, 2, "computation", "load").estimates_right);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_nest_in_order_and_every_message_arrives),
        cmocka_unit_test(accumulated_spans_hold_the_same_turns_and_work),
        cmocka_unit_test(stages_queues_and_bandwidth_each_limit_some_seeds),
        cmocka_unit_test(only_the_true_limit_is_the_right_verdict),
        cmocka_unit_test(bursts_need_more_than_a_doubled_queue),
        cmocka_unit_test(a_wrong_or_missing_estimate_is_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
