/* Adds the spans of a traced loop, which goes through the same sites in the same order.
 *
 * Such a batch is a table with a column for each site, which table_sums.c sums in place. The sums
 * carry over between batches, and go into the cells when another lane or another loop comes. */
#include "analysis/statistics/bulk.h"

#include <stdlib.h>

#include "analysis/statistics/runs.h"
#include "analysis/statistics/table_sums.h"

/* For a smaller batch, merging the columns' sums would cost more than vectors save. */
enum { MIN_SPANS = 4 * TABLE_MAX_COLUMNS };

/* A cache line more than the buckets need, so that the sites' counts share no cache set. */
enum { COUNTS_STRIDE = TABLE_BUCKETS + 8 };

struct loop {
    uint32_t track;
    struct place place;
    size_t period;  /* 0 while it has no sums */
    size_t batches; /* that are in the sums */
    size_t width;   /* of the CPU's vectors */
    size_t columns; /* of the table as which a batch is read */
    struct run runs[LOOP_SITES];
    struct moments no_moments; /* to copy, which is quicker than a string instruction */

    /* For each span of the loop, in order, the index in `counts` of its run's first bucket. */
    uint32_t first_buckets[LOOP_SITES + TABLE_MAX_COLUMNS];
    uint64_t counts[LOOP_SITES * COUNTS_STRIDE];
};

/* Returns the fewest spans after which the batch's first sites repeat, or 0. If the whole batch has
 * a period, it is this one. Summing the table checks the other rows. */
static size_t find_period(const struct batch *batch)
{
    const uint32_t *sites = batch->columns->sites;
    for (size_t period = 1; period <= LOOP_SITES; period++)
        if (sites[period] == sites[0] &&
            memcmp(sites, sites + period, sizeof *sites * 2 * LOOP_SITES) == 0)
            return period;
    return 0;
}

/* Returns the run of the batch's first span, or the period if the batch is not of this loop. */
static size_t find_phase(const struct loop *loop, const struct batch *batch, size_t period)
{
    if (loop->period != period || loop->track != batch->track ||
        !place_is_same(loop->place, batch->place))
        return period;

    const uint32_t *sites = batch->columns->sites;
    for (size_t phase = 0; phase < period; phase++) {
        size_t run = 0;
        while (run < period && loop->runs[run].site == sites[period - phase + run])
            run++;
        if (run == period)
            return phase;
    }
    return period;
}

static size_t next_run(const struct loop *loop, size_t run)
{
    return run + 1 == loop->period ? 0 : run + 1;
}

/* A row of the table holds whole iterations of the loop. The fewest that fill whole vectors are
 * best, since each column's sums must be merged afterwards. */
static void set_period(struct loop *loop, size_t period)
{
    loop->period = period;
    loop->width = table_sums_width();
    loop->columns = period;
    while (loop->columns % loop->width && loop->columns + period <= TABLE_MAX_COLUMNS)
        loop->columns += period;

    for (size_t i = 0, run = 0; i < period + TABLE_MAX_COLUMNS; i++, run = next_run(loop, run))
        loop->first_buckets[i] = (uint32_t)(run * COUNTS_STRIDE);
}

/* A site that the loop has twice gets two runs. */
static void start_loop(struct loop *loop, const struct batch *batch, size_t period)
{
    loop->track = batch->track;
    loop->place = batch->place;
    loop->batches = 0;
    loop->no_moments.min = loop->no_moments.first_ns = INT64_MAX;
    loop->no_moments.max = loop->no_moments.last_ns = INT64_MIN;
    set_period(loop, period);
    for (size_t i = 0; i < period; i++) {
        struct run *run = &loop->runs[i];
        run->site = batch->columns->sites[i];
        run->kind = EVENT_SPAN;
        run->counts = &loop->counts[i * COUNTS_STRIDE];
        run->moments = loop->no_moments;
    }
}

/* Returns false, having added nothing, if a span is too long or leaves the loop. */
static bool add_durations(struct loop *loop, const struct batch *batch, size_t phase)
{
    struct duration_table table;
    table.ns = batch->columns->durations_ns;
    table.sites = batch->columns->sites;
    table.columns = loop->columns;
    table.to_prefetch[0] = columns_to_prefetch(batch->columns, 0);
    table.to_prefetch[1] = columns_to_prefetch(batch->columns, 1);
    table.rows = batch->count / table.columns;
    table.counts = loop->counts;
    table.first_buckets = loop->first_buckets + phase;

    const uint32_t *rest = table.ns + table.rows * table.columns;
    size_t rest_count = batch->count % table.columns;
    for (size_t column = 0; column < rest_count; column++)
        if (rest[column] >= DURATIONS_LIMIT_NS ||
            table.sites[batch->count - rest_count + column] != table.sites[column])
            return false;
    if (!table_sum(&table, loop->width))
        return false;

    for (size_t column = 0, run = phase; column < table.columns;
         column++, run = next_run(loop, run)) {
        struct moments *moments = &loop->runs[run].moments;
        moments_add_sums(moments, &(struct durations){NULL, table.rows, table.totals[column],
                                                      table.squares[column], table.mins[column],
                                                      table.maxes[column]});
        if (column < rest_count) {
            moments_add_duration(moments, rest[column]);
            loop->runs[run].counts[histogram_bucket(rest[column])]++;
        }
    }
    return true;
}

static void add_nested(struct loop *loop, const struct batch *batch, size_t phase)
{
    struct duration_table table;
    table.ns = batch->columns->nested_ns;
    table.columns = loop->columns;
    table.rows = batch->count / table.columns;
    table_sum_totals_only(&table);

    for (size_t column = 0, run = phase; column < table.columns;
         column++, run = next_run(loop, run)) {
        size_t rest = table.rows * table.columns + column;
        loop->runs[run].moments.nested +=
            table.totals[column] + (rest < batch->count ? table.ns[rest] : 0);
    }
}

static void offer_slowest(struct site_statistics *site, const struct batch *batch, size_t first,
                          size_t period)
{
    for (size_t i = first; i < batch->count; i += period)
        if (batch->columns->durations_ns[i] > site->slowest_floor_ns)
            statistics_offer_event(site, batch->track, batch->place,
                                   (struct event[]){columns_event(batch->columns, i)});
}

static void add_rest(struct statistics *statistics, const struct batch *batch, size_t phase)
{
    struct loop *loop = statistics->loop;
    const struct columns *columns = batch->columns;
    const size_t period = loop->period;

    size_t whole = (batch->count - 1) / period * period;
    for (size_t first = 0, run = phase; first < period; first++, run = next_run(loop, run)) {
        struct moments *moments = &loop->runs[run].moments;
        size_t last = whole + first < batch->count ? whole + first : whole + first - period;
        moments->first_ns =
            columns_earliest_ns(columns, first, period, batch->count, moments->first_ns);
        moments->last_ns = MAX(moments->last_ns, columns_end_ns(columns, last));

        struct site_statistics *site = statistics_site(statistics, loop->runs[run].site);
        if (site && moments->max > site->slowest_floor_ns)
            offer_slowest(site, batch, first, period);
    }
}

/* With thousands of lanes, a lane's cells are not in the cache. So the pointers to them are
 * prefetched before the loop's first batch, the cells after it, and their buckets after the second,
 * each long before it is needed. */
static void prefetch_pointers(struct statistics *statistics, const struct loop *loop)
{
    struct track_context context;
    track_context_init(&context, statistics, loop->track, loop->place);
    for (const struct run *run = loop->runs; run < loop->runs + loop->period; run++) {
        breakdown_prefetch(&context.lane, run->site);
        breakdown_prefetch(&context.sm, run->site);
    }
}

static void prefetch_cells(struct statistics *statistics, struct loop *loop)
{
    struct track_context context;
    track_context_init(&context, statistics, loop->track, loop->place);
    for (struct run *run = loop->runs; run < loop->runs + loop->period; run++) {
        targets_find(&context, run->site, EVENT_SPAN, &run->targets);
        targets_prefetch(&run->targets, histogram_bucket(run->moments.min));
    }
}

static void prefetch_buckets(struct loop *loop)
{
    for (struct run *run = loop->runs; run < loop->runs + loop->period; run++) {
        run->durations = (struct durations){.min = (uint32_t)run->moments.min,
                                            .max = (uint32_t)run->moments.max};
        run_prefetch_buckets(run);
    }
}

bool loop_add(struct statistics *statistics, const struct batch *batch)
{
    size_t period = batch->count < MIN_SPANS || !table_sums_width() ? 0 : find_period(batch);
    if (!period || (!statistics->loop && !(statistics->loop = calloc(1, sizeof *statistics->loop))))
        return false;

    struct loop *loop = statistics->loop;
    size_t phase = find_phase(loop, batch, period);
    bool is_new = phase == period;
    if (is_new) {
        loop_finish(statistics);
        start_loop(loop, batch, period);
        prefetch_pointers(statistics, loop);
        phase = 0;
    }
    if (!add_durations(loop, batch, phase)) {
        loop->period = is_new ? 0 : period;
        return false;
    }

    add_rest(statistics, batch, phase);
    if (batch->columns->has_parents)
        add_nested(loop, batch, phase);
    if (++loop->batches == 1)
        prefetch_cells(statistics, loop);
    else if (loop->batches == 2)
        prefetch_buckets(loop);
    if (!statistics_may_defer(statistics))
        loop_finish(statistics);
    return true;
}

void loop_finish(struct statistics *statistics)
{
    struct loop *loop = statistics->loop;
    if (!loop || !loop->period)
        return;

    struct track_context context;
    track_context_init(&context, statistics, loop->track, loop->place);
    if (loop->batches == 1)
        prefetch_buckets(loop);
    for (struct run *run = loop->runs; run < loop->runs + loop->period; run++) {
        run->durations = (struct durations){.min = (uint32_t)run->moments.min,
                                            .max = (uint32_t)run->moments.max};
        targets_count_missing(&context, &run->targets, EVENT_SPAN, run->moments.count);
        run_finish(&context, run);
    }
    loop->period = 0;
}

void loop_free(struct statistics *statistics)
{
    free(statistics->loop);
    statistics->loop = NULL;
}
