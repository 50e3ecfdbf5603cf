/* A batch: up to BATCH_EVENTS events of one track, either as whole events or in columns. */
#ifndef EVENT_BATCH_H
#define EVENT_BATCH_H

#include <string.h>

#include "base/buffer.h"
#include "event/event.h"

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

#endif
