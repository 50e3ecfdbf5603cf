/* How often `diff` is right, over many made-up pairs of runs. */
#include "analysis/diff/diff.h"

#include <math.h>

#include "base/random.h"
#include "support/test.h"

enum { PAIRS = 100, SITES = 10, STEPS = 600 };

struct workload {
    double offset;   /* a site's offset for a whole run, as a standard deviation */
    double drift;    /* of all sites, over some ten steps */
    double slowdown; /* of the later run's first `slowed` sites */
    int slowed;
    int digests; /* for each site, in place of the spans; 0 for none */
};

static double normal(uint64_t *random)
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += (double)random_below(random, 2001) / 1000 - 1;
    return sum;
}

/* As a sampler does, it passes on the outliers themselves. */
static void pass(struct sink *sink, const struct event *event, struct summary *summary, bool kept)
{
    if (kept) {
        sink_events(sink, &(struct batch){.events = event, .count = 1});
        return;
    }

    if (summary->moments.count == 0)
        summary->moments = NO_MOMENTS;
    moments_add_duration(&summary->moments, event->duration_ns);
    moments_add_rest(&summary->moments, event);
    histogram_add(&summary->histogram, histogram_bucket(event->duration_ns), 1);
}

static void play(struct diff_runs *runs, enum side side, struct workload workload, uint64_t *random)
{
    struct catalog catalog = {0};
    catalog_add_track(&catalog, (struct track){.process = catalog_add_process(&catalog)});
    diff_runs_begin(runs, side, &catalog);

    double levels_ns[SITES];
    for (int site = 0; site < SITES; site++) {
        catalog_add_site(&catalog, (struct site){.name = text_of_count((uint64_t)site).text});
        levels_ns[site] = 1000 * (5 + site) * (1 + workload.offset * normal(random));
        levels_ns[site] *= side == AFTER && site < workload.slowed ? 1 + workload.slowdown : 1;
    }

    struct summary summaries[SITES] = {0};
    int64_t now_ns = 0;
    double drift = workload.drift * normal(random);
    for (int step = 1; step <= STEPS; step++) {
        drift = 0.9 * drift + sqrt(1 - 0.9 * 0.9) * workload.drift * normal(random);
        for (uint32_t site = 0; site < SITES; site++) {
            bool outlier = random_below(random, 1000) == 0;
            double ns = levels_ns[site] * (1 + drift + 0.05 * normal(random)) * (outlier ? 20 : 1);
            struct event event = {.time_ns = now_ns, .duration_ns = (int64_t)ns, .site = site};
            now_ns += event.duration_ns;
            pass(&runs->sink, &event, &summaries[site], outlier || !workload.digests);

            if (workload.digests && step % (STEPS / workload.digests) == 0) {
                sink_digest(&runs->sink,
                            &(struct digest){.key.site = site, .summary = &summaries[site]});
                summary_clear(&summaries[site]);
            }
        }
    }
    diff_runs_end(runs);
    catalog_free(&catalog);
}

static int pairs_flagged(struct workload workload)
{
    int flagged = 0;
    uint64_t random = 1;
    for (int pair = 0; pair < PAIRS; pair++) {
        struct diff_runs runs = {0};
        struct diff diff;
        play(&runs, BEFORE, workload, &random);
        play(&runs, AFTER, workload, &random);
        assert_int_equal(diff_judge(&runs, (struct diff_options){0.05, 0.05, 0.01}, &diff), GT_OK);
        flagged += diff.regressions > 0;
        diff_free(&diff);
        diff_runs_free(&runs);
    }

    print_message("%d of %d pairs flagged\n", flagged, PAIRS);
    return flagged;
}

TEST(equal_runs_are_quiet_though_they_drift)
{
    assert_in_range(pairs_flagged((struct workload){.offset = 0.01, .drift = 0.03}), 0, 1);
    assert_in_range(pairs_flagged((struct workload){.offset = 0.01, .drift = 0.15}), 0, 2);
}

TEST(rows_that_differ_from_run_to_run_widen_the_noise)
{
    assert_in_range(pairs_flagged((struct workload){.offset = 0.04}), 0, 10);
}

TEST(a_tenth_slower_is_flagged_in_one_site_or_in_all)
{
    assert_in_range(pairs_flagged((struct workload){0.003, 0.01, 0.1, 1, 0}), 99, PAIRS);
    assert_in_range(pairs_flagged((struct workload){0.01, 0.03, 0.1, 1, 0}), 85, PAIRS);
    assert_in_range(pairs_flagged((struct workload){0.01, 0.03, 0.1, SITES, 0}), 99, PAIRS);
}

TEST(digests_serve_as_well_as_spans)
{
    assert_in_range(pairs_flagged((struct workload){0.01, 0.03, 0, 0, 20}), 0, 1);
    assert_in_range(pairs_flagged((struct workload){0.01, 0.03, 0.1, 1, 20}), 85, PAIRS);
    assert_in_range(pairs_flagged((struct workload){0.01, 0.03, 0, 0, 1}), 0, 1);
    assert_in_range(pairs_flagged((struct workload){0.01, 0.03, 0.1, SITES, 1}), 95, PAIRS);
}

TEST(margins_follow_students_table)
{
    assert_float_equal(shift_margin((struct shift){.error = 1, .freedom = 1}, 0, 0.025), 12.706,
                       0.001);
    assert_float_equal(shift_margin((struct shift){.error = 1, .freedom = 4}, 0, 0.005), 4.604,
                       0.001);
    assert_float_equal(shift_margin((struct shift){.error = 2, .freedom = 15}, 0, 0.0005),
                       2 * 4.073, 0.002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_runs_are_quiet_though_they_drift),
        cmocka_unit_test(rows_that_differ_from_run_to_run_widen_the_noise),
        cmocka_unit_test(a_tenth_slower_is_flagged_in_one_site_or_in_all),
        cmocka_unit_test(digests_serve_as_well_as_spans),
        cmocka_unit_test(margins_follow_students_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
