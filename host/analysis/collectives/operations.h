/* The sink that adds operations up, and keeps each rank's latest for matching. */
#ifndef ANALYSIS_COLLECTIVES_OPERATIONS_H
#define ANALYSIS_COLLECTIVES_OPERATIONS_H

#include "analysis/collectives/history.h"
#include "event/catalog.h"
#include "event/sink.h"

enum {
    OPERATIONS_MAX_ROWS = 1 << 20,  /* of each table */
    OPERATIONS_MAX_PEERS = 1 << 19, /* past this many strands, a rank's further peers share one */
    OPERATIONS_LIVE_HISTORY = 1 << 11,
    OPERATIONS_FULL_HISTORY = 1 << 20
};

/* What must agree among the ranks. */
struct signature {
    const char *datatype;
    uint64_t count;
    int64_t root;
};

/* One rank's operations of one function, or its sends or receives with one peer. */
struct strand {
    struct strand_key {
        const char *name;
        const char *category;
        uint32_t member;
        int32_t peer; /* -1 but for sends and receives */
    } key;
    const struct function *function;
    struct totals totals;
    struct history history;
    int64_t shift; /* added to an imported rank's sequences, to bring it into step */
    bool has_unnumbered;
    struct vector open; /* struct history_entry, with ages; negative if it has not started */
};

struct size_row {
    struct size_key {
        const char *name;
        const char *category;
        uint64_t up_to_bytes;
    } key;
    struct totals totals;
    bool of_kernels; /* imported: the category, if any, is the function in the name */
};

/* It counts what it has no room for in the sinks that follow it. */
struct operations {
    struct sink sink;
    const struct catalog *catalog;
    size_t history_length;

    struct table strands;
    struct table sizes;
    struct table parts;
    struct table signatures;
    struct vector with_open; /* struct strand * */
    struct vector scratch;
};

void operations_init(struct operations *operations, const struct catalog *catalog,
                     size_t history_length);
void operations_free(struct operations *operations);

void operations_pass_sums(const struct operations *operations, struct sink *sink);

/* Forgets the sums. Ranks stay matched by what they have entered. */
void operations_clear(struct operations *operations);

/* For a process whose trace starts again. Only the sums by size keep what it added. */
void operations_forget(struct operations *operations, uint32_t process);

void totals_merge(struct totals *into, const struct totals *from);

#endif
