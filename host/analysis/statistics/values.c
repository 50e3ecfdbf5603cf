/* Adds a batch's spans to the cells of their values.
 *
 * A value's spans come one at a time, and adding each to its cell would more than double the cost
 * of draining. So their durations collect in a value buffer, which is added as one run. */
#include "analysis/statistics/bulk.h"

#include <stdlib.h>

#include "analysis/statistics/runs.h"
#include "base/simd.h"

enum {
    BUFFERS = 4096,
    SITE_STEP = 2531,  /* BUFFERS over the golden ratio, which keeps the sites' buffers apart */
    BUFFER_SPANS = 240 /* an odd number of cache lines, to spread over CPU cache sets */
};

struct value_buffer {
    uint64_t key; /* the site + 1, above the value; or 0 for a free buffer */
    int64_t first_ns;
    int64_t last_ns;
    uint32_t next; /* the index in `durations_ns` of its next duration */
    uint32_t end;
};

/* Only the pages of buffers in use are ever touched. */
struct value_buffers {
    struct value_buffer each[BUFFERS];
    struct cell *cells[BUFFERS];
    uint64_t nested_ns[BUFFERS];
    uint32_t durations_ns[BUFFERS * BUFFER_SPANS];
};

static struct value_buffer empty_buffer(size_t number, uint64_t key)
{
    uint32_t first = (uint32_t)number * BUFFER_SPANS;
    return (struct value_buffer){key, INT64_MAX, INT64_MIN, first, first + BUFFER_SPANS};
}

static void flush_buffer(struct value_buffers *buffers, struct value_buffer *buffer)
{
    size_t number = (size_t)(buffer - buffers->each);
    struct durations durations = {.ns = &buffers->durations_ns[number * BUFFER_SPANS],
                                  .count = buffer->next - number * BUFFER_SPANS};
    if (durations.count == 0)
        return;

    struct summary *summary = &buffers->cells[number]->summary;
    struct moments *moments = &summary->moments;
    if (moments->count == 0)
        *moments = NO_MOMENTS;
    durations_sum(&durations);
    moments_add_sums(moments, &durations);
    moments->first_ns = MIN(moments->first_ns, buffer->first_ns);
    moments->last_ns = MAX(moments->last_ns, buffer->last_ns);
    moments->nested += buffers->nested_ns[number];
    durations_count(&durations, &(struct histogram *){&summary->histogram}, 1);

    *buffer = empty_buffer(number, buffer->key);
    buffers->nested_ns[number] = 0;
}

static struct cell *cell_of(struct statistics *statistics, const struct columns *columns,
                            size_t index)
{
    struct site_statistics *site = statistics_site(statistics, columns->sites[index]);
    return site ? statistics_value_cell(statistics, site, (uint32_t)columns->values[index]) : NULL;
}

static void add_singly(struct cell *cell, const struct columns *columns, size_t index)
{
    struct event event = columns_event(columns, index);
    cell_add_event(cell, &event);
}

/* Assigns the buffer to a span's key, if it is free. If not, or if the span is too long for a
 * buffer, it adds the span to its cell and returns false. */
static bool take_buffer(struct statistics *statistics, struct value_buffer *buffer, uint64_t key,
                        const struct columns *columns, size_t index)
{
    if (!columns->values[index])
        return false;

    struct value_buffers *buffers = statistics->value_buffers;
    struct cell *cell = cell_of(statistics, columns, index);
    if (!cell || cell->key.scope != SCOPE_VALUE || buffer->key ||
        columns->durations_ns[index] >= DURATIONS_LIMIT_NS) {
        add_singly(cell, columns, index);
        return false;
    }

    size_t number = (size_t)(buffer - buffers->each);
    *buffer = empty_buffer(number, key);
    buffers->cells[number] = cell;
    return true;
}

/* What the loop over the spans needs, worked out beforehand with vectors. A span with no value, or
 * one too long for a buffer, gets a key that no buffer has. */
struct keys {
    uint64_t keys[BATCH_EVENTS];
    uint32_t offsets[BATCH_EVENTS]; /* of each one's buffer, in bytes */
};

ALWAYS_INLINE void compute_keys(const struct columns *columns, size_t count,
                                struct keys *restrict keys)
{
    _Static_assert(COLUMNS_HAS_VALUE >> 32 == 1, "the flag adds 1 to the site");
    for (size_t i = 0; i < count; i++) {
        uint64_t value = columns->values[i];
        uint32_t site = columns->sites[i];
        bool fits =
            (value != 0) & ((int32_t)(columns->durations_ns[i] >> 1) < DURATIONS_LIMIT_NS / 2);
        keys->keys[i] = fits ? value + ((uint64_t)site << 32) : UINT64_MAX;
        keys->offsets[i] =
            (site * SITE_STEP + (uint32_t)value) % BUFFERS * (uint32_t)sizeof(struct value_buffer);
    }
}

DEFINE_FOR_EACH_CPU(static, find_keys,
                    (const struct columns *columns, size_t count, struct keys *restrict keys),
                    compute_keys, columns, count, keys)

ALWAYS_INLINE void buffer_span(struct statistics *statistics, struct value_buffers *buffers,
                               const struct columns *columns, int64_t base_ns,
                               const struct keys *keys, size_t i, bool has_parents)
{
    struct value_buffer *buffer = (void *)((char *)buffers->each + keys->offsets[i]);
    if (UNLIKELY(buffer->key != keys->keys[i]) &&
        !take_buffer(statistics, buffer, keys->keys[i], columns, i))
        return;

    uint32_t duration_ns = columns->durations_ns[i];
    int64_t end_ns = base_ns + columns->ends_ns[i];
    uint32_t next = buffer->next;
    if (UNLIKELY(end_ns - duration_ns < buffer->first_ns))
        buffer->first_ns = end_ns - duration_ns;
    buffer->last_ns = MAX(buffer->last_ns, end_ns);
    buffer->next = next + 1;
    buffers->durations_ns[next] = duration_ns;
    if (has_parents)
        buffers->nested_ns[buffer - buffers->each] += columns->nested_ns[i];
    if (UNLIKELY(next + 1 == buffer->end))
        flush_buffer(buffers, buffer);
}

ALWAYS_INLINE void buffer_spans(struct statistics *statistics, const struct batch *batch,
                                bool has_parents)
{
    enum { GROUP = 8 };
    const struct columns *columns = batch->columns;
    struct value_buffers *buffers = statistics->value_buffers;
    const int64_t base_ns = columns->base_ns;
    const size_t count = batch->count;
    struct keys keys;
    find_keys(columns, count, &keys);

    const char *to_prefetch[] = {columns_to_prefetch(columns, 2), columns_to_prefetch(columns, 3)};
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        PREFETCH(to_prefetch[i / GROUP % 2] + 4 * i, 0, 2);
#pragma GCC unroll 8
        for (size_t each = 0; each < GROUP; each++)
            buffer_span(statistics, buffers, columns, base_ns, &keys, i + each, has_parents);
    }
    for (; i < count; i++)
        buffer_span(statistics, buffers, columns, base_ns, &keys, i, has_parents);
}

void values_add(struct statistics *statistics, const struct batch *batch)
{
    const struct columns *columns = batch->columns;
    if (!columns->has_values)
        return;
    if (!statistics->value_buffers && statistics_may_defer(statistics))
        statistics->value_buffers = calloc(1, sizeof *statistics->value_buffers);

    if (statistics->value_buffers && columns->has_parents)
        buffer_spans(statistics, batch, true);
    else if (statistics->value_buffers)
        buffer_spans(statistics, batch, false);
    else
        for (size_t i = 0; i < batch->count; i++)
            if (columns->values[i])
                add_singly(cell_of(statistics, columns, i), columns, i);
}

/* The buffers become available to whichever values come next. */
void values_finish(struct statistics *statistics)
{
    struct value_buffers *buffers = statistics->value_buffers;
    for (size_t number = 0; buffers && number < BUFFERS; number++) {
        if (buffers->each[number].key) {
            flush_buffer(buffers, &buffers->each[number]);
            buffers->each[number].key = 0;
        }
    }
}

void values_free(struct statistics *statistics)
{
    free(statistics->value_buffers);
    statistics->value_buffers = NULL;
}
