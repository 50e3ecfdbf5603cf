/* The host's state for a tap and each of its lanes, shared by the files that drain and decode. */
#ifndef SOURCE_LANE_LANE_H
#define SOURCE_LANE_LANE_H

#include "source/lane/epoch.h"
#include "source/lane/lanes.h"
#include "source/lane/names.h"
#include "source/lane/record.h"
#include "source/lane/self_time.h"
#include "source/lane/tickets.h"

/* Decides when the poller stays awake for an echo.
 *
 * An echo bounds the device's clock tightly only if the beacon was fresh and the echo is seen at
 * once, and neither is so while the poller sleeps. A lane sends its echo at the end of a window, so
 * the poller can tell when one is coming. */
struct echo_watch {
    bool watching;
    int64_t since_ns;
    int64_t rest_until_ns;
};

struct echo_status {
    bool arrived;
    bool due;         /* within a round or two */
    int64_t error_ns; /* of the clock's fit; needed only if one is due */
};

/* Call this after each round. Returns whether to start the next one without sleeping. */
bool echo_watch_update(struct echo_watch *watch, struct echo_status echo, int64_t now_ns);

enum { LANE_MAX_DEPTH = 64, LANE_KNOWN_TRACKS = 4, LANE_LONG_SPANS = 8 };

/* An open span. */
struct frame {
    int64_t start_ticks;
    int64_t covered;
    uint32_t value;
    uint16_t site;
    bool has_value;
};

/* What the control records of the lane's current claim have said. */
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

    /* The latest accumulated span's start, as counted in self time and as shown on a timeline. */
    int64_t sum_counted_ticks;
    int64_t sum_shown_ticks;
};

struct known_track {
    const struct kernel_sites *kernel;
    uint32_t role;
    uint32_t track;
};

/* A site's latest closed span of more than an epoch. */
struct long_span {
    int64_t end_ticks;
    uint32_t site;
};

struct lane {
    struct gt_record *slot; /* the next to read */
    struct gt_record *end;  /* of its chunk */
    struct chunk_use use;
    const struct gt_record *lost_before; /* a record missing before this slot will never arrive */
    uint32_t index;
    bool will_echo; /* its writer sends an echo at the end of this window */
    bool has_lost;  /* it has had a gap, a skipped iteration or an invalid record */
    struct claim claim;

    bool has_extra;
    uint32_t extra_narrow;
    uint64_t extra_wide;
    struct self_time self_time; /* a short drain reads only up to its history */

    uint64_t counts[GT_COUNTS]; /* the mailbox's, as last read */
    struct record place_record; /* awaits the claim's opening record; or all zeros */
    struct known_track known_tracks[LANE_KNOWN_TRACKS];
    uint32_t tracks_cached;
    struct long_span long_spans[LANE_LONG_SPANS];

    /* A valid record that an audit found beyond `slot`, and the number of audits since. */
    const struct gt_record *witness;
    uint32_t witness_audits;
    bool is_wiped; /* its present chunk has been counted as that */

    struct frame frames[LANE_MAX_DEPTH];
};

/* A compact copy of a lane's position, which is enough to test it for a new record. */
struct used_lane {
    const struct gt_record *slot;
    struct lane *lane;
    uint32_t lap;
};

static inline struct used_lane lane_as_used(struct lane *lane)
{
    return (struct used_lane){MIN(lane->slot, lane->end - 1), lane, lane->use.lap};
}

enum { PENDING_SPANS = 8 * BATCH_EVENTS };

/* Outermost spans not yet added to the lane's self time, which adds several batches almost as fast
 * as one. They all lie in one epoch; see epoch.h. */
struct pending_spans {
    _Alignas(64) uint32_t starts[PENDING_SPANS + VECTOR_SLACK]; /* the low words */
    uint32_t lengths[PENDING_SPANS + VECTOR_SLACK];
    int64_t epoch; /* its first tick */
    size_t count;

    /* A vector decoder's notes for span_run_commit. On its stack they would have to be cleared. */
    uint64_t parents[BATCH_EVENTS / 64 + 1];
};

enum { GROUP_LANES = 32, LOOKAHEAD_CHUNKS = 40 };

/* The chunks of the group of lanes that a polling thread is draining; see lookahead.h. */
struct lookahead {
    size_t lane_count;
    ptrdiff_t distance_bytes; /* from a slot of the present chunk to one that is wanted soon */
    const struct gt_record *first_slots[GROUP_LANES];
    size_t lane; /* the one being drained */
    size_t step; /* how many of that lane's planned chunks have been read */
    uint8_t counts[GROUP_LANES];
    struct planned_chunk {
        uint32_t number;
        uint32_t ticket; /* of its link, if it has one */
    } chunks[GROUP_LANES][LOOKAHEAD_CHUNKS];
};

/* What one polling thread needs to turn a lane's records into batches. */
struct decoder {
    struct lanes *lanes;
    struct sink *sink;
    struct clock_view view;
    struct lookahead lookahead;

    /* These cover the current round, which is one pass over all the lanes. */
    uint64_t counters[TRACE_COUNTERS];
    int64_t worst_error_ns;
    struct clock_point arrival; /* the record seen soonest after its stamp; 0 ns for none */
    uint64_t max_taken;         /* from one lane */
    bool is_echo_due;
    bool has_seen_jump;
    int64_t jump_ticks; /* of the record that showed it */

    /* The batch. It is in `columns` until it has an event that they cannot hold. */
    size_t count;
    bool in_events;
    bool is_plain;
    bool has_tags;
    int64_t newest_ticks;
    int64_t middle_ticks; /* of the time range that the columns can hold */
    struct event events[BATCH_EVENTS];
    _Alignas(64) struct columns columns;
    struct pending_spans pending;
};

struct lanes {
    struct source source;
    struct lanes_setup setup;
    struct lane_names names;
    struct tickets tickets;
    uint32_t device;
    bool paused;
    bool begins_idle_spans; /* a lane has been seen in an idle span from GT_BEGIN */

    struct vector used;     /* struct used_lane, in the order first claimed */
    struct lane **by_index; /* NULL for one never claimed */
    uint32_t *chunk_lanes;  /* atomic: the lane that each chunk last went to */
    uint64_t unclaimed;
    int64_t next_audit_ns;

    struct clock_fit clock;
    struct gt_record echo;      /* the latest that was given to the clock's fit */
    int64_t first_start_ticks;  /* as in clock_view, once the clock has jumped */
    int64_t unsettled_until_ns; /* after a jump */
    int64_t step_ticks;         /* the smallest timer step reported, or 0 */
    struct echo_watch echo_watch;
    int64_t opened_ns;
    int64_t round_ns; /* when the previous round began */

    struct decoder *decoders[CREW_MAX_THREADS]; /* by thread; the first always exists */
};

static inline struct lanes *lanes_of(struct source *source)
{
    return CONTAINER_OF(source, struct lanes, source);
}

static inline int64_t lanes_error_at_ns(const struct lanes *lanes, int64_t ns)
{
    return clock_fit_error_ns(&lanes->clock, clock_fit_near(&lanes->clock, ns).ticks);
}

/* decoder.c. decoder_new returns NULL if memory ran out. */
struct decoder *decoder_new(struct lanes *lanes);
/* Both publish the time as the beacon, and update the decoder's view of the clock. */
void decoder_set_time(struct decoder *decoder, int64_t now_ns);
int64_t decoder_read_clock(struct decoder *decoder);
/* Adds an event, with the claim's tag. There is always room for one more. */
void decoder_add(struct decoder *decoder, const struct claim *claim, struct event event);
/* Extends the batch to `count` events, with the spans that the fast path put in the columns. */
void decoder_keep_columns(struct decoder *decoder, const struct claim *claim, size_t count);
/* Passes on the events gathered from this lane. */
void decoder_flush(struct decoder *decoder, const struct lane *lane);

/* Unwraps a timestamp, and returns whether it lies within the life of the tap. */
static inline bool decoder_validate_time(struct decoder *decoder, uint64_t stamp, int64_t *ticks)
{
    *ticks = view_unwrap(&decoder->view, stamp);
    if (UNLIKELY(*ticks > decoder->view.latest_ticks)) /* this thread may have been stopped */
        decoder_read_clock(decoder);
    return *ticks >= decoder->view.earliest_ticks && *ticks <= decoder->view.latest_ticks;
}

/* round.c: the source's drain function, and its last step, which reports counters and the grant. */
enum pressure lanes_drain(struct source *source, bool thorough);
void lanes_end_round(struct lanes *lanes);

/* control_block.c. lanes_read_echo returns whether there was a new echo. */
bool lanes_read_echo(struct lanes *lanes);
void lanes_read_control_block(struct lanes *lanes);
void lanes_read_mailbox(struct lanes *lanes, struct lane *lane);

/* audit.c: skips the slots that have long been missing. Returns whether any is still missing. */
bool lanes_audit(struct lanes *lanes);
/* A lane is blocked if its next record has arrived with an impossible time, as after a long jump of
 * the clock. The second function is for when no echo or witness can come any more. */
bool lane_is_blocked(struct decoder *decoder, const struct lane *lane);
void lanes_count_blocked(struct lanes *lanes);

/* drain.c: decodes up to about `max_records`, and returns how many it found. */
uint64_t drain_lane(struct decoder *decoder, struct lane *lane, uint64_t max_records);
void lane_enter_chunk(struct lanes *lanes, struct lane *lane, struct chunk_use use);
/* Moves a lane from its link's slot to the next chunk. */
void lane_switch_chunk(struct lanes *lanes, struct lane *lane, uint32_t ticket,
                       struct chunk_use next);
/* Returns false if the host lost track of this lane, and its chunk has gone to another. */
static inline bool lane_has_chunk(const struct lanes *lanes, const struct lane *lane)
{
    return __atomic_load_n(&lanes->chunk_lanes[lane->use.chunk], __ATOMIC_RELAXED) == lane->index;
}

enum record_status {
    RECORD_DELIVERED,
    RECORD_PROTOCOL, /* valid, and written by the protocol rather than by a macro */
    RECORD_INVALID,  /* stored by the writer, but unusable */
    RECORD_REJECTED  /* a stray store, which the writer may yet overwrite */
};

/* decode_record.c. lane_start_track finds or makes the track for the lane's kernel and role. */
enum record_status lane_take_record(struct decoder *decoder, struct lane *lane,
                                    const struct record *record);
void lane_start_track(struct decoder *decoder, struct lane *lane, int64_t ticks);

/* stamps.c. lane_check_stamp rejects a record that shows a jump of the clock. Once the round has
 * ended, lanes_follow_jump moves the clock's fit to that record, and returns true. */
enum record_status lane_check_stamp(struct decoder *decoder, struct lane *lane, int64_t ticks);
bool lanes_follow_jump(struct lanes *lanes);
/* Call this before the first decoder's view has followed the jump. */
void lanes_distrust_earlier_spans(struct lanes *lanes, int64_t new_ticks);
/* Call this before a round. It acts if the host has been stopped for a whole wrap. */
void lanes_distrust_unread(struct lanes *lanes, int64_t now_ns);
/* Returns whether a closed span may really be `wrap_ticks` longer. */
bool lane_span_may_have_wrapped(struct lane *lane, uint32_t site, int64_t start_ticks,
                                int64_t end_ticks, int64_t wrap_ticks);

/* control_records.c */
enum record_status lane_take_control(struct decoder *decoder, struct lane *lane,
                                     const struct record *record);
bool control_has_time(uint32_t type);
void lane_forget_claim(struct decoder *decoder, struct lane *lane);
/* Discards the open spans whose GT_SITE_BIT is in `sites`, and counts them as unpaired. */
void lane_abandon_spans(struct decoder *decoder, struct lane *lane, uint64_t sites);

#endif
