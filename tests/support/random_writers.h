/* Writers that run seeded random programs in the simulated world, and know what the host should
 * make of each record. */
#ifndef SUPPORT_RANDOM_WRITERS_H
#define SUPPORT_RANDOM_WRITERS_H

#include "support/world.h"

enum { RANDOM_MAX_DEPTH = 6 };

struct expected_event {
    enum event_kind kind;
    gt_u32 site;
    uint64_t value;
    uint64_t turns; /* of an accumulated span, whose place in time is made up */
    int64_t end_ns;
    int64_t earliest_start_ns; /* a begin that waits for a chunk starts when it has one */
    int64_t latest_start_ns;
    bool is_given_up; /* a begin or an end that shares its GT_SITE_BIT was left out */

    const char *kernel;
    uint32_t block;
    uint32_t role; /* plus 1, or 0 */
    uint64_t operation;
};

/* What has really happened in a lane. */
struct lane_truth {
    struct vector expected; /* struct expected_event, in order; the checker takes them out */
    struct expected_event open[RANDOM_MAX_DEPTH];
    size_t depth;
    bool in_gap;
    int64_t quiet_since_ns; /* INT64_MAX during a macro */
};

struct random_writers {
    int64_t pace_ns; /* the mean time between one writer's macros */
    bool is_stopping;

    struct lane_truth *lanes;
    uint64_t written;
    uint64_t left_out;
    uint64_t unclaimed;
    uint64_t staged_claims;
    uint64_t closes_in_gaps;
    uint32_t hung_lane; /* NONE unless a writer hangs now */
};

extern struct random_writers writers;

/* The rig and the world must be open. */
void random_writers_open(int64_t pace_ns);
void random_writers_close(void);

/* Claims a lane, writes, closes it and starts again, until it is told to stop. */
void random_writer(void);

/* Stops within a span until the others are told to stop, and then writes some more. */
void hanging_writer(void);

#endif
