/* The sink that keeps excerpts of each lane's events, in bounded memory, for the replay.
 *
 * Time is divided into periods, and a lane keeps its first events of each period. When it has kept
 * too many, its periods double. Periods start at multiples of their length, so all lanes keep the
 * same stretches of the run, in whatever order their batches arrive. */
#ifndef ANALYSIS_REPLAY_EXCERPTS_H
#define ANALYSIS_REPLAY_EXCERPTS_H

#include "event/catalog.h"
#include "event/sink.h"

/* A span, a claim, a send or a receive. */
struct lane_event {
    int64_t end_ns;
    union {
        int64_t duration_ns;
        uint64_t message;
    };
    uint32_t site;
    uint32_t bytes : 28;
    uint32_t kind : 3; /* enum event_kind */
    uint32_t is_accumulated : 1;
};

struct lane_excerpts {
    struct vector events; /* struct lane_event, in the order of their ends */
    uint64_t seen;        /* events, kept or not */
    int64_t block;
    int64_t full_until_ns; /* the end of the latest period that has all the events it may keep */
    unsigned period_bits;  /* a period lasts 2 to this power nanoseconds; 0 while all is kept */
    uint32_t in_period;    /* events kept in the latest period */
    bool failed;
};

enum { EXCERPTS_MAX_LANES = 4096 };

struct excerpts {
    struct sink sink;
    const struct catalog *catalog;
    struct vector lanes; /* struct lane_excerpts *, by track; NULL for one that is not kept */
    uint32_t lane_count;
    uint32_t length;   /* events that a lane keeps of one period */
    uint32_t capacity; /* and in all */
    uint32_t ample; /* events of all lanes, beyond which capacities shrink as far as is harmless */
    uint64_t missing_records; /* that were written, or would have been, and were not passed here */
    bool is_before_sampler;   /* it is given the spans that the trace file leaves out, too */
    bool failed;
};

/* `capacity` is a power of two: the most events that a lane keeps while the lanes are few. */
enum { EXCERPTS_FOR_VERDICT = 1 << 13, EXCERPTS_FOR_TIMELINE = 1 << 17 };

void excerpts_init(struct excerpts *excerpts, const struct catalog *catalog, uint32_t capacity);

/* Discards what was kept. The sink stays usable. */
void excerpts_clear(struct excerpts *excerpts);

static inline struct lane_excerpts *excerpts_of_track(const struct excerpts *excerpts,
                                                      uint32_t track)
{
    struct lane_excerpts **lane = vector_get(&excerpts->lanes, struct lane_excerpts *, track);
    return lane ? *lane : NULL;
}

/* A stretch of time in which events were left out. */
struct hole {
    int64_t from_ns;
    int64_t to_ns;
};

/* Appends the lane's holes. Returns false if memory ran out. */
bool excerpts_list_holes(const struct excerpts *excerpts, const struct lane_excerpts *lane,
                         struct vector *holes);

#endif
