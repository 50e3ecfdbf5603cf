/* Sums a compared row's durations in a few blocks, which are merged in pairs when they run out. */
#include "analysis/diff/series.h"

#include <math.h>

static void merge(struct span_block *into, const struct span_block *from)
{
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->squares += from->squares;
    into->log_count += from->log_count;
    into->logs += from->logs;
    into->log_squares += from->log_squares;
    into->records += from->records;
}

static struct span_block block_of(double ns, double count)
{
    double logarithm = ns > 0 ? log(ns) : 0;
    return (struct span_block){count,
                               count * ns,
                               count * ns * ns,
                               ns > 0 ? count : 0,
                               count * logarithm,
                               count * logarithm * logarithm,
                               1};
}

static void halve(struct diff_series *series)
{
    struct span_block *blocks = series->blocks.items;
    double count = 0;
    series->blocks.count /= 2;
    for (size_t i = 0; i < series->blocks.count; i++) {
        blocks[i] = blocks[2 * i];
        merge(&blocks[i], &blocks[2 * i + 1]);
        count += blocks[i].count;
    }
    series->spans_per_block = count / (double)series->blocks.count - 1;
}

static struct span_block *last_block(const struct diff_series *series)
{
    return vector_get(&series->blocks, struct span_block, series->blocks.count - 1);
}

static bool append(struct diff_series *series, const struct span_block *added)
{
    struct span_block *last = last_block(series);
    if (!last || last->count > series->spans_per_block) {
        if (last && series->blocks.count == SERIES_MAX_BLOCKS)
            halve(series);
        if (!(last = vector_push(&series->blocks, struct span_block)))
            return false;
    }

    merge(last, added);
    return true;
}

bool diff_series_add(struct diff_series *series, int64_t total_ns, uint64_t turns)
{
    struct span_block added = block_of((double)total_ns / (double)turns, (double)turns);
    added.total_ns = (double)total_ns;
    merge(&series->whole, &added);
    merge(&series->since_digest, &added);
    return series->sampled || append(series, &added);
}

static struct span_block block_of_summary(const struct summary *summary)
{
    struct span_block block = {0};
    uint64_t count;
    for (uint32_t bucket = 0; (count = histogram_next(&summary->histogram, &bucket)); bucket++) {
        int64_t middle_ns =
            CLAMP(histogram_middle(bucket), summary->moments.min, summary->moments.max);
        struct span_block part = block_of((double)middle_ns, (double)count);
        merge(&block, &part);
    }

    block.count = (double)summary->moments.count;
    block.total_ns = (double)summary->moments.total;
    block.squares = (double)summary->moments.squares;
    block.records = (double)moments_events(&summary->moments);
    return block;
}

bool diff_series_add_digest(struct diff_series *series, const struct summary *summary)
{
    if (!series->sampled) {
        series->sampled = true;
        series->blocks.count = 0;
        series->spans_per_block = 0;
    }

    struct span_block added = block_of_summary(summary);
    merge(&series->whole, &added);
    merge(&added, &series->since_digest);
    series->since_digest = (struct span_block){0};
    return append(series, &added);
}

/* A short last block would look like noise, so it is merged into the one before it. */
bool diff_series_finish(struct diff_series *series)
{
    if (series->sampled && series->since_digest.count > 0 && !append(series, &series->since_digest))
        return false;

    struct span_block *last = last_block(series);
    if (series->blocks.count > 1 && 2 * last->count < last[-1].count) {
        merge(last - 1, last);
        series->blocks.count--;
    }
    return true;
}

void samples_count_run(struct samples *samples, enum side side, size_t run)
{
    const struct diff_series *series = vector_get(&samples->runs[side], struct diff_series, run);
    if (series)
        merge(&samples->totals[side], &series->whole);
}

void samples_free(struct samples *samples)
{
    for (enum side side = BEFORE; side < SIDES; side++) {
        vector_each (&samples->runs[side], struct diff_series, series)
            vector_free(&series->blocks);
        vector_free(&samples->runs[side]);
    }
}
