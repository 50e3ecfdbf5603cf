/* A job's events as a table, with a row for each. It is read as a stream of Arrow record batches.
 */
#ifndef EXPORT_TABLE_TABLE_H
#define EXPORT_TABLE_TABLE_H

#include <gputap/host/event_table.h>

#include "export/table/arrow.h"
#include "export/table/columns.h"

enum { RECORD_BATCH_ROWS = 1 << 17 };

/* The different names of one column, laid out as an Arrow array of large strings. */
struct dictionary {
    struct vector offsets; /* int64_t, one more than there are names */
    struct buffer text;
    struct vector indices; /* int32_t, by site or track; -1 if it has no name */
    const void *buffers[3];
};

/* Once finished it does not change, so any number of streams and threads may read it. */
struct gt_event_table {
    uint32_t references; /* atomic: its owner, its streams, and the arrays that they made */
    struct catalog catalog;
    struct store store;
    int64_t epoch_offset_ns;
    struct dictionary dictionaries[MAX_COLUMNS];
    struct vector omissions; /* struct gt_omission */
    void *zeros;             /* stands for any buffer of a record batch that is all zeros */
};

/* Returns an empty table, or NULL. Read the job into its catalog and its store's sink. */
gt_event_table *event_table_new(void);

/* Call this once, after the ranks' clocks have been aligned. */
gt_status event_table_finish(gt_event_table *table);

/* Adds a reference, which gt_event_table_free drops. */
gt_event_table *event_table_keep(const gt_event_table *table);

struct row_context event_table_context(const gt_event_table *table, uint32_t track);

/* omissions.c: lists what the job did that the table has no rows for. False if memory ran out. */
bool event_table_find_omissions(gt_event_table *table);

/* omissions.c: appends a line for each of them. */
void event_table_describe_omissions(const gt_event_table *table, struct buffer *text);

/* schema.c: returns false if memory ran out. */
bool event_table_schema(const gt_event_table *table, struct ArrowSchema *schema);

/* record_batch.c: makes the rows that come next in `bytes`, a copy of the store's, into a struct
 * array. Returns false if memory ran out. */
bool event_table_record_batch(const gt_event_table *table, struct reader *bytes,
                              struct ArrowArray *batch);

#endif
