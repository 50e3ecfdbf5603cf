/* A batch: up to BATCH_EVENTS events of one track, either as whole events or in columns. */
#ifndef EVENT_BATCH_H
#define EVENT_BATCH_H

#include <string.h>

#include "base/buffer.h"
#include "event/event.h"

enum { BATCH_EVENTS = 1024, COLUMNS_PREFETCHES = 4, COLUMNS_PREFETCH_BYTES = 4 * BATCH_EVENTS };

/* Vectors may read or write this many items past the last span of an array. */
enum { VECTOR_SLACK = 16, COLUMN_ITEMS = BATCH_EVENTS + VECTOR_SLACK };

#define COLUMNS_HAS_VALUE (UINT64_C(1) << 32)

/* The spans that lanes mostly write, with an array for each field so that vectors can work on them.
 * They are in the order of their ends, and have no tag, bytes or failure. Times and durations take
 * 32 bits, so one batch covers about four seconds at most. All zeros is an empty struct. */
struct columns {
    uint32_t ends_ns[COLUMN_ITEMS]; /* counted from base_ns */
    uint32_t durations_ns[COLUMN_ITEMS];
    uint32_t sites[COLUMN_ITEMS];
    int64_t base_ns;
    struct event *room; /* where the spans become events, for a sink that needs those */

    /* Blocks of COLUMNS_PREFETCH_BYTES that the source will read soon. A sink whose loops leave the
     * memory bus idle may prefetch them. */
    const char *to_prefetch[COLUMNS_PREFETCHES];
    size_t prefetch_count;

    /* Plain spans leave the fields below 0. A parent begins before the previous span ends. */
    bool has_values;
    bool has_parents;
    uint32_t longest_parent_ns;
    _Alignas(64) uint32_t nested_ns[COLUMN_ITEMS];
    uint64_t values[COLUMN_ITEMS]; /* a 32-bit value with COLUMNS_HAS_VALUE, or 0 */
};

static inline int64_t columns_end_ns(const struct columns *columns, size_t index)
{
    return columns->base_ns + columns->ends_ns[index];
}

static inline int64_t columns_start_ns(const struct columns *columns, size_t index)
{
    return columns_end_ns(columns, index) - columns->durations_ns[index];
}

/* Returns one of the upcoming blocks or, if there is none, memory that is in the cache. */
static inline const char *columns_to_prefetch(const struct columns *columns, size_t which)
{
    return which < columns->prefetch_count ? columns->to_prefetch[which] : (const char *)columns;
}

/* Stores a span; the first one sets the base. Returns false if its times do not fit in 32 bits. */
static inline bool columns_set_span(struct columns *columns, size_t index, uint32_t site,
                                    int64_t start_ns, int64_t duration_ns)
{
    if (index == 0)
        columns->base_ns = start_ns + duration_ns;
    uint64_t end_ns = (uint64_t)(start_ns + duration_ns - columns->base_ns);
    columns->ends_ns[index] = (uint32_t)end_ns;
    columns->durations_ns[index] = (uint32_t)duration_ns;
    columns->sites[index] = site;
    return (end_ns | (uint64_t)duration_ns) <= UINT32_MAX;
}

static inline bool columns_are_plain(const struct columns *columns)
{
    return !columns->has_values && !columns->has_parents;
}

/* Says that the columns have a parent, or several, of which the longest lasts `duration_ns`. */
static inline void columns_add_parent(struct columns *columns, int64_t duration_ns)
{
    columns->has_parents = true;
    columns->longest_parent_ns = MAX(columns->longest_parent_ns, (uint32_t)duration_ns);
}

/* Returns the earliest of `earliest_ns` and the starts of every `step`th span from `first` on.
 * Only a parent can begin before the first of them, and only one that ends soon after it. */
static inline int64_t columns_earliest_ns(const struct columns *columns, size_t first, size_t step,
                                          size_t count, int64_t earliest_ns)
{
    earliest_ns = MIN(earliest_ns, columns_start_ns(columns, first));
    for (size_t i = first + step;
         i < count && columns_end_ns(columns, i) - columns->longest_parent_ns < earliest_ns;
         i += step)
        earliest_ns = MIN(earliest_ns, columns_start_ns(columns, i));
    return earliest_ns;
}

/* Makes columns that hold `count` spans ready for the next batch. */
static inline void columns_clear(struct columns *columns, size_t count)
{
    if (columns->has_values)
        memset(columns->values, 0, count * sizeof *columns->values);
    if (columns->has_parents)
        memset(columns->nested_ns, 0, count * sizeof *columns->nested_ns);
    columns->has_values = columns->has_parents = false;
    columns->longest_parent_ns = 0;
    columns->prefetch_count = 0;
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

    /* A plain batch has only a lane's spans, one after another in time, with no nesting, value,
     * bytes or failure. Sinks use this to skip work. */
    bool plain;
    bool has_tags;     /* from a live lane: some of its spans are tagged with an operation */
    bool follows_loss; /* from a live lane that has left records out, which may be counted later */
};

/* GCC would build a returned event on the stack, and then stall in copying it. */
static inline void columns_copy_event(const struct columns *columns, size_t index,
                                      struct event *event)
{
    memset(event, 0, sizeof *event);
    event->time_ns = columns_start_ns(columns, index);
    event->duration_ns = columns->durations_ns[index];
    event->site = columns->sites[index];
    if (columns->has_parents)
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

/* Returns one event of a batch, whichever form the batch has. */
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

/* Returns the batch with `events` in place of any columns. */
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
