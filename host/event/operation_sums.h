/* Sums of operations, which is how a trace covers those that it left out. */
#ifndef EVENT_OPERATION_SUMS_H
#define EVENT_OPERATION_SUMS_H

#include "event/operation.h"
#include "event/paired_difference.h"

/* A sum, and whether anything was measured for it. */
struct measured {
    double total_ns;
    bool any;
};

struct totals {
    uint64_t count;
    uint64_t timed;
    uint64_t bytes;
    uint64_t total_ns;
    uint64_t unsized_ns; /* of that, in operations whose size is not known */
    double timed_bytes;
    double bus_bytes; /* of the timed */
    bool lacks_bus_bytes;
    uint64_t network_steps;
    struct measured queued;
    struct measured launch;
    struct measured waits[WAITS];
};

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

    /* Of a stall. */
    uint64_t bytes;
    uint64_t transfer_ns;
    uint64_t worst_ns;
};

/* One row of a strand, a size or a part, on its way to or from a trace. The kinds are stored there.
 */
struct operation_sums {
    enum sums_kind { SUMS_OF_STRAND, SUMS_OF_SIZE, SUMS_OF_PART } kind;
    const char *name;
    const char *category;
    uint32_t process;
    uint32_t member; /* or NONE, like the site and the peer */
    uint32_t site;
    uint32_t peer;

    struct totals totals;
    uint64_t highest;
    bool has_unnumbered;
    uint64_t up_to_bytes;
    struct part_row part; /* of its key, only the channel counts */
};

#endif
