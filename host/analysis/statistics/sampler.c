/* Chooses the events for the timeline: at an exact rate, within a budget, and around outliers. */
#include "analysis/statistics/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/histogram.h"
#include "base/random.h"

#define BILLION UINT64_C(1000000000)

static const int64_t WINDOW_NS = 50 * NS_PER_MS;
/* A burst may spend this many seconds of the budget at once. */
static const double BURST_S = 0.25;

/* An outlier is OUTLIER_FACTOR times its site's 90th percentile, so that at most a tenth are. */
enum { OUTLIER_FACTOR = 3, OUTLIER_MIN_SEEN = 16, OUTLIER_REFRESH = 1024 };

struct site_sampler {
    uint64_t due_ppb; /* the fraction of an event that is due, in billionths */
    bool ahead;       /* that event has been kept already */

    uint64_t seen;
    int64_t p90_ns;
    struct histogram *durations;
};

static uint64_t to_ppb(double rate)
{
    return (uint64_t)llround(rate * (double)BILLION);
}

static double max_credit(const struct sampler *sampler)
{
    return fmax((double)sampler->options.budget * BURST_S, 1);
}

void sampler_init(struct sampler *sampler, struct sampler_options options, int64_t now_ns)
{
    *sampler = (struct sampler){
        .options = options,
        .random = options.seed,
        .rate_ppb = to_ppb(options.rate),
        .window_start_ns = now_ns,
        .last_tick_ns = now_ns,
    };
    sampler->credit = max_credit(sampler);
}

void sampler_free(struct sampler *sampler)
{
    vector_each (&sampler->sites, struct site_sampler, site) {
        if (site->durations)
            histogram_free(site->durations);
        free(site->durations);
    }
    vector_free(&sampler->sites);
}

void sampler_set_rate(struct sampler *sampler, double rate)
{
    sampler->options.rate = rate;
    sampler->rate_ppb = to_ppb(rate);
}

void sampler_tick(struct sampler *sampler, int64_t now_ns)
{
    double per_ns = (double)sampler->options.budget / NS_PER_S;
    if (per_ns == 0)
        return;

    sampler->credit += per_ns * (double)(now_ns - sampler->last_tick_ns);
    sampler->credit = fmin(sampler->credit, max_credit(sampler));
    sampler->last_tick_ns = now_ns;

    int64_t window_ns = now_ns - sampler->window_start_ns;
    if (window_ns < WINDOW_NS)
        return;

    /* Steering the credit towards half keeps it from running dry, which would favour whichever
     * events come first after a tick. */
    double gain = 0.5 + sampler->credit / max_credit(sampler);
    double rate = gain * per_ns * (double)window_ns / fmax((double)sampler->window_seen, 1);
    sampler->rate_ppb = to_ppb(fmin(rate, sampler->options.rate));
    sampler->window_start_ns = now_ns;
    sampler->window_seen = 0;
}

bool sampler_keeps_all(const struct sampler *sampler)
{
    return sampler->rate_ppb == BILLION && !sampler->options.budget;
}

/* Chromy's sequential method: each event is kept with exactly the chance asked for, whatever the
 * workload's period, and the number kept is never a whole event from the number due. */
static bool draw(struct sampler *sampler, struct site_sampler *site)
{
    uint64_t before = site->due_ppb;
    site->due_ppb += sampler->rate_ppb;

    if (site->due_ppb < BILLION) {
        bool kept =
            !site->ahead && random_below(&sampler->random, BILLION - before) < sampler->rate_ppb;
        site->ahead |= kept;
        return kept;
    }

    site->due_ppb -= BILLION;
    if (!site->ahead)
        return true;
    site->ahead = random_below(&sampler->random, before) < site->due_ppb;
    return site->ahead;
}

/* An accumulated span is judged by its mean turn, since more turns do not make a loop slower. */
static bool is_outlier(struct site_sampler *site, const struct event *event)
{
    if (!site->durations && !(site->durations = calloc(1, sizeof *site->durations)))
        return false;

    int64_t duration_ns = event_turn_ns(event);
    bool outlier = site->seen >= OUTLIER_MIN_SEEN && duration_ns / OUTLIER_FACTOR > site->p90_ns;

    histogram_add(site->durations, histogram_bucket(duration_ns), 1);
    uint64_t seen = ++site->seen;
    if ((seen & (seen - 1)) == 0 || seen % OUTLIER_REFRESH == 0)
        site->p90_ns = histogram_nth_smallest(site->durations, seen - seen / 10);
    return outlier || (event->flags & EVENT_FAILED);
}

bool sampler_keeps(struct sampler *sampler, const struct event *event)
{
    struct site_sampler *site = vector_get(&sampler->sites, struct site_sampler, event->site);
    if (!site && !(site = vector_reach(&sampler->sites, struct site_sampler, event->site)))
        return false;

    /* A log's text is in no statistic, so leaving it out would lose it. */
    if (event->kind == EVENT_LOG)
        return true;
    if (sampler->options.keep_outliers && event_has_duration(event->kind) &&
        is_outlier(site, event))
        return true;

    sampler->window_seen++;
    if (!draw(sampler, site))
        return false;
    if (!sampler->options.budget)
        return true;
    if (sampler->credit < 1)
        return false;
    sampler->credit--;
    return true;
}
