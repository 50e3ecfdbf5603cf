/* The sink that keeps a job's events in a temporary file, in the order of their arrival. A row can
 * be made only after the last file is read, when ranks, tracks' names and clocks are known. */
#ifndef EXPORT_TABLE_STORE_H
#define EXPORT_TABLE_STORE_H

#include <stdio.h>

#include "base/status.h"
#include "event/sink.h"

struct store {
    struct sink sink;
    uint64_t rows;
    struct vector site_rows;  /* uint64_t, by site */
    struct vector track_rows; /* uint64_t, by track */
    uint64_t counters[TRACE_COUNTERS];
    uint64_t summarized; /* events that came only as statistics */

    struct vector open; /* for each process, a vector of struct instance */
    struct buffer pending;
    FILE *file;
    int error;
    struct reader bytes; /* the whole file, once it is closed */
};

/* Events of one track and place, as they come back. An open span's duration is its age. */
struct stored_batch {
    struct event events[BATCH_EVENTS];
    struct reader details[BATCH_EVENTS];
    size_t count;
    uint32_t track;
    struct place place;
    bool is_open;
};

void store_init(struct store *store);

/* Call this after the last event. It adds the spans that are still open, and sets `bytes`. */
gt_status store_close(struct store *store);

/* Takes the next batch from a copy of the store's `bytes`, which must have some left. */
void store_read_batch(struct reader *bytes, struct stored_batch *batch);

void store_free(struct store *store);

#endif
