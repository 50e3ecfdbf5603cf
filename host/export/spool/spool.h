/* The sink under every timeline. It takes events in any order, and gives them back track by track,
 * in order of time and on one clock. What does not fit its memory waits in temporary files. */
#ifndef EXPORT_SPOOL_SPOOL_H
#define EXPORT_SPOOL_SPOOL_H

#include "base/io/sorter.h"
#include "event/catalog.h"
#include "event/sink.h"

/* A track's events come back in these groups. Each counter has its own: this one plus its site. */
enum section { SECTION_SLICES, SECTION_DELIVERIES, SECTION_COUNTERS };

/* The duration of an open span. */
#define SPOOL_OPEN INT64_MAX

/* Of spans that start together the longest is first, so a span comes before those inside it. */
struct spool_key {
    int64_t time_ns;
    int64_t duration_ns;
    uint64_t serial;
    uint32_t track;
    uint32_t section;
};

/* An event, with its place in the order and what its batch said of it. */
struct spooled {
    struct spool_key key;
    struct event event; /* an open span's duration is its age */
    struct place place;
    uint64_t details_at; /* in the spool's file of details */
    uint32_t details_size;
};

/* Of a track. */
struct spool_extent {
    uint64_t count;
    int64_t first_ns;
    int64_t last_ns;
};

struct spool {
    struct sink sink;
    const struct catalog *catalog;

    /* A user of the spool may set this, and `sink.wants_arguments` to have details kept. */
    void (*added)(struct spool *spool, const struct spooled *spooled);

    struct sorter events;
    uint64_t count;
    struct vector extents; /* struct spool_extent, by track */
    struct vector open;    /* for each process, a vector of struct instance */
    uint64_t counters[TRACE_COUNTERS];

    FILE *details_file;
    uint64_t details_size;
    struct buffer details;
    int error;

    /* Set by spool_close. The times are on the shared clock. */
    int64_t epoch_offset_ns;
    int64_t first_ns;
    int64_t last_ns;
};

void spool_init(struct spool *spool, const struct catalog *catalog);

/* Ends the taking. The catalog's processes must have their final clocks. */
void spool_close(struct spool *spool);

/* Valid until the next call. NULL at the end, or after a failure. */
const struct spooled *spool_next(struct spool *spool);
struct reader spool_details(struct spool *spool, const struct spooled *spooled);

/* Aligned ranks go on the first rank's clock, and the others by their wall clocks. */
int64_t spool_process_ns(const struct spool *spool, uint32_t number, int64_t time_ns);
int64_t spool_shared_ns(const struct spool *spool, uint32_t track, int64_t time_ns);

static inline bool process_has_wall_clock(const struct process *process)
{
    return process->epoch_offset_ns || process->import.has_wall_clock;
}

int spool_compare_keys(const void *a, const void *b);
gt_status spool_status(const struct spool *spool);
void spool_free(struct spool *spool);

#endif
