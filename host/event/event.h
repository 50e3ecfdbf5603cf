/* The one event model. Sources make batches of events, and sinks take them. */
#ifndef EVENT_EVENT_H
#define EVENT_EVENT_H

#include "base/field.h"

/* Traces store the enumerations in this file: add to their ends, and never renumber. */
enum event_kind {
    EVENT_SPAN,
    EVENT_DELIVERY, /* a message's flight, from its send to its receipt; `value` is its priority */
    EVENT_COUNTER,  /* a sample of a counter; `value` is signed */
    EVENT_MARK,
    EVENT_SEND, /* has the message's `id` and `bytes`; `value` is its priority */
    EVENT_RECEIVE,
    EVENT_LOG,   /* inside the span `id`; `value` is its gt_level */
    EVENT_CLAIM, /* a writer took up the lane; `value` is the driver's number for the launch */
    EVENT_KINDS
};

enum event_flags {
    EVENT_HAS_VALUE = 1,
    EVENT_FAILED = 2,
    EVENT_IN_CYCLES = 4, /* it has `cycles` */
    EVENT_HAS_CHANNEL = 8,

    /* The span sums the `turns` of a loop, and its duration is their total. Its start is made up,
     * and lies inside the span around it. It is never in a plain batch. */
    EVENT_ACCUMULATED = 16,

    EVENT_HAS_FLOPS = 32 /* a span's `value` is its floating-point operations */
};

/* Times lie within this of zero, so that differences never overflow. It is the year 2116. */
#define EVENT_TIME_LIMIT_NS (INT64_MAX / 2)

/* A span or an instant. Its batch gives its track and place. */
struct event {
    int64_t time_ns; /* the start, on its process's clock */
    int64_t duration_ns;
    int64_t nested_ns; /* of a device span: the time taken by spans inside it, or by a gap */
    uint64_t value;    /* the number that its writer attached, which enum event_kind describes */
    union {
        uint64_t bytes;  /* event_bytes returns this only if neither flag below is set */
        uint64_t cycles; /* with EVENT_IN_CYCLES */
        uint64_t turns;  /* with EVENT_ACCUMULATED */
    };
    uint64_t id; /* joins events: a host region, a message, a launch and its kernel */
    uint32_t site;
    uint32_t channel;
    uint32_t details; /* 1 + the offset of its blob in the batch's details, or 0 */
    uint8_t kind;     /* enum event_kind, the same as its site's */
    uint8_t flags;
};

_Static_assert(sizeof(struct event) == 64, "an event fills one cache line");

/* The fields that a trace stores besides the site, the times and the details. A new field needs
 * only a row at the end: its position is its column, and its bit is the next one free, from 128. */
static const struct event_field {
    unsigned bit; /* set in the mask of an event for which the column has a number */
    size_t offset;
    size_t size;
    enum { STORE_AS_IS, STORE_CHANGE_IN_SITE, STORE_CHANGE_IN_TRACK } coding;
} event_fields[] = {
    {2, FIELD_OF(struct event, flags), STORE_AS_IS},
    {4, FIELD_OF(struct event, value), STORE_CHANGE_IN_SITE},
    {8, FIELD_OF(struct event, bytes), STORE_CHANGE_IN_SITE},
    {16, FIELD_OF(struct event, id), STORE_CHANGE_IN_TRACK},
    {32, FIELD_OF(struct event, channel), STORE_AS_IS},
};

enum { EVENT_FIELDS = COUNT_OF(event_fields) };

static inline bool event_has_duration(unsigned kind)
{
    return kind <= EVENT_DELIVERY;
}

/* A count of turns is clamped to this, since a damaged file may hold any number. */
#define EVENT_MAX_TURNS (UINT64_C(1) << 48)

static inline bool event_is_accumulated(const struct event *event)
{
    return event->flags & EVENT_ACCUMULATED;
}

/* Returns how many spans the event counts as, which is at least 1. */
static inline uint64_t event_turns(const struct event *event)
{
    return event_is_accumulated(event) ? CLAMP(event->turns, 1, EVENT_MAX_TURNS) : 1;
}

/* Returns the duration of the event's mean turn, to the nearest nanosecond. */
static inline int64_t event_turn_ns(const struct event *event)
{
    if (!event_is_accumulated(event))
        return event->duration_ns;
    uint64_t turns = event_turns(event);
    return (int64_t)(((uint64_t)event->duration_ns + turns / 2) / turns);
}

/* Returns the bytes that the event moved, or 0 if it has cycles or turns instead. */
static inline uint64_t event_bytes(const struct event *event)
{
    return event->flags & (EVENT_IN_CYCLES | EVENT_ACCUMULATED) ? 0 : event->bytes;
}

/* Where a lane's writer runs. A field that does not apply is -1. */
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

/* One span outside any batch, such as a slowest one. An open one's duration is its age. */
struct instance {
    int64_t time_ns;
    int64_t duration_ns;
    uint64_t value;
    struct place place;
    uint32_t site;
    uint32_t track;
    bool has_value;
    int64_t stuck_ns; /* time without progress, once the watchdog calls it a hang */
};

/* Counts kept for a whole trace. struct gt_loss explains the first LOSS_COUNTERS of them. */
enum trace_counter {
    COUNTER_DELIVERED,
    COUNTER_DROPPED,
    COUNTER_INVALID,
    COUNTER_UNCLAIMED,
    COUNTER_SAMPLED_OUT,
    COUNTER_PAUSED,
    COUNTER_SKIPPED_ITERATIONS,
    COUNTER_UNPAIRED,
    COUNTER_UNMATCHED_MESSAGES,
    COUNTER_WAITED_NS,
    COUNTER_OVER_LIMIT,
    COUNTER_DAMAGED_CHUNKS,
    COUNTER_IGNORED_EVENTS,
    COUNTER_OVERWRITTEN,

    /* What tracing cost. These are not losses. */
    COUNTER_LANE_RECORDS,    /* records that lanes delivered */
    COUNTER_LANE_CLAIMS,     /* times that a lane was opened */
    COUNTER_REFILLS,         /* times that a writer took a new chunk of the pool */
    COUNTER_WAITS,           /* times that a writer waited for room */
    COUNTER_DRAIN_NS,        /* time that polling threads spent draining lanes */
    COUNTER_SHARED_DRAIN_NS, /* the part of that spent on extra polling threads */

    /* In a process with lanes on the CPU, these are sums over the program's threads. */
    COUNTER_CPU_RUNNING_NS,
    COUNTER_CPU_WAITING_NS, /* ready to run, but without a CPU */

    /* Parts of the losses above, which have remedies of their own. */
    COUNTER_DROPPED_FROM_RINGS,  /* of COUNTER_DROPPED: the records of host threads */
    COUNTER_LOG_ENTRIES_SKIPPED, /* of COUNTER_OVER_LIMIT: those that came too fast */
    COUNTER_NCCL_UNTIMED,    /* of COUNTER_INVALID: collectives with wrong or missing timestamps */
    COUNTER_NCCL_CAPTURED,   /* of COUNTER_IGNORED_EVENTS, as are the next two: calls in graphs */
    COUNTER_NCCL_UNREPORTED, /* calls for which NCCL told of no collective */
    COUNTER_RCCL_BYPASSES,   /* members of communicators in which RCCL may use DDA */
    COUNTER_LATE_TAGGED_SPANS, /* of COUNTER_OVER_LIMIT: those whose operation had been passed on */
    COUNTER_WIPED_CHUNKS, /* of COUNTER_IGNORED_EVENTS: those whose records cannot be counted */
    TRACE_COUNTERS
};

#define LOSS_COUNTERS COUNTER_LANE_RECORDS

#endif
