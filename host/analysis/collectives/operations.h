/* The sink that adds up operations (collectives and transfers), and keeps each rank's latest
 * collectives so that they can be matched across ranks. */
#ifndef ANALYSIS_COLLECTIVES_OPERATIONS_H
#define ANALYSIS_COLLECTIVES_OPERATIONS_H

#include "analysis/collectives/history.h"
#include "event/catalog.h"
#include "event/sink.h"

enum {
    OPERATIONS_MAX_ROWS = 1 << 20,  /* of each table */
    OPERATIONS_MAX_PEERS = 1 << 19, /* past this many sequences, new peers share one */
    OPERATIONS_LIVE_HISTORY = 1 << 11,
    OPERATIONS_FULL_HISTORY = 1 << 20
};

/* The arguments of a collective that must agree among the ranks. */
struct signature {
    const char *datatype;
    uint64_t count;
    int64_t root;
};

/* What is added to a range of an imported rank's sequence numbers, to match the others'. */
struct sequence_shift {
    int64_t first;
    int64_t last;
    int64_t by;
};

/* One rank's calls of one function on one communicator, such as all its AllReduces. Sends and
 * receives have a sequence for each peer. Call n on one rank matches call n on another. */
struct collective_sequence {
    struct sequence_key {
        const char *name;
        const char *category;
        uint32_t member;
        int32_t peer; /* -1 except for sends and receives */
    } key;
    const struct function *function;
    struct totals totals;
    struct history history;
    struct vector shifts; /* struct sequence_shift */
    bool is_renumbered;   /* its history has only the calls in `shifts`, with their new numbers */
    bool has_unnumbered;  /* some calls had no sequence number, and cannot be matched */
    struct vector open;   /* struct history_entry: unfinished calls, with their ages as durations */
};

struct size_row {
    struct size_key {
        const char *name;
        const char *category;
        uint64_t up_to_bytes;
    } key;
    struct totals totals;
    bool of_kernels; /* from imported kernels, whose category, if any, is their function */
};

/* What does not fit in the tables is counted as a loss in the sinks that follow this one. */
struct operations {
    struct sink sink;
    const struct catalog *catalog;
    size_t history_length;

    struct table sequences;
    struct table sizes;
    struct table parts;
    struct table signatures;
    struct vector with_open; /* struct collective_sequence * */
    struct vector scratch;
};

void operations_init(struct operations *operations, const struct catalog *catalog,
                     size_t history_length);
void operations_free(struct operations *operations);

/* Passes every row of sums to a sink, such as the one that writes a trace. */
void operations_pass_sums(const struct operations *operations, struct sink *sink);

/* Resets the sums. It keeps each highest sequence number, so that ranks can still be matched. */
void operations_clear(struct operations *operations);

/* Drops what a process added, when its trace starts again. Only the sums by size keep it. */
void operations_forget(struct operations *operations, uint32_t process);

void totals_merge(struct totals *into, const struct totals *from);

#endif
