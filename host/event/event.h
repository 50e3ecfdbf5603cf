/* The one event model. Sources make batches of these, and sinks take them. */
#ifndef EVENT_EVENT_H
#define EVENT_EVENT_H

#include <string.h>

#include "base/buffer.h"

/* The numbers in this file are stored in traces: add to the ends, and never renumber. */
enum event_kind {
    EVENT_SPAN,
    EVENT_DELIVERY, /* a message's flight, from its send to its receipt; `value` is its priority */
    EVENT_COUNTER,  /* `value` is signed */
    EVENT_MARK,
    EVENT_SEND, /* `id`, `bytes`, and the priority in `value` */
    EVENT_RECEIVE,
    EVENT_LOG,   /* inside the span `id`; `value` is its gt_level */
    EVENT_CLAIM, /* a writer took up the lane; `value` is the driver's number for the launch */
    EVENT_KINDS
};

enum event_flags {
    EVENT_HAS_VALUE = 1,
    EVENT_FAILED = 2,
    EVENT_IN_CYCLES = 4, /* `bytes` holds cycles */
    EVENT_HAS_CHANNEL = 8,

    /* A span that sums the turns of a loop: `bytes` holds how many, and the duration is their
     * total. Its time is made up, and lies inside the span around it. It is never in a plain
     * batch. */
    EVENT_ACCUMULATED = 16
};

/* Times lie within this of zero, so that differences never overflow. It is the year 2116. */
#define EVENT_TIME_LIMIT_NS (INT64_MAX / 2)

struct event {
    int64_t time_ns; /* the start, on its process's clock */
    int64_t duration_ns;
    int64_t nested_ns; /* the part of a device span that other spans, or a gap, account for */
    uint64_t value;
    uint64_t bytes;
    uint64_t id; /* joins events: a host operation, a message, a launch and its kernel */
    uint32_t site;
    uint32_t channel;
    uint32_t details; /* 1 + the offset of its blob in the batch's details, or 0 */
    uint8_t kind;     /* always its site's */
    uint8_t flags;
};

_Static_assert(sizeof(struct event) == 64, "an event fills one cache line");

static inline bool event_has_duration(unsigned kind)
{
    return kind <= EVENT_DELIVERY;
}

/* A file may say anything, but no loop has more turns than this. */
#define EVENT_MAX_TURNS (UINT64_C(1) << 48)

static inline bool event_is_accumulated(const struct event *event)
{
    return event->flags & EVENT_ACCUMULATED;
}

/* How many spans it counts as: at least 1. */
static inline uint64_t event_turns(const struct event *event)
{
    return event_is_accumulated(event) ? CLAMP(event->bytes, 1, EVENT_MAX_TURNS) : 1;
}

/* The duration of its mean turn, to the nearest nanosecond. */
static inline int64_t event_turn_ns(const struct event *event)
{
    if (!event_is_accumulated(event))
        return event->duration_ns;
    uint64_t turns = event_turns(event);
    return (int64_t)(((uint64_t)event->duration_ns + turns / 2) / turns);
}

/* 0 where the field holds something else. */
static inline uint64_t event_bytes(const struct event *event)
{
    return event->flags & (EVENT_IN_CYCLES | EVENT_ACCUMULATED) ? 0 : event->bytes;
}

/* Where a lane's writer runs. -1 where that does not apply. */
struct place {
    int64_t block;
    int32_t thread;
    int32_t sm;
};

#define NOWHERE ((struct place){-1, -1, -1})

static inline bool place_is_same(struct place a, struct place b)
{
    return a.block == b.block && a.thread == b.thread && a.sm == b.sm;
}

enum { BATCH_EVENTS = 1024 };

#define COLUMNS_HAS_VALUE (UINT64_C(1) << 32)

/* What lanes mostly write, in a third of the room of events: spans in the order of their ends, with
 * no tag, bytes or failure. All zeros is an empty one. */
struct columns {
    int64_t times_ns[BATCH_EVENTS];
    int64_t durations_ns[BATCH_EVENTS + 8]; /* the rest is for vectors to read past the end */
    uint32_t sites[BATCH_EVENTS];
    struct event *room; /* where they become events, for a sink that needs those */

    /* Plain spans leave all this at zero. A parent begins before the previous span ends. */
    bool has_values;
    size_t parent_count;
    uint16_t parents[BATCH_EVENTS]; /* their indexes */
    int64_t nested_ns[BATCH_EVENTS];
    uint64_t values[BATCH_EVENTS]; /* COLUMNS_HAS_VALUE, above 32 bits */
};

static inline bool columns_are_plain(const struct columns *columns)
{
    return !columns->has_values && !columns->parent_count;
}

static inline void columns_set_nested(struct columns *columns, size_t index, int64_t nested_ns)
{
    columns->parents[columns->parent_count++] = (uint16_t)index;
    columns->nested_ns[index] = nested_ns;
}

/* Of one that holds `count` spans. */
static inline void columns_empty(struct columns *columns, size_t count)
{
    if (columns->has_values)
        memset(columns->values, 0, count * sizeof *columns->values);
    if (columns->parent_count)
        memset(columns->nested_ns, 0, count * sizeof *columns->nested_ns);
    columns->has_values = false;
    columns->parent_count = 0;
}

/* Up to BATCH_EVENTS events of one track, valid during the call that passes them. */
struct batch {
    const struct event *events;
    const struct columns *columns; /* in place of `events`, or NULL */
    size_t count;
    uint32_t track;
    struct place place;
    int64_t clock_error_ns;
    struct reader details;

    /* A promise that lets sinks skip work: there are only a lane's spans, one after another in
     * time, with no nesting, value, bytes or failure. */
    bool plain;
    bool has_tags; /* from a live lane: some of its spans are tagged with an operation */
};

/* GCC would build a returned event on the stack, and then stall in copying it. */
static inline void columns_copy_event(const struct columns *columns, size_t index,
                                      struct event *event)
{
    memset(event, 0, sizeof *event);
    event->time_ns = columns->times_ns[index];
    event->duration_ns = columns->durations_ns[index];
    event->site = columns->sites[index];
    if (columns->parent_count)
        event->nested_ns = columns->nested_ns[index];
    if (columns->has_values && columns->values[index]) {
        event->value = (uint32_t)columns->values[index];
        event->flags = EVENT_HAS_VALUE;
    }
}

static inline struct event columns_event(const struct columns *columns, size_t index)
{
    struct event event;
    columns_copy_event(columns, index, &event);
    return event;
}

static inline void columns_to_events(const struct columns *columns, size_t count,
                                     struct event *events)
{
    for (size_t i = 0; i < count; i++)
        columns_copy_event(columns, i, &events[i]);
}

/* From either form. */
static inline struct event batch_event(const struct batch *batch, size_t index)
{
    return batch->columns ? columns_event(batch->columns, index) : batch->events[index];
}

static inline void batch_copy_event(const struct batch *batch, size_t index, struct event *event)
{
    if (batch->columns)
        columns_copy_event(batch->columns, index, event);
    else
        *event = batch->events[index];
}

static inline struct batch batch_as_events(struct batch batch)
{
    if (batch.columns) {
        columns_to_events(batch.columns, batch.count, batch.columns->room);
        batch.events = batch.columns->room;
        batch.columns = NULL;
    }
    return batch;
}

/* A span with its whereabouts, outside any batch. If it is open, its duration is its age. */
struct instance {
    int64_t time_ns;
    int64_t duration_ns;
    uint64_t value;
    struct place place;
    uint32_t site;
    uint32_t track;
    bool has_value;
    int64_t stuck_ns; /* without progress, once the watchdog takes that for a hang */
};

/* The first LOSS_TALLIES are in the order of struct gt_loss, which says what they count. */
enum tally {
    TALLY_DELIVERED,
    TALLY_DROPPED,
    TALLY_INVALID,
    TALLY_UNCLAIMED,
    TALLY_SAMPLED_OUT,
    TALLY_PAUSED,
    TALLY_SKIPPED_ITERATIONS,
    TALLY_UNPAIRED,
    TALLY_UNMATCHED_MESSAGES,
    TALLY_WAITED_NS,
    TALLY_OVER_LIMIT,
    TALLY_DAMAGED_CHUNKS,
    TALLY_IGNORED_EVENTS,
    TALLY_OVERWRITTEN,

    /* What tracing cost. These are not losses. */
    TALLY_LANE_RECORDS,    /* that lanes delivered */
    TALLY_LANE_CLAIMS,     /* times that a lane was opened */
    TALLY_REFILLS,         /* times that a writer took a new chunk of the pool */
    TALLY_WAITS,           /* times that a writer waited for room */
    TALLY_DRAIN_NS,        /* that polling threads spent draining lanes */
    TALLY_SHARED_DRAIN_NS, /* the part of that spent on extra polling threads */
    TALLIES
};

#define LOSS_TALLIES TALLY_LANE_RECORDS

#endif
