/* Sums of operations, which a trace stores in place of operations that it leaves out. */
#ifndef EVENT_OPERATION_SUMS_H
#define EVENT_OPERATION_SUMS_H

#include "event/operation.h"
#include "event/paired_difference.h"

/* A sum, and whether anything was measured for it. */
struct measured {
    double total_ns;
    bool any;
};

/* The sums over a group of operations. */
struct totals {
    uint64_t count;
    uint64_t timed; /* how many of them have a duration */
    uint64_t bytes;
    uint64_t total_ns;
    uint64_t unsized_ns; /* the part of total_ns in operations of unknown size */
    double timed_bytes;
    double bus_bytes; /* of those that have a duration */
    bool lacks_bus_bytes;
    uint64_t network_steps;
    struct measured queued;
    struct measured launch;
    struct measured waits[WAITS];
};

/* The sums of one part of many operations: a channel, a site on a channel, or a stall. */
struct part_row {
    struct part_key {
        const char *name; /* of the operation */
        uint32_t process;
        uint32_t member;
        uint32_t channel; /* NONE for a transfer's stall */
        uint32_t site;
    } key;
    uint64_t count;
    uint64_t total_ns;
    struct paired_difference difference; /* of a channel's own time, over the other channels' */

    /* These are only for a stall. */
    uint64_t bytes;
    uint64_t transfer_ns;
    uint64_t worst_ns;
};

/* One row of sums on its way to or from a trace: those of a member's calls of one function, of one
 * size class, or of one part. Traces store the kind's number. */
struct operation_sums {
    enum sums_kind { SUMS_OF_SEQUENCE, SUMS_OF_SIZE, SUMS_OF_PART } kind;
    const char *name;
    const char *category;
    uint32_t process;
    uint32_t member; /* or NONE, like the site and the peer */
    uint32_t site;
    uint32_t peer;

    struct totals totals;
    uint64_t highest; /* the highest sequence + 1 */
    bool has_unnumbered;
    uint64_t up_to_bytes;
    struct part_row part; /* of its key, only the channel counts */
};

#endif
