/* A rank's episodes of degradation, read from its notes. */
#ifndef ANALYSIS_STATISTICS_ALERT_NOTES_H
#define ANALYSIS_STATISTICS_ALERT_NOTES_H

#include "analysis/statistics/notes.h"
#include "base/table.h"

/* Its strings are never NULL, but for `kernel` and `advice`. */
struct episode {
    uint64_t number;
    const char *name;
    const char *kind;
    const char *kernel;
    const char *advice;
    bool of_throughput;
    bool ended;
    int64_t time_ns;
    double expected;
    double actual;
    double factor;
    int64_t cost_ns; /* as last noted */
};

/* Appends a struct episode for each, the oldest first, with its strings interned in `names`. A note
 * that makes no sense is passed over. */
void alert_notes_read(const struct notes *notes, struct table *names, struct vector *episodes);

/* Likewise, but only those that have not ended. */
void alert_notes_read_standing(const struct notes *notes, struct table *names,
                               struct vector *episodes);

/* "mma in decode took 2.00 ms, against a baseline of 1.00 ms: 2.0 times as long". */
void episode_describe(const struct episode *episode, char *out, size_t size);

#endif
