/* The host's state for a tap and each of its lanes, shared by the files that drain and decode. */
#ifndef SOURCE_LANE_H
#define SOURCE_LANE_H

#include "backend/clock_fit.h"
#include "source/echo_watch.h"
#include "source/lane_names.h"
#include "source/lanes.h"
#include "source/self_time.h"

enum { LANE_MAX_DEPTH = 64, LANE_NAME_BYTES = 2 * GT_NAME_BYTES_PER_HALF * GT_NAME_RECORDS };

/* A span that has begun. */
struct frame {
    int64_t start_ticks;
    int64_t covered;
    uint32_t value;
    uint16_t site;
    bool has_value;
};

/* What the current claim has said of itself. */
struct claim {
    struct kernel_sites *kernel;
    struct place place;
    uint64_t launch;
    uint64_t operation;
    uint64_t roles_seen; /* a bit for each, modulo 64 */
    uint64_t skipped;
    int64_t opened_ticks;
    uint32_t channel;
    uint32_t role;
    uint32_t track; /* NONE until the first event in this role */
    uint32_t depth;
    bool in_gap;

    /* The cycle counter's rate is measured against the timer. */
    bool cycle_rate_settled;
    uint64_t anchor_cycles;
    int64_t anchor_ticks;
    double ticks_per_cycle;
};

struct lane {
    struct gt_mailbox *mailbox;
    uint64_t tail;
    uint64_t vouched; /* the writer says that everything before this has arrived */

    /* The mailbox's counts, as last read. */
    uint64_t dropped;
    uint64_t paused;
    uint64_t waited_ticks;

    uint64_t echo_due; /* about where the writer's window ends */
    uint32_t index;
    struct claim claim;

    bool has_extra;
    uint32_t extra_narrow;
    uint64_t extra_wide;
    struct self_time self_time; /* a short turn needs only its start, and what is above */

    /* The claim being announced. */
    size_t name_length;
    char name[LANE_NAME_BYTES + 1];
    struct place next_place;
    uint64_t next_launch;

    struct frame frames[LANE_MAX_DEPTH];
};

/* All that it takes to see that a lane has nothing new. */
struct used_lane {
    const struct gt_record *slot; /* at its tail */
    struct lane *lane;
    uint32_t lap;
    bool is_vouched; /* so there is something in that slot, even if spoiled */
};

/* The clock mapping as of a moment ago. A stamp is unwrapped to the ticks nearest `origin`. */
struct clock_view {
    struct clock_point origin;
    double ns_per_tick;
    int64_t earliest_ticks; /* a stamp outside these two is a stray store */
    int64_t latest_ticks;
};

enum { PLAIN_ROOM_SPANS = 4 * BATCH_EVENTS };

/* Where plain_spans.c puts what it decodes. */
struct plain_room {
    /* In ticks, of the spans that the lane's self time has yet to hear of. It takes several
     * batches' for little more than one's. */
    _Alignas(64) int64_t starts[PLAIN_ROOM_SPANS];
    int64_t lengths[PLAIN_ROOM_SPANS];

    uint64_t values[BATCH_EVENTS]; /* with PLAIN_SPANS_HAS_VALUE, or 0 */
    struct columns columns;
    size_t start_count;
};

struct lanes {
    struct source source;
    struct lanes_setup setup;
    struct lane_names names;
    uint32_t device;
    bool paused;

    struct vector used; /* struct used_lane, in the order first claimed */
    uint8_t *is_used;
    uint64_t unclaimed;

    struct clock_fit clock;
    struct clock_view view;
    struct echo_watch echo_watch;
    struct echo_news echo_news; /* of this round */
    int64_t opened_ns;

    /* Of the lane being drained. */
    uint64_t tallies[TALLIES];
    int64_t newest_ticks;
    size_t event_count;
    size_t column_count;  /* the first so many are in the columns, rather than in `events` */
    size_t plain_count;   /* of them, as struct batch means it */
    size_t bounded_count; /* of them, those that error_ns covers */
    int64_t error_ns;
    bool has_tags;
    struct event events[BATCH_EVENTS];
    struct plain_room plain;
};

static inline struct gt_record *lane_slot(const struct lane *lane, uint64_t position,
                                          uint32_t ring_records)
{
    return (struct gt_record *)(lane->mailbox + 1) + (position & (ring_records - 1));
}

static inline uint32_t label_of(uint64_t first, uint64_t second)
{
    return (uint32_t)(first >> GT_PAYLOAD_BITS & GT_HALF_LABEL_MASK) |
           (uint32_t)(second >> GT_PAYLOAD_BITS & GT_HALF_LABEL_MASK) << GT_HALF_LABEL_BITS;
}

static inline int64_t view_unwrap(const struct clock_view *view, uint64_t stamp)
{
    unsigned spare_bits = 64 - GT_PAYLOAD_BITS;
    int64_t ahead = (int64_t)((stamp - (uint64_t)view->origin.ticks) << spare_bits) >> spare_bits;
    return view->origin.ticks + ahead;
}

static inline int64_t view_length_ns(const struct clock_view *view, int64_t ticks)
{
    return (int64_t)((double)ticks * view->ns_per_tick);
}

static inline int64_t view_time_ns(const struct clock_view *view, int64_t ticks)
{
    return view->origin.ns + view_length_ns(view, ticks - view->origin.ticks);
}

static inline struct lanes *lanes_of(struct source *source)
{
    return CONTAINER_OF(source, struct lanes, source);
}

static inline int64_t lanes_error_at_ns(const struct lanes *lanes, int64_t ns)
{
    return clock_fit_error_ns(&lanes->clock, clock_fit_near(&lanes->clock, ns).ticks);
}

/* The release pairs with the writer's acquire of the tail: these slots have been read. */
static inline void lanes_publish_tail(const struct lanes *lanes, struct gt_mailbox *mailbox,
                                      uint64_t tail)
{
    __atomic_store_n(&mailbox->tail, tail | (lanes->paused ? GT_TAIL_PAUSED : 0), __ATOMIC_RELEASE);
}

/* lanes.c: publishes the time as the beacon, and renews the view. The second reads the clock. */
void lanes_set_time(struct lanes *lanes, int64_t now_ns);
int64_t lanes_look_at_clock(struct lanes *lanes);
/* lanes.c: notes the error bound of the events so far. Call it before the fit that mapped them
 * moves. */
void lanes_bound_events(struct lanes *lanes);
/* lanes.c: passes on the events gathered from this lane. */
void lanes_flush(struct lanes *lanes, struct lane *lane);

/* lanes_round.c: the source's drain. */
enum pressure lanes_drain(struct source *source, bool thorough);

/* lane_decode.c: takes records until one has not arrived or the lane has had its turn. */
void lane_decode(struct lanes *lanes, struct lane *lane);

/* lane_decode.c: makes the track for the lane's kernel and role, once it has something to show. */
void lane_start_track(struct lanes *lanes, struct lane *lane, int64_t ticks);

enum verdict {
    VERDICT_DELIVERED,
    VERDICT_PROTOCOL,  /* sound, and not the user's */
    VERDICT_INVALID,   /* the writer's own, but unusable */
    VERDICT_UNBELIEVED /* a stray store, perhaps ahead of the writer */
};

/* lane_notes.c */
enum verdict lane_take_note(struct lanes *lanes, struct lane *lane, uint32_t note, uint64_t first,
                            uint64_t second);
void lane_forget_claim(struct lanes *lanes, struct lane *lane);
/* Gives up on the open spans whose GT_SITE_BIT is in `sites`. */
void lane_abandon_spans(struct lanes *lanes, struct lane *lane, uint64_t sites);

/* Unwraps a stamp, and says whether the device could have made it. */
static inline bool lanes_believe(struct lanes *lanes, uint64_t stamp, int64_t *ticks)
{
    *ticks = view_unwrap(&lanes->view, stamp);
    if (UNLIKELY(*ticks > lanes->view.latest_ticks)) /* this thread may have been stopped */
        lanes_look_at_clock(lanes);
    return *ticks >= lanes->view.earliest_ticks && *ticks <= lanes->view.latest_ticks;
}

#endif
