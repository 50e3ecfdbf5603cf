/* Computes each region's statistics, bottleneck and trend. A history is copied under the lock, and
 * the work is done without it. */
#include <math.h>

#include "event/note/fields.h"
#include "monitor/regions/region.h"

enum { MIN_SAMPLES_FOR_TREND = 10 };

/* To count, a trend must move the time by this share, and by this many standard errors. */
static const double MIN_CHANGE = 0.05;
static const double SURE_ERRORS = 3.5;

struct wanted {
    const char *name; /* or NULL for all */
    int64_t since_ns;
    uint32_t trend_samples; /* or 0 for the option */
    bool only_bottlenecks;
};

static void name_bottleneck(struct gt_op_statistics *row, double runs,
                            const struct thresholds *limits)
{
    if (runs >= MIN_RUNS_FOR_ERROR_RATE && row->error_rate > limits->error_rate) {
        row->bottleneck = "errors";
        row->advice = "Fix the failures before tuning: the log has their reasons.";
    } else if (row->transfer_share > limits->memory_transfer) {
        row->bottleneck = "transfer";
        row->advice = "Keep data on the GPU, batch small copies, pin host memory, and overlap "
                      "copies with compute.";
    } else if (row->gpu_share >= 0 && row->gpu_share < limits->gpu_busy) {
        row->bottleneck = "underuse";
        row->advice = "The GPU mostly waits for the host: use larger batches, fuse launches or "
                      "use a graph, and synchronize less.";
    } else if (row->gpu_share >= 0) {
        row->bottleneck = "compute";
        row->advice = "The time is in kernels: tune the largest, which `gputap report` names.";
    }
}

/* Sets the rates and shares, and removes the failed runs from `runs`. */
static void add_shares(struct gt_op_statistics *row, struct vector *runs,
                       const struct thresholds *limits)
{
    struct ratio errors = {0}, gpu = {0}, transfer = {0}, work = {0}, resident = {0};
    size_t kept = 0;
    vector_each (runs, const struct gt_op_sample, run) {
        ratio_add(&errors, true, run->failed ? run->count : 0, run->count);
        if (run->failed)
            continue;

        double ns = (double)run->duration_ns;
        ratio_add(&gpu, run->gpu_ns >= 0, (double)run->gpu_ns, ns);
        ratio_add(&transfer, run->transfer_ns >= 0, (double)run->transfer_ns, ns);
        ratio_add(&work, run->throughput >= 0, run->throughput * ns * run->count, ns * run->count);
        ratio_add(&resident, run->has_resident_change, (double)run->resident_change_bytes, 1);
        *vector_at(runs, struct gt_op_sample, kept++) = *run;
    }

    row->samples = runs->count = kept;
    row->error_rate = ratio_of(errors);
    row->gpu_share = ratio_of(gpu);
    row->transfer_share = ratio_of(transfer);
    row->throughput = ratio_of(work);
    row->has_resident_change = resident.whole > 0;
    row->resident_change_bytes = resident.whole > 0 ? ratio_of(resident) : 0;
    name_bottleneck(row, errors.whole, limits);
}

struct fit {
    double mean;
    double deviation;
    double slope;
    double slope_error;
};

/* Fits a line to the durations, against their order, by least squares. */
static struct fit fit_line(const struct gt_op_sample *runs, size_t count)
{
    double size = (double)count;
    struct fit fit = {0};
    for (size_t i = 0; i < count; i++)
        fit.mean += (double)runs[i].duration_ns;
    fit.mean /= size;

    double xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        double x = (double)i - (size - 1) / 2;
        double y = (double)runs[i].duration_ns - fit.mean;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }

    fit.deviation = sqrt(yy / size);
    if (count > 2) {
        fit.slope = xy / xx;
        fit.slope_error = sqrt(MAX(yy - fit.slope * xy, 0) / (size - 2) / xx);
    }
    return fit;
}

static void add_trend(struct gt_op_statistics *row, const struct vector *runs, size_t window)
{
    size_t count = MIN(runs->count, window);
    struct fit fit = fit_line(vector_at(runs, struct gt_op_sample, runs->count - count), count);
    if (count > 1 && fit.mean > 0)
        row->volatility = fit.deviation / fit.mean;
    if (count < MIN_SAMPLES_FOR_TREND)
        return;

    bool moves = fabs(fit.slope) * (double)count > MIN_CHANGE * fit.mean &&
                 fabs(fit.slope) > SURE_ERRORS * fit.slope_error;
    row->slope_ns = fit.slope;
    row->trend = !moves ? "steady" : fit.slope > 0 ? "worsening" : "improving";
}

static int by_duration(const void *left, const void *right)
{
    return COMPARE(((const struct gt_op_sample *)left)->duration_ns,
                   ((const struct gt_op_sample *)right)->duration_ns);
}

/* Sorts `runs`. Percentiles are by nearest rank. */
static void add_spread(struct gt_op_statistics *row, struct vector *runs)
{
    const struct gt_op_sample *sorted = runs->items;
    struct fit fit = fit_line(sorted, runs->count);
    vector_sort(runs, struct gt_op_sample, by_duration);

    row->mean_ns = fit.mean;
    row->stddev_ns = fit.deviation;
    row->min_ns = sorted[0].duration_ns;
    row->p50_ns = sorted[(runs->count - 1) / 2].duration_ns;
    row->p99_ns = sorted[(runs->count * 99 - 1) / 100].duration_ns;
    row->max_ns = sorted[runs->count - 1].duration_ns;
}

/* Fills in what needs no pass over the history. The names still point into the region. */
static struct region_statistics outline(const struct core *core, const struct region *region)
{
    const struct sample *latest = rolling_window_newest(&region->history, 0);
    return (struct region_statistics){
        .row = {.name = region->named.name,
                .kind = region->named.kind,
                .type = region->named.type,
                .kernel = region->named.kernel,
                .count = region->count,
                .failures = region->failures,
                .alerts = region->alerts,
                .last_ns = latest ? latest->row.end_ns : -1,
                .mean_ns = -1,
                .stddev_ns = -1,
                .min_ns = -1,
                .p50_ns = -1,
                .p99_ns = -1,
                .max_ns = -1,
                .baseline_ns = region->time.samples ? region->time.usual.average : -1,
                .baseline_throughput =
                    region->time_per_unit.samples ? region->average_throughput : -1,
                .confidence = baseline_confidence(&region->time, &core->options),
                .volatility = -1,
                .degraded = region->episode != 0},
        .episode = region->episode ? region->episode : -1,
        .cost_ns = region->episode ? (int64_t)region->lost_ns : -1,
    };
}

static void copy_history(const struct region *region, int64_t since_ns, gt_rows *samples)
{
    rolling_window_each (&region->history, const struct sample, sample)
        if (sample->row.end_ns >= since_ns)
            rows_add(samples, &sample->row);
}

/* Adds the row of one region if it is wanted. Returns false past the last region. */
static bool read_one(size_t index, const struct wanted *wanted, gt_rows *rows)
{
    struct gt_rows samples = {.kind = ROWS_SAMPLES};
    struct region_statistics result = {0};

    struct core *core = core_lock();
    size_t window = wanted->trend_samples ? wanted->trend_samples : core->options.trend_samples;
    const struct thresholds limits = core->thresholds;
    const struct region *region = region_at(index);
    if (region && region_is_named(region, wanted->name)) {
        result = outline(core, region);
        fields_own(region_statistics_fields, &result, &samples.arena, TEXT_MAX_BYTES);
        copy_history(region, wanted->since_ns, &samples);
    }
    core_unlock();

    bool any = samples.items.count > 0;
    add_shares(&result.row, &samples.items, &limits);
    if (any && (!wanted->only_bottlenecks || result.row.bottleneck || result.row.degraded)) {
        if (samples.items.count) {
            add_trend(&result.row, &samples.items, window);
            add_spread(&result.row, &samples.items);
        }
        result.has_trend = result.row.trend != NULL;
        rows_add(rows, &result);
    }

    rows->arena.failed |= samples.arena.failed;
    vector_free(&samples.items);
    arena_free(&samples.arena);
    return region != NULL;
}

static gt_status read_all(const struct wanted *wanted, gt_rows **rows)
{
    gt_status status = rows_begin(ROWS_STATISTICS, rows);
    if (status != GT_OK)
        return status;

    for (size_t index = 0; read_one(index, wanted, *rows);)
        index++;
    return rows_finish(rows);
}

gt_status gt_op_read_statistics(const char *name, uint32_t trend_samples, gt_rows **rows)
{
    return read_all(&(struct wanted){name, INT64_MIN, trend_samples, false}, rows);
}

gt_status regions_bottlenecks_since(int64_t since_ns, gt_rows **rows)
{
    return read_all(&(struct wanted){NULL, since_ns, 0, true}, rows);
}

/* Degraded regions come first, then gt_op regions, then traced ones that have a trend. */
static int precedence(const struct region *region)
{
    return region->episode                                  ? 0
           : !region->traced                                ? 1
           : region->history.count >= MIN_SAMPLES_FOR_TREND ? 2
                                                            : 3;
}

gt_status regions_read_foremost(size_t max, gt_rows **rows)
{
    gt_status status = rows_begin(ROWS_STATISTICS, rows);
    if (status != GT_OK)
        return status;

    struct vector chosen = {0};
    core_lock();
    for (int turn = 0; turn < 3; turn++)
        for (size_t index = 0; region_at(index) && chosen.count < max; index++)
            if (precedence(region_at(index)) == turn)
                vector_append(&chosen, &index);
    core_unlock();

    vector_each (&chosen, const size_t, index)
        read_one(*index, &(struct wanted){.since_ns = INT64_MIN}, *rows);
    vector_free(&chosen);
    return rows_finish(rows);
}

gt_status gt_op_read_history(const char *name, gt_rows **rows)
{
    gt_status status = rows_begin(ROWS_SAMPLES, rows);
    if (status != GT_OK || !name)
        return status;

    core_lock();
    const struct region *region = region_find(&(struct region_name){name, KIND_OPERATION, 0, 0});
    for (size_t index = 0; !region && region_at(index); index++)
        region = region_is_named(region_at(index), name) ? region_at(index) : NULL;
    if (region)
        copy_history(region, INT64_MIN, *rows);
    core_unlock();
    return rows_finish(rows);
}

struct run_outcomes regions_outcomes_since(int64_t since_ns)
{
    struct run_outcomes outcomes = {0};
    for (size_t index = 0, more = true; more; index++) {
        core_lock();
        const struct region *region = region_at(index);
        for (size_t i = 0; region && !region->traced && i < region->history.count; i++) {
            const struct gt_op_sample *run = &region_sample(region, i)->row;
            *(run->failed ? &outcomes.failed : &outcomes.completed) += run->end_ns >= since_ns;
        }
        more = region != NULL;
        core_unlock();
    }
    return outcomes;
}
