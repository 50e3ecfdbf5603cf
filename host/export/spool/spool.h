/* The spool is the sink from which exports and the HTML timeline are made. It takes events in any
 * order, and gives them back sorted by track and time. What does not fit in memory goes to disk. */
#ifndef EXPORT_SPOOL_SPOOL_H
#define EXPORT_SPOOL_SPOOL_H

#include "base/io/sorter.h"
#include "event/catalog.h"
#include "event/sink.h"

/* A track's events come back in sections. A counter's is SECTION_COUNTERS plus its site. */
enum section { SECTION_SLICES, SECTION_DELIVERIES, SECTION_COUNTERS };

/* The duration in an open span's key, which sorts it before the spans inside it. */
#define SPOOL_OPEN INT64_MAX

/* Orders events. Of spans that start together the longest is first, as it encloses the others. */
struct spool_key {
    int64_t time_ns; /* on its process's own clock */
    int64_t duration_ns;
    uint64_t serial; /* the order of arrival */
    uint32_t track;
    uint32_t section;
};

/* An event, with its place in the order and what its batch said of it. */
struct spooled {
    struct spool_key key;
    struct event event; /* an open span's duration is its age */
    struct place place;
    uint64_t details_at : 40; /* in the spool's file of details */
    uint64_t details_size : 24;
};

_Static_assert(sizeof(struct spooled) % 128 != 0, "sorting would use only half of the CPU's cache");

/* How many events a track has, and the time that they cover. */
struct spool_extent {
    uint64_t count;
    int64_t first_ns;
    int64_t last_ns;
};

struct spool {
    struct sink sink;
    const struct catalog *catalog;

    /* If set, this is called for each event. Details are kept only with `sink.wants_arguments`. */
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

/* Call this after the last event. The catalog's processes must have their final clocks. */
void spool_close(struct spool *spool);

/* Returns the next event, valid until the next call; NULL at the end, or after a failure. */
const struct spooled *spool_next(struct spool *spool);
struct reader spool_details(struct spool *spool, const struct spooled *spooled);

/* These convert a process's or a track's time to the shared clock. Aligned ranks go on the first
 * rank's clock, and the others by their wall clocks. */
int64_t spool_process_ns(const struct spool *spool, uint32_t number, int64_t time_ns);
int64_t spool_shared_ns(const struct spool *spool, uint32_t track, int64_t time_ns);

/* These do the same without a spool. The first returns wall-clock time less the shared clock's. */
int64_t shared_epoch_offset_ns(const struct catalog *catalog);
int64_t process_shared_ns(const struct process *process, int64_t epoch_offset_ns, int64_t time_ns);

static inline bool process_has_wall_clock(const struct process *process)
{
    return process->epoch_offset_ns || process->import.has_wall_clock;
}

int spool_compare_keys(const void *a, const void *b);
gt_status spool_status(const struct spool *spool);
void spool_free(struct spool *spool);

/* The order and the headings under which every timeline shows ranks and tracks. */
enum track_family { FAMILY_THREADS, FAMILY_STREAMS, FAMILY_NCCL, FAMILY_LANES };

enum { TRACK_NAME_BYTES = 512 };

struct ordered_track {
    const struct track *track;
    int64_t rank;
    uint32_t number;
    enum track_family family;
    bool starts_process;
    bool starts_group; /* a family of one process; lanes have a group for each kernel */
};

/* Fills `ordered` with the tracks that have events. Returns false if memory ran out. */
bool track_order(const struct spool *spool, struct vector *ordered);

const char *track_group_name(const struct ordered_track *entry);

/* Writes a heading such as "rank 3 on node7". */
void process_describe(const struct process *process, char *out, size_t out_size);

#endif
