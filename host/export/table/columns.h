/* Declares the columns of the table of events. docs/export.md says what each one means. */
#ifndef EXPORT_TABLE_COLUMNS_H
#define EXPORT_TABLE_COLUMNS_H

#include "event/catalog.h"
#include "export/table/store.h"

enum column_type {
    COLUMN_INT,
    COLUMN_UINT,
    COLUMN_BOOL,
    COLUMN_NAME, /* text that repeats, so rows hold indices into a dictionary */
    COLUMN_ARGUMENTS
};

/* What the rows of one stored batch have in common. */
struct row_context {
    const struct catalog *catalog;
    const struct track *track;
    const struct process *process;
    int64_t epoch_offset_ns; /* of the shared clock */
    struct place place;
    bool is_open;
};

/* One row's number in a column. `bits` counts only if the row has one. */
struct number {
    bool is_present;
    uint64_t bits;
};

/* A column has one of the functions, except that of the arguments. A NULL name is absent. */
struct column {
    const char *name;
    enum column_type type;
    struct number (*of_batch)(const struct row_context *context);
    struct number (*of_event)(const struct row_context *context, const struct event *event,
                              const struct site *site);
    const char *(*of_site)(const struct site *site);
    const char *(*of_track)(const struct row_context *context, char *room); /* NAME_MAX_BYTES */

    /* The names for which `of_event` gives indices. */
    const char *const *words;
    size_t word_count;
};

enum { MAX_COLUMNS = 48 };

extern const struct column table_columns[];
extern const size_t table_column_count;

#endif
