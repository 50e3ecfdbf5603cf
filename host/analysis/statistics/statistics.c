/* The sink that keeps the statistics. It can also pass its sums on to other sinks. */
#include "analysis/statistics/cells.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/statistics/bulk.h"
#include "analysis/statistics/shards.h"
#include "base/held.h"

static struct statistics *statistics_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct statistics, sink);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    statistics_add_batch(statistics_of(sink), batch);
}

/* A cell with no count is taken to have no histogram, whatever a file says. */
static void take_digest(struct sink *sink, const struct digest *digest)
{
    if (digest->summary->moments.count == 0)
        return;

    struct statistics *statistics = statistics_of(sink);
    struct site_statistics *site = statistics_site(statistics, digest->key.site);

    struct cell *cell = NULL;
    if (site && digest->key.scope == SCOPE_SITE)
        cell = &site->whole;
    else if (site && digest->key.scope == SCOPE_VALUE)
        cell = statistics_value_cell(statistics, site, digest->key.value);
    else if (site)
        cell = statistics_cell(statistics, digest->key);

    if (!cell) {
        statistics->counters[COUNTER_OVER_LIMIT] += digest->summary->moments.count;
        return;
    }

    cell->place = digest->place;
    cell->digested += digest->summary->moments.count - digest->recorded;
    summary_merge(&cell->summary, digest->summary);
    for (size_t i = 0; i < digest->slowest_count; i++)
        statistics_offer_slowest(site, &digest->slowest[i]);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    statistics_of(sink)->counters[counter] += amount;
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    instances_replace(&statistics_of(sink)->open, process, spans);
}

static void take_note(struct sink *sink, const struct note *note)
{
    struct notes *notes = vector_reach(&statistics_of(sink)->notes, struct notes, note->process);
    if (!notes || !notes_add(notes, note))
        take_count(sink, COUNTER_OVER_LIMIT, 1);
}

void statistics_init(struct statistics *statistics, const struct catalog *catalog)
{
    *statistics = (struct statistics){
        .sink = {.events = take_events,
                 .count = take_count,
                 .open_spans = take_open_spans,
                 .digest = take_digest,
                 .note = take_note,
                 .takes_columns = true},
        .catalog = catalog,
    };
}

bool statistics_flush_some(struct statistics *statistics, struct flush_progress *progress)
{
    enum { MERGED_CELLS = 2048 };
    if (deferred_flush_some(statistics, &progress->next_bin) ||
        statistics_merge_cells(statistics, &progress->next_cell, MERGED_CELLS))
        return true;

    values_finish(statistics);
    statistics_merge_sites(statistics);
    return false;
}

void statistics_flush(struct statistics *statistics)
{
    for (struct flush_progress progress = {0}; statistics_flush_some(statistics, &progress);)
        continue;
}

static void pass_cell(const struct cell *cell, struct sink *sink,
                      const struct site_statistics *site)
{
    struct digest digest = {cell->key,
                            &cell->summary,
                            cell->place,
                            site ? site->slowest : NULL,
                            site ? site->slowest_count : 0,
                            cell->summary.moments.count - cell->digested};
    sink_digest(sink, &digest);
}

void statistics_pass(const struct statistics *statistics, struct sink *sink)
{
    vector_each (&statistics->sites, struct site_statistics *, site)
        if (*site && (*site)->whole.summary.moments.count)
            pass_cell(&(*site)->whole, sink, *site);
    table_each (&statistics->cells, const struct cell, cell)
        if (cell->summary.moments.count)
            pass_cell(cell, sink, NULL);
    for (enum trace_counter counter = 0; counter < TRACE_COUNTERS; counter++)
        sink_add_count(sink, counter, statistics->counters[counter]);

    for (uint32_t process = 0; process < statistics->open.count; process++)
        if (vector_at(&statistics->open, struct vector, process)->count)
            sink_open_spans(sink, process, vector_at(&statistics->open, struct vector, process));
    for (uint32_t process = 0; process < statistics->notes.count; process++)
        notes_pass(vector_at(&statistics->notes, struct notes, process), process, sink);
}

static void move_cell(struct cell *cell, struct sink *sink, const struct site_statistics *site)
{
    if (cell->summary.moments.count)
        pass_cell(cell, sink, site);
    summary_clear(&cell->summary);
    cell->digested = 0;
}

/* A site keeps its slowest_floor_ns, since enough slower spans have been passed on already. */
void statistics_move_sites(struct statistics *statistics, struct sink *sink)
{
    vector_each (&statistics->sites, struct site_statistics *, site) {
        if (*site && (*site)->whole.summary.moments.count) {
            move_cell(&(*site)->whole, sink, *site);
            (*site)->slowest_count = 0;
        }
    }
}

void statistics_move_cell(struct statistics *statistics, uint32_t number, struct sink *sink)
{
    move_cell(table_row(&statistics->cells, number), sink, NULL);
}

void statistics_move_counters(struct statistics *statistics, struct sink *sink)
{
    for (enum trace_counter counter = 0; counter < TRACE_COUNTERS; counter++)
        sink_add_count(sink, counter, statistics->counters[counter]);
    memset(statistics->counters, 0, sizeof statistics->counters);
}

void statistics_move_all(struct statistics *statistics, struct sink *sink)
{
    statistics_flush(statistics);
    statistics_move_sites(statistics, sink);
    table_each (&statistics->cells, struct cell, cell)
        move_cell(cell, sink, NULL);
    statistics_move_counters(statistics, sink);
}

void statistics_clear(struct statistics *statistics)
{
    deferred_free(statistics);
    loop_free(statistics);
    values_free(statistics);
    statistics_clear_shards(statistics);
    statistics_move_all(statistics, NULL);
    vector_each (&statistics->sites, struct site_statistics *, site) {
        if (!*site)
            continue;
        sparse_free(&(*site)->small_values);
        held_subtract(sizeof **site);
        free(*site);
    }
    vector_free(&statistics->sites);
    table_free(&statistics->cells);
    vector_each (&statistics->cells_by_track, struct sparse, cells)
        sparse_free(cells);
    vector_free(&statistics->cells_by_track);
    table_each (&statistics->cells_by_sm, struct sm_cells, sm)
        sparse_free(&sm->cells);
    table_free(&statistics->cells_by_sm);
}

void statistics_free(struct statistics *statistics)
{
    statistics_free_shards(statistics);
    statistics_clear(statistics);
    vector_each (&statistics->open, struct vector, open)
        vector_free(open);
    vector_free(&statistics->open);
    vector_each (&statistics->notes, struct notes, notes)
        notes_free(notes);
    vector_free(&statistics->notes);
    vector_free(&statistics->run_ends);
    free(statistics->runs);
}
