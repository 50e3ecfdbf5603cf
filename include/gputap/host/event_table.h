/* A job's events as a table with a row for each, for any library that takes Arrow's C stream
 * interface. docs/export.md lists the columns. */
#ifndef GPUTAP_HOST_EVENT_TABLE_H
#define GPUTAP_HOST_EVENT_TABLE_H

#include "analysis.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gt_event_table gt_event_table;

/* Arrow's own headers define it. */
struct ArrowArrayStream;

/* Something that the job did, and that the table has no rows for. It may gain fields at its end. */
struct gt_omission {
    const char *cause; /* one word, such as "dropped", "sampled_out" or "no_end" */
    uint64_t count;
    const char *meaning; /* words that follow the count */
};

/* Reads the traces, and keeps their events in a temporary file. `options` may be NULL. */
GT_API gt_status gt_event_table_read(const struct gt_trace_options *options,
                                     gt_event_table **table);

GT_API uint64_t gt_event_table_rows(const gt_event_table *table);

/* Returns NULL past the last one. The table is complete if there is none. */
GT_API const struct gt_omission *gt_event_table_omission(const gt_event_table *table, size_t index);

/* Starts a stream of all the rows, which the caller releases. Several may be read at once. */
GT_API gt_status gt_event_table_stream(const gt_event_table *table,
                                       struct ArrowArrayStream *stream);

/* Its streams, and the arrays that they made, stay valid until they are released. */
GT_API void gt_event_table_free(gt_event_table *table);

#ifdef __cplusplus
}
#endif

#endif
