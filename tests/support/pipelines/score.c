/* Compares what the analysis says of a workload with what its reruns show. */
#include "support/pipelines/score.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/pipelines/trace.h"

static const double VERDICT_TOLERANCE = 0.02;
static const double ESTIMATE_TOLERANCE = 0.10;
static const char *const change_names[] = {"speed", "depth", "bandwidth", "latency"};

struct truth {
    struct sim_change change;
    double gain;
};

struct marking {
    const struct workload *workload;
    const struct gt_what_if *rows;
    size_t count;
    int64_t wall_ns;
    struct vector truths; /* struct truth: the reruns so far */
    struct score score;
};

static bool is_same(struct sim_change a, struct sim_change b)
{
    return a.site == b.site && a.change == b.change && a.factor == b.factor;
}

static double gain_of(struct marking *marking, struct sim_change change)
{
    vector_each (&marking->truths, struct truth, known)
        if (is_same(known->change, change))
            return known->gain;

    int64_t gain_ns = true_gain_ns(marking->workload, marking->wall_ns, change);
    struct truth truth = {change, (double)gain_ns / (double)marking->wall_ns};
    sim_must(vector_append(&marking->truths, &truth));
    return truth.gain;
}

static struct sim_change change_of(const struct marking *marking, const struct gt_what_if *row)
{
    return (struct sim_change){workload_find_site(marking->workload, row->site), row->change,
                               row->factor};
}

static const struct gt_what_if *row_of(const struct marking *marking, struct sim_change change)
{
    for (size_t i = 0; i < marking->count; i++)
        if (is_same(change_of(marking, &marking->rows[i]), change))
            return &marking->rows[i];
    return NULL;
}

static double estimate_of(const struct marking *marking, const struct gt_what_if *row)
{
    return (double)row->gain_ns / (double)marking->wall_ns;
}

/* Tries each stage halved and each queue doubled. */
static void find_best(struct marking *marking)
{
    struct score *score = &marking->score;
    for (uint32_t number = 0; number < marking->workload->sites.count; number++) {
        const struct sim_site *site = workload_site(marking->workload, number);
        if (site->kind != SIM_STAGE && site->kind != SIM_WAIT_SLOT)
            continue;

        bool is_stage = site->kind == SIM_STAGE;
        struct sim_change change = {number, is_stage ? GT_CHANGE_SPEED : GT_CHANGE_DEPTH, 2};
        double gain = gain_of(marking, change);
        if (score->best.site == NONE || gain > score->best_gain) {
            score->best = change;
            score->best_gain = gain;
        }
        if (is_stage && gain > ESTIMATE_TOLERANCE && !row_of(marking, change))
            snprintf(score->estimate_miss, sizeof score->estimate_miss,
                     "no estimate for %s, which gains %.1f%%", site->name, 100 * gain);
    }
}

static void mark_estimates(struct marking *marking)
{
    struct score *score = &marking->score;
    for (size_t i = 0; i < marking->count; i++) {
        const struct gt_what_if *row = &marking->rows[i];
        double gain = gain_of(marking, change_of(marking, row));
        double error = fabs(estimate_of(marking, row) - gain);
        if (error > MAX(score->worst_error, ESTIMATE_TOLERANCE))
            snprintf(score->estimate_miss, sizeof score->estimate_miss,
                     "%s %s x%g is estimated at %.1f%%, and gains %.1f%%", row->site,
                     change_names[row->change], row->factor, 100 * estimate_of(marking, row),
                     100 * gain);
        score->worst_error = MAX(score->worst_error, error);
    }
    score->estimates_right = !score->estimate_miss[0];
}

/* Returns why the advice cannot be marked, or NULL. */
static const char *fault_in(const struct gt_what_if *advice, const struct gt_finding *finding)
{
    bool deepens = advice->change == GT_CHANGE_DEPTH;
    if (advice->factor != 2 && !(deepens && (advice->factor == 4 || advice->factor == 8)))
        return "the advised factor is not allowed";
    if (!finding)
        return "there is advice, but no primary finding";

    bool agrees = advice->change == GT_CHANGE_SPEED
                      ? finding->site && !strcmp(finding->site, advice->site)
                      : !strcmp(finding->id, deepens ? "queue_depth" : "memory_transfer");
    return agrees ? NULL : "the advice disagrees with the primary finding";
}

/* Returns the most that twice the bandwidth or half the latency of any copies gains. */
static double best_copy_gain(struct marking *marking)
{
    double best = 0;
    for (uint32_t site = 0; site < marking->workload->sites.count; site++) {
        if (workload_site(marking->workload, site)->kind != SIM_WAIT_COPY)
            continue;
        best = fmax(best, gain_of(marking, (struct sim_change){site, GT_CHANGE_BANDWIDTH, 2}));
        best = fmax(best, gain_of(marking, (struct sim_change){site, GT_CHANGE_LATENCY, 2}));
    }
    return best;
}

/* To advise nothing gains nothing, which is right only if no change gains more than 2%. */
static void mark_verdict(struct marking *marking, const struct gt_finding *finding)
{
    const struct gt_what_if *advice = NULL;
    const char *fault = NULL;
    for (size_t i = 0; i < marking->count; i++) {
        if (!marking->rows[i].advised)
            continue;
        fault = advice ? "several changes are advised" : fault_in(&marking->rows[i], finding);
        advice = &marking->rows[i];
    }

    struct sim_change named = advice ? change_of(marking, advice) : NO_CHANGE;
    double gain = advice ? gain_of(marking, named) : 0;
    double strict_gain =
        advice ? gain_of(marking, (struct sim_change){named.site, named.change, 2}) : 0;

    struct score *score = &marking->score;
    score->finding = finding ? finding->id : NULL;
    score->has_advice = advice != NULL;
    score->verdict_right = !fault && gain >= score->best_gain - VERDICT_TOLERANCE;
    score->strict_right = !fault && strict_gain >= score->best_gain - VERDICT_TOLERANCE;
    double copy_gain = best_copy_gain(marking);
    score->copies_right = score->verdict_right && gain >= copy_gain - VERDICT_TOLERANCE;
    if (score->verdict_right && !score->copies_right)
        snprintf(score->verdict_miss, sizeof score->verdict_miss,
                 "(right but for the copies) named %s %s, which gains %.1f%%; they gain %.1f%%",
                 advice ? advice->site : "no", change_names[named.change], 100 * gain,
                 100 * copy_gain);
    if (!score->verdict_right)
        snprintf(score->verdict_miss, sizeof score->verdict_miss,
                 "%s%snamed %s %s x%g (%s, %s), which gains %.1f%%; %s %s gains %.1f%%",
                 fault ? fault : "", fault ? ": " : "", advice ? advice->site : "no",
                 change_names[named.change], named.factor, finding ? finding->id : "no finding",
                 finding && finding->site ? finding->site : "no site", 100 * gain,
                 workload_site(marking->workload, score->best.site)->name,
                 change_names[score->best.change], 100 * score->best_gain);
}

static void print_details(struct marking *marking, FILE *out)
{
    const struct workload *workload = marking->workload;
    fprintf(out, "The run takes %.3f ms.\n%-20s %-10s %6s %8s %8s\n",
            (double)marking->wall_ns / 1e6, "site", "change", "factor", "truth", "estimate");
    vector_each (&marking->truths, struct truth, truth) {
        struct sim_change change = truth->change;
        const struct gt_what_if *row = row_of(marking, change);
        fprintf(out, "%-20s %-10s %6g %7.1f%%",
                change.site == NONE ? "(unknown)" : workload_site(workload, change.site)->name,
                change_names[change.change], change.factor, 100 * truth->gain);
        if (row)
            fprintf(out, " %7.1f%%", 100 * estimate_of(marking, row));
        else
            fprintf(out, " %8s", "-");
        fprintf(out, "%s%s\n", is_same(change, marking->score.best) ? " best" : "",
                row && row->advised ? " advised" : "");
    }
}

struct score score_rows(const struct workload *workload, const struct gt_what_if *rows,
                        size_t count, const struct gt_finding *finding, FILE *details)
{
    struct marking marking = {.workload = workload,
                              .rows = rows,
                              .count = count,
                              .wall_ns = simulate(workload, NO_CHANGE, NULL),
                              .score.best = NO_CHANGE};
    find_best(&marking);
    mark_estimates(&marking);
    mark_verdict(&marking, finding);
    if (details)
        print_details(&marking, details);

    vector_free(&marking.truths);
    return marking.score;
}

static struct score failure(const char *why)
{
    struct score score = {.best = NO_CHANGE};
    snprintf(score.verdict_miss, sizeof score.verdict_miss, "no trace: %s", why);
    snprintf(score.estimate_miss, sizeof score.estimate_miss, "no trace");
    return score;
}

static struct score score_at(const struct workload *workload, const char *path, FILE *details)
{
    if (workload_record(workload, NO_CHANGE, path) < 0)
        return failure("the workload deadlocks, or its file cannot be written");

    gt_snapshot *snapshot;
    struct gt_trace_options options = {.size = sizeof options, .paths = &path, .path_count = 1};
    if (gt_snapshot_read(&options, &snapshot) != GT_OK)
        return failure(gt_last_error());

    struct vector rows = {0};
    for (const struct gt_what_if *row; (row = gt_snapshot_what_if(snapshot, rows.count));)
        sim_must(vector_append(&rows, row));

    const struct gt_summary *summary = gt_snapshot_summary(snapshot);
    struct score score = score_rows(workload, rows.items, rows.count, summary->bottleneck, details);
    score.spans = summary->spans;
    if (details && summary->bottleneck)
        fprintf(details, "%s: %s\n", summary->bottleneck->id, summary->bottleneck->evidence);

    vector_free(&rows);
    gt_snapshot_free(snapshot);
    return score;
}

struct score score_workload(const struct workload *workload, const char *path, FILE *details)
{
    if (path)
        return score_at(workload, path, details);

    char folder[] = "/tmp/gputap-score-XXXXXX";
    if (!mkdtemp(folder))
        return failure("no temporary folder can be made");

    char file[sizeof folder + 16];
    snprintf(file, sizeof file, "%s/trace.gtap", folder);
    struct score score = score_at(workload, file, details);
    unlink(file);
    rmdir(folder);
    return score;
}
