/* How often `diff` is right about end-to-end time, over many pairs of runs on a simulated clock.
 * TEST_DIFF_SEED and TEST_DIFF_PAIRS choose other pairs. */
#include <stdlib.h>

#include "analysis/diff/diff.h"
#include "base/random.h"
#include "support/test.h"

enum { CONSUMERS = 4, DEPTH = 8, TASKS = 1200, STEPS = 50 };
enum { LOAD, MMA, WAIT_SLOT, WAIT_TILE, STEP, SITES };

/* Each site is off by 1% for a whole run, and all drift together by 3%. A span jitters by 5%, and
 * one in a thousand takes ten times as long. */
struct machine {
    uint64_t random;
    double offsets[SITES];
    double drift;
};

struct program {
    double load; /* these three multiply the usual times */
    double mma;
    double step;
    double gap_ns; /* that the loader spends outside any span, for each task */
    bool has_steps;
    bool is_time_limited; /* so that the runs do different amounts of work */
};

static const struct program KERNEL = {1, 1, 1, 0, false, false};

static double normal(uint64_t *random)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += (double)random_below(random, 2001) / 1000 - 1;
    return sum;
}

static void begin_run(struct machine *machine)
{
    for (int site = 0; site < SITES; site++)
        machine->offsets[site] = 0.01 * normal(&machine->random);
    machine->drift = 0.03 * normal(&machine->random);
}

static void drift(struct machine *machine)
{
    machine->drift = 0.9 * machine->drift + sqrt(1 - 0.9 * 0.9) * 0.03 * normal(&machine->random);
}

static int64_t time_of(struct machine *machine, int site, double usual_ns)
{
    double ns = usual_ns * (1 + machine->offsets[site]) *
                (1 + machine->drift + 0.05 * normal(&machine->random));
    return (int64_t)(random_below(&machine->random, 1000) ? ns : 10 * ns);
}

/* Writes a span from the track's present time to `end_ns`, which becomes its present time. */
static void run_until(struct sink *sink, uint32_t track, uint32_t site, int64_t *now_ns,
                      int64_t end_ns)
{
    struct event event = {
        .time_ns = *now_ns, .duration_ns = MAX(end_ns - *now_ns, 0), .site = site};
    sink_events(sink, &(struct batch){.events = &event, .count = 1, .track = track});
    *now_ns += event.duration_ns;
}

/* A loader, which is the limit, feeds the consumers through a queue of slots. */
static void run_kernel(struct sink *sink, struct machine *machine, struct program program,
                       int tasks)
{
    int64_t loader_ns = 0;
    int64_t consumers_ns[CONSUMERS] = {0};
    int64_t freed_ns[DEPTH] = {0};
    for (int task = 0; task < tasks; task++) {
        drift(machine);
        run_until(sink, 0, WAIT_SLOT, &loader_ns, freed_ns[task % DEPTH]);
        run_until(sink, 0, LOAD, &loader_ns,
                  loader_ns + time_of(machine, LOAD, 1000 * program.load));
        loader_ns += time_of(machine, LOAD, program.gap_ns);

        uint32_t lane = 0;
        for (uint32_t other = 1; other < CONSUMERS; other++)
            lane = consumers_ns[other] < consumers_ns[lane] ? other : lane;
        int64_t *now_ns = &consumers_ns[lane];
        run_until(sink, 1 + lane, WAIT_TILE, now_ns, loader_ns);
        run_until(sink, 1 + lane, MMA, now_ns, *now_ns + time_of(machine, MMA, 3000 * program.mma));
        freed_ns[task % DEPTH] = *now_ns;
    }
}

/* A step is ten spans' worth of time, so it has their jitter and their rare stalls. */
static void run_steps(struct sink *sink, struct machine *machine, struct program program, int steps)
{
    int64_t now_ns = 0;
    for (int step = 0; step < steps; step++) {
        int64_t end_ns = now_ns;
        for (int part = 0; part < 10; part++) {
            drift(machine);
            end_ns += time_of(machine, STEP, 1e6 * program.step);
        }
        run_until(sink, 0, STEP, &now_ns, end_ns);
    }
}

static void play(struct diff_runs *runs, enum side side, struct machine *machine,
                 struct program program, int steps)
{
    static const struct site sites[SITES] = {
        {.name = "load", .group = "gemm"},
        {.name = "mma", .group = "gemm"},
        {.name = "wait_slot", .group = "gemm", .site_class = GT_SITE_WAIT},
        {.name = "wait_tile", .group = "gemm", .site_class = GT_SITE_WAIT},
        {.name = "step", .origin = ORIGIN_HOST}};

    struct catalog catalog = {0};
    catalog_add_process(&catalog);
    for (int site = 0; site < SITES; site++)
        catalog_add_site(&catalog, sites[site]);
    for (uint64_t lane = 0; lane <= CONSUMERS; lane++)
        catalog_add_track(&catalog, (struct track){.number = lane});

    begin_run(machine);
    diff_runs_begin(runs, side, &catalog);
    if (program.has_steps)
        run_steps(&runs->sink, machine, program, steps);
    else if (program.is_time_limited)
        run_kernel(&runs->sink, machine, program,
                   TASKS + (int)random_below(&machine->random, TASKS));
    else
        run_kernel(&runs->sink, machine, program, TASKS);
    diff_runs_end(runs);
    catalog_free(&catalog);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    uint64_t value;
    return getenv(name) && text_to_whole(getenv(name), &value) ? value : otherwise;
}

/* Percentages of the comparisons. */
struct rates {
    int regression;
    int no_regression;
};

static struct rates compare(const char *title, struct program after, int reruns, int steps)
{
    struct program before = KERNEL;
    before.has_steps = after.has_steps;
    before.is_time_limited = after.is_time_limited;

    struct machine machine = {.random = setting("TEST_DIFF_SEED", 2)};
    uint64_t pairs = setting("TEST_DIFF_PAIRS", 100);
    pairs = pairs ? pairs : 1;
    uint64_t outcomes[OUTCOMES] = {0};
    for (uint64_t pair = 0; pair < pairs; pair++) {
        struct diff_runs runs = {0};
        struct diff diff;
        for (int run = 0; run < reruns; run++) {
            play(&runs, BEFORE, &machine, before, steps);
            play(&runs, AFTER, &machine, after, steps);
        }
        assert_int_equal(diff_judge(&runs, (struct diff_options){0.05, 0.05, 0.01}, &diff), GT_OK);
        outcomes[diff.outcome]++;
        diff_free(&diff);
        diff_runs_free(&runs);
    }

    print_message("%s, %d on each side: %d regression, %d inconclusive, %d no regression\n", title,
                  reruns, (int)outcomes[OUTCOME_REGRESSION], (int)outcomes[OUTCOME_INCONCLUSIVE],
                  (int)outcomes[OUTCOME_NO_REGRESSION]);
    return (struct rates){(int)(100 * outcomes[OUTCOME_REGRESSION] / pairs),
                          (int)(100 * outcomes[OUTCOME_NO_REGRESSION] / pairs)};
}

static void assert_caught(const char *title, struct program after)
{
    struct rates rates = compare(title, after, 1, STEPS);
    assert_in_range(rates.regression, 95, 100);
    assert_in_range(rates.no_regression, 0, 2);
}

TEST(a_tenth_slower_is_caught_from_one_run_on_each_side)
{
    assert_caught("all stages", (struct program){1.1, 1.1, 1, 0, false, false});
    assert_caught("the limiting stage", (struct program){1.1, 1, 1, 0, false, false});
    assert_caught("time-limited", (struct program){1.1, 1.1, 1, 0, false, true});
    assert_caught("steps", (struct program){1, 1, 1.1, 0, true, false});
}

TEST(a_tenth_slower_is_caught_when_only_waits_grow)
{
    assert_caught("only waits", (struct program){1, 1, 1, 100, false, false});
}

/* In 6% of the pairs, one of the six steps has a stall that doubles it. */
TEST(three_steps_show_a_large_slowdown)
{
    struct rates rates = compare("three steps", (struct program){1, 1, 1.45, 0, true, false}, 1, 3);
    assert_in_range(rates.regression, 85, 100);
    assert_int_equal(rates.no_regression, 0);
}

TEST(reruns_raise_at_most_one_false_alarm_in_fifty)
{
    struct program time_limited = KERNEL;
    struct program steps = KERNEL;
    time_limited.is_time_limited = steps.has_steps = true;

    assert_in_range(compare("no change", KERNEL, 1, 0).regression, 0, 2);
    assert_in_range(compare("no change, time-limited", time_limited, 1, 0).regression, 0, 2);
    assert_in_range(compare("no change, steps", steps, 1, STEPS).regression, 0, 2);
    assert_in_range(compare("no change, three steps", steps, 1, 3).regression, 0, 2);
}

TEST(more_runs_settle_what_one_leaves_open)
{
    struct rates one = compare("no change", KERNEL, 1, 0);
    struct rates five = compare("no change", KERNEL, 5, 0);
    assert_true(five.no_regression > one.no_regression);
    assert_in_range(five.no_regression, 85, 100);
    assert_in_range(five.regression, 0, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenth_slower_is_caught_from_one_run_on_each_side),
        cmocka_unit_test(a_tenth_slower_is_caught_when_only_waits_grow),
        cmocka_unit_test(three_steps_show_a_large_slowdown),
        cmocka_unit_test(reruns_raise_at_most_one_false_alarm_in_fifty),
        cmocka_unit_test(more_runs_settle_what_one_leaves_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
