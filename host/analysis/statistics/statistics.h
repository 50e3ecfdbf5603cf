/* The sink that keeps statistics by site, value, lane and SM, with the losses, open spans and
 * notes. */
#ifndef ANALYSIS_STATISTICS_STATISTICS_H
#define ANALYSIS_STATISTICS_STATISTICS_H

#include "base/sparse.h"
#include "event/catalog.h"
#include "event/note/kept.h"
#include "event/sink.h"

enum {
    STATISTICS_MAX_CELLS = 1 << 18, /* of the breakdowns, together */
    STATISTICS_MAX_VALUES = 1024    /* of one site */
};

struct cell {
    struct cell_key key;
    struct place place;
    uint64_t digested; /* of the count, what came in digests rather than as events */
    struct summary summary;
};

struct site_statistics {
    int64_t slowest_floor_ns;
    struct cell whole;
    uint32_t value_count;
    bool is_transfer;
    struct sparse small_values; /* struct cell *, by value */
    size_t slowest_count;
    struct instance slowest[SLOWEST_KEPT];
};

struct statistics {
    struct sink sink;
    const struct catalog *catalog;
    struct vector sites; /* struct site_statistics *, by site; NULL for one not seen */
    struct table cells;  /* struct cell */
    struct vector open;  /* for each process, a vector of struct instance */
    struct vector notes; /* struct notes, by process */
    uint64_t counters[TRACE_COUNTERS];
    bool defers; /* the owner flushes before reading, so spans may be deferred; see bins.c */
    bool is_shard;
    struct vector shards; /* struct statistics *, as shards.h says */

    /* Every cell of a lane or an SM is also here, by site, to be found without hashing. */
    struct vector cells_by_track; /* struct sparse */
    struct table cells_by_sm;     /* struct sm_cells */

    /* Working memory for adding batches. */
    struct runs *runs;
    struct vector run_ends; /* uint32_t, by site */
    struct deferred *deferred;
    struct loop *loop;
    struct value_buffers *value_buffers;
    uint32_t latest_track;
};

void statistics_init(struct statistics *statistics, const struct catalog *catalog);
void statistics_free(struct statistics *statistics);

struct flush_progress {
    size_t next_bin;
    size_t next_cell;
};

/* Both add the deferred spans and the shards, which must be done before the statistics are read.
 * The second works for about a millisecond, from a zeroed `progress`, and returns whether to go
 * on. */
void statistics_flush(struct statistics *statistics);
bool statistics_flush_some(struct statistics *statistics, struct flush_progress *progress);

/* Discards the summaries and the counters, but keeps the open spans and the notes. */
void statistics_clear(struct statistics *statistics);

/* Passes a copy of everything to `sink`. */
void statistics_pass(const struct statistics *statistics, struct sink *sink);

/* These pass data to `sink` and then reset it: each site's own summary and slowest spans, one row
 * of `cells`, the counters, or all of those after a flush. A summary goes as a digest. */
void statistics_move_sites(struct statistics *statistics, struct sink *sink);
void statistics_move_cell(struct statistics *statistics, uint32_t number, struct sink *sink);
void statistics_move_counters(struct statistics *statistics, struct sink *sink);
void statistics_move_all(struct statistics *statistics, struct sink *sink);

#endif
