/* Detects slowdowns, by weighing each sample against a learned usual value (the baseline). */
#include "monitor/regions/baseline.h"

#include <math.h>

#include "base/macros.h"

enum {
    WARM_UP_SAMPLES = 3, /* ignored, since they load, compile and fill caches */
    CALM_TO_RECOVER = 20,
    VARIANCE_SAMPLES = 1000
};

static const double ENOUGH_CONFIDENCE = 0.3;

/* Evidence is a log-likelihood ratio, so noise alone reaches this about once in e^22 samples. */
static const double ENOUGH_EVIDENCE = 22;
static const double MAX_FROM_A_SAMPLE = 2;

static const double MIN_NOISE = 0.01;

/* Spikes, such as a pause of the process, are capped so that they do not inflate the noise. */
static const double SPIKE = 1.5;
static const double SPIKE_DEVIATIONS = 4;

double baseline_confidence(const struct baseline *baseline,
                           const struct gt_monitor_options *options)
{
    return MIN((double)baseline->samples / options->confident_after, 1);
}

double baseline_expected(const struct baseline *baseline)
{
    return exp(baseline->usual.reference);
}

static double recent_median(const struct baseline *baseline)
{
    double sorted[BASELINE_RECENT] = {0};
    size_t count = MIN(baseline->samples, BASELINE_RECENT);
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > baseline->recent[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = baseline->recent[i];
    }
    return sorted[count / 2];
}

double baseline_actual(const struct baseline *baseline)
{
    return exp(recent_median(baseline));
}

/* A later block of samples replaces the reference only if it is quicker by more than chance. */
static void learn_reference(struct estimate *usual, double logarithm, uint32_t block_samples)
{
    usual->block_sum += logarithm;
    double mean = usual->block_sum / ++usual->block_count;
    double error = sqrt(usual->variance / usual->block_count);
    bool whole = usual->block_count >= block_samples;

    if (!usual->has_whole_block || (whole && mean < usual->reference - MAX(6 * error, 0.1)))
        usual->reference = mean;
    if (whole) {
        usual->has_whole_block = true;
        usual->block_sum = 0;
        usual->block_count = 0;
    }
}

/* Estimates the variance from differences between neighbours, which a change of level hardly
 * moves. */
static void learn_variance(struct estimate *usual, double difference)
{
    double max = MAX(SPIKE, SPIKE_DEVIATIONS * sqrt(usual->variance));
    difference = MIN(fabs(difference), max);
    usual->variance_samples += usual->variance_samples < VARIANCE_SAMPLES;
    usual->variance += (difference * difference / 2 - usual->variance) / usual->variance_samples;
}

static void judge(struct baseline *baseline, double logarithm, double limit)
{
    double reference = baseline->usual.reference;
    double noise = MAX(sqrt(baseline->usual.variance), MIN_NOISE);
    double allowed = 0.75 * MAX(limit, noise);
    double weight = 2 * allowed * (logarithm - reference - allowed) / (noise * noise);
    weight = CLAMP(weight, -2 * MAX_FROM_A_SAMPLE, MAX_FROM_A_SAMPLE);
    baseline->evidence = CLAMP(baseline->evidence + weight, 0, ENOUGH_EVIDENCE);

    if (baseline->degraded) {
        bool calm = recent_median(baseline) - reference < MAX(limit, noise) * 2 / 3;
        baseline->calm_samples = calm ? baseline->calm_samples + 1 : 0;
        baseline->degraded = baseline->calm_samples < CALM_TO_RECOVER || baseline->evidence > 0;
    } else if (baseline->evidence >= ENOUGH_EVIDENCE) {
        baseline->degraded = recent_median(baseline) - reference >= limit - 1e-9;
        baseline->calm_samples = 0;
    }
}

void baseline_add(struct baseline *baseline, double value, const struct gt_monitor_options *options)
{
    double logarithm = log(value);
    double previous = baseline->recent[(baseline->samples + BASELINE_RECENT - 1) % BASELINE_RECENT];
    bool judges = baseline->usual.variance_samples > 0 &&
                  baseline_confidence(baseline, options) >= ENOUGH_CONFIDENCE;
    baseline->recent[baseline->samples++ % BASELINE_RECENT] = logarithm;
    if (judges)
        judge(baseline, logarithm, log(options->degradation_factor));

    struct estimate *usual = &baseline->with_suspects;
    if (baseline->degraded) {
        *usual = baseline->usual;
        return;
    }

    usual->average += (baseline->samples > 1 ? options->smoothing : 1) * (value - usual->average);
    if (baseline->samples > WARM_UP_SAMPLES + 1)
        learn_variance(usual, logarithm - previous);
    if (baseline->samples > WARM_UP_SAMPLES)
        learn_reference(usual, logarithm, options->confident_after);
    if (baseline->evidence == 0)
        baseline->usual = *usual;
}
