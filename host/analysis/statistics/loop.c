/* Finding a batch's loop, and keeping its sums. */
#include "analysis/statistics/loop.h"

#include <stdlib.h>

#include "analysis/statistics/runs.h"

/* With fewer, the sums of the columns would cost more than they save. */
enum { LEAST_SPANS = 4 * DURATION_COLUMNS };

/* A line more than the buckets, so that the sites' counts share no cache set. */
enum { COUNTS_STRIDE = DURATION_BUCKETS + 8 };

struct loop {
    uint32_t track;
    struct place place;
    size_t period;  /* 0 while it has no sums */
    size_t batches; /* that are in the sums */
    struct run runs[LOOP_SITES];
    uint64_t counts[LOOP_SITES * COUNTS_STRIDE];
};

/* The fewest spans after which the sites repeat, or 0. */
static size_t find_period(const struct batch *batch)
{
    const uint32_t *sites = batch->columns->sites;
    for (size_t period = 1; period <= LOOP_SITES; period++)
        if (sites[period] == sites[0] &&
            memcmp(sites, sites + period, (batch->count - period) * sizeof *sites) == 0)
            return period;
    return 0;
}

/* Which run the batch's first span belongs to, or the period if it is not of this loop. */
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

/* A site that the loop has twice gets two runs. */
static void start_loop(struct loop *loop, const struct batch *batch, size_t period)
{
    loop->track = batch->track;
    loop->place = batch->place;
    loop->period = period;
    loop->batches = 0;
    for (size_t i = 0; i < period; i++) {
        struct run *run = &loop->runs[i];
        run->site = batch->columns->sites[i];
        run->kind = EVENT_SPAN;
        run->counts = &loop->counts[i * COUNTS_STRIDE];
        run->moments = NO_MOMENTS;
    }
}

static size_t next_run(const struct loop *loop, size_t run)
{
    return run + 1 == loop->period ? 0 : run + 1;
}

/* A row of the table holds whole turns of the loop. The fewest turns that fill whole vectors are
 * best, since each column's sums must then be merged. */
static size_t table_columns(size_t period)
{
    size_t columns = period;
    while (columns % DURATION_LANES && columns + period <= DURATION_COLUMNS)
        columns += period;
    return columns;
}

/* Returns false, having added nothing, if a span is too long. */
static bool add_durations(struct loop *loop, const struct batch *batch, size_t phase)
{
    struct duration_table table;
    table.ns = batch->columns->durations_ns;
    table.columns = table_columns(loop->period);
    table.upcoming[0] = columns_upcoming(batch->columns, 0);
    table.upcoming[1] = columns_upcoming(batch->columns, 1);
    table.rows = batch->count / table.columns;
    for (size_t column = 0, run = phase; column < table.columns + DURATION_LANES - 1;
         column++, run = next_run(loop, run))
        table.first_buckets[column] = (uint32_t)(run * COUNTS_STRIDE);

    const uint32_t *rest = table.ns + table.rows * table.columns;
    size_t rest_count = batch->count % table.columns;
    for (size_t column = 0; column < rest_count; column++)
        if (rest[column] >= DURATIONS_LIMIT_NS)
            return false;
    if (!durations_sum_table(&table, loop->counts))
        return false;

    for (size_t column = 0, run = phase; column < table.columns;
         column++, run = next_run(loop, run)) {
        struct moments *moments = &loop->runs[run].moments;
        moments->count += table.rows;
        moments->total += table.totals[column];
        moments->squares += table.squares[column];
        moments->min = MIN(moments->min, table.mins[column]);
        moments->max = MAX(moments->max, table.maxes[column]);
        if (column < rest_count) {
            moments_add_duration(moments, rest[column]);
            loop->runs[run].counts[histogram_bucket(rest[column])]++;
        }
    }
    return true;
}

/* The remainder by the period is taken by multiplying, which is exact for numbers this small. */
static void add_parents(struct loop *loop, const struct columns *columns, size_t phase)
{
    const uint64_t period = loop->period;
    const uint64_t reciprocal = UINT32_MAX / period + 1;
    for (size_t i = 0, count = columns->parent_count; i < count; i++) {
        size_t index = columns->parents[i];
        struct moments *moments =
            &loop->runs[(uint32_t)((index + phase) * reciprocal) * period >> 32].moments;
        moments->nested += columns->nested_ns[index];
        if (UNLIKELY(columns_start_ns(columns, index) < moments->first_ns))
            moments->first_ns = columns_start_ns(columns, index);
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
        moments->first_ns = MIN(moments->first_ns, columns_start_ns(columns, first));
        moments->last_ns =
            MAX(moments->last_ns, columns_end_ns(columns, last));

        struct site_statistics *site = statistics_site(statistics, loop->runs[run].site);
        if (site && moments->max > site->slowest_floor_ns)
            offer_slowest(site, batch, first, period);
    }
}

/* With thousands of lanes, a lane's cells are not in the cache. So they are found and prefetched
 * after the loop's first batch, and their buckets after its second, long before they are needed. */
static void prefetch_cells(struct statistics *statistics, struct loop *loop)
{
    struct adding adding;
    adding_start(&adding, statistics, loop->track, loop->place);
    for (struct run *run = loop->runs; run < loop->runs + loop->period; run++) {
        adding_find_targets(&adding, run->site, EVENT_SPAN, &run->targets);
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
    size_t period = batch->count < LEAST_SPANS ? 0 : find_period(batch);
    if (!period || (!statistics->loop && !(statistics->loop = calloc(1, sizeof *statistics->loop))))
        return false;

    struct loop *loop = statistics->loop;
    size_t phase = find_phase(loop, batch, period);
    bool is_new = phase == period;
    if (is_new) {
        loop_finish(statistics);
        start_loop(loop, batch, period);
        phase = 0;
    }
    if (!add_durations(loop, batch, phase)) {
        loop->period = is_new ? 0 : period;
        return false;
    }

    add_rest(statistics, batch, phase);
    add_parents(loop, batch->columns, phase);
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

    struct adding adding;
    adding_start(&adding, statistics, loop->track, loop->place);
    if (loop->batches == 1)
        prefetch_buckets(loop);
    for (struct run *run = loop->runs; run < loop->runs + loop->period; run++) {
        run->durations = (struct durations){.min = (uint32_t)run->moments.min,
                                            .max = (uint32_t)run->moments.max};
        adding_count_missing(&adding, &run->targets, EVENT_SPAN, run->moments.count);
        run_finish(&adding, run);
    }
    loop->period = 0;
}

void loop_free(struct statistics *statistics)
{
    free(statistics->loop);
    statistics->loop = NULL;
}
