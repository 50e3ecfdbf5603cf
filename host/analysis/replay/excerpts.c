/* Keeps each lane's first events of each period, and doubles the periods as the run goes on. */
#include "analysis/replay/excerpts.h"

#include <stdlib.h>

enum {
    MAX_EVENTS = 1 << 19, /* of all lanes together: 12 MiB */
    AMPLE_LANES = 8,      /* that have the full capacity */
    MANY_PERIODS = 16,    /* that a lane keeps, while each can be FAIR_LENGTH long */
    FEW_PERIODS = 4,
    FAIR_LENGTH = 512,
    MAX_PERIOD_BITS = 62,
    MAX_BYTES = (1 << 28) - 1
};

static int64_t period_of(const struct lane_excerpts *lane, int64_t time_ns)
{
    return time_ns >> lane->period_bits;
}

static int64_t period_end_ns(const struct lane_excerpts *lane, int64_t time_ns)
{
    return time_ns | ((INT64_C(1) << lane->period_bits) - 1);
}

static int64_t latest_ns(const struct lane_excerpts *lane)
{
    const struct vector *events = &lane->events;
    return events->count ? vector_at(events, struct lane_event, events->count - 1)->end_ns
                         : INT64_MIN;
}

/* The lane's vector must have room for the event. */
static void keep(const struct excerpts *excerpts, struct lane_excerpts *lane,
                 struct lane_event event)
{
    if (event.end_ns <= lane->full_until_ns)
        return;

    int64_t previous_ns = latest_ns(lane);
    event.end_ns = MAX(event.end_ns, previous_ns);
    if (period_of(lane, event.end_ns) != period_of(lane, previous_ns))
        lane->in_period = 0;
    if (++lane->in_period == excerpts->length)
        lane->full_until_ns = period_end_ns(lane, event.end_ns);
    *vector_at(&lane->events, struct lane_event, lane->events.count++) = event;
}

static int ends_later(const void *event, const void *time_ns)
{
    return ((const struct lane_event *)event)->end_ns <= *(const int64_t *)time_ns ? -1 : 1;
}

/* Drops the events that the lane would not have kept with its present periods and length. */
static void keep_again(const struct excerpts *excerpts, struct lane_excerpts *lane)
{
    struct lane_event *events = lane->events.items;
    size_t kept = 0;
    for (size_t first = 0, count; first < lane->events.count; first += count) {
        int64_t end_ns = period_end_ns(lane, events[first].end_ns);
        size_t left = lane->events.count - first;
        count =
            left > 1 && events[first + 1].end_ns > end_ns
                ? 1
                : sorted_count_before(events + first, left, sizeof *events, &end_ns, ends_later);

        lane->in_period = (uint32_t)MIN(count, excerpts->length);
        lane->full_until_ns = lane->in_period == excerpts->length ? end_ns : INT64_MIN;
        if (kept != first)
            memmove(events + kept, events + first, lane->in_period * sizeof *events);
        kept += lane->in_period;
    }
    lane->events.count = kept;
}

/* Returns the fewest bits with which some period could be too full. */
static unsigned first_useful_bits(const struct excerpts *excerpts, const struct lane_excerpts *lane)
{
    const struct lane_event *events = lane->events.items;
    uint64_t shortest_ns = UINT64_MAX;
    for (size_t i = excerpts->length; i < lane->events.count; i++)
        shortest_ns = MIN(shortest_ns, (uint64_t)events[i].end_ns -
                                           (uint64_t)events[i - excerpts->length].end_ns);
    return MIN(63U - (unsigned)__builtin_clzll(shortest_ns | 1), MAX_PERIOD_BITS - 1);
}

/* Doubles the lane's periods until a quarter of its capacity is free. */
static void thin_out(const struct excerpts *excerpts, struct lane_excerpts *lane)
{
    if (!lane->period_bits)
        lane->period_bits = first_useful_bits(excerpts, lane);
    while (lane->events.count > excerpts->capacity - excerpts->capacity / 4 &&
           lane->period_bits < MAX_PERIOD_BITS) {
        lane->period_bits++;
        keep_again(excerpts, lane);
    }
}

static void set_capacity(struct excerpts *excerpts, uint32_t capacity)
{
    excerpts->capacity = capacity;
    excerpts->length = CLAMP(FAIR_LENGTH, capacity / MANY_PERIODS, capacity / FEW_PERIODS);
}

static void halve_capacity(struct excerpts *excerpts)
{
    set_capacity(excerpts, excerpts->capacity / 2);
    vector_each (&excerpts->lanes, struct lane_excerpts *, each) {
        struct lane_excerpts *lane = *each;
        if (!lane || !lane->events.count)
            continue;

        keep_again(excerpts, lane);
        if (lane->events.count >= excerpts->capacity)
            thin_out(excerpts, lane);
        size_t capacity = MIN(lane->events.capacity, excerpts->capacity);
        void *smaller = realloc(lane->events.items, capacity * sizeof(struct lane_event));
        if (smaller)
            lane->events = (struct vector){smaller, lane->events.count, capacity};
    }
}

static bool wants_lane(const struct excerpts *excerpts, uint32_t track)
{
    return excerpts->lane_count < EXCERPTS_MAX_LANES && !excerpts->failed &&
           catalog_track(excerpts->catalog, track)->origin == ORIGIN_DEVICE;
}

static struct lane_excerpts *add_lane(struct excerpts *excerpts, uint32_t track)
{
    struct lane_excerpts **lane = vector_reach(&excerpts->lanes, struct lane_excerpts *, track);
    if (!lane || !(*lane = calloc(1, sizeof **lane))) {
        excerpts->failed = true;
        return NULL;
    }

    (*lane)->full_until_ns = INT64_MIN;
    uint32_t events = ++excerpts->lane_count * excerpts->capacity;
    if (events > MAX_EVENTS ||
        (events > excerpts->ample && excerpts->capacity > FEW_PERIODS * FAIR_LENGTH))
        halve_capacity(excerpts);
    return *lane;
}

static void add_event(struct excerpts *excerpts, struct lane_excerpts *lane,
                      const struct event *event)
{
    bool is_message = event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE;
    if (event->kind != EVENT_SPAN && event->kind != EVENT_CLAIM && !is_message)
        return;

    if (lane->events.count >= excerpts->capacity)
        thin_out(excerpts, lane);
    if (!vector_reserve(&lane->events, struct lane_event, 1)) {
        lane->failed = true;
        return;
    }

    struct lane_event kept = {.end_ns = event->time_ns + event->duration_ns,
                              .duration_ns = event->duration_ns,
                              .site = event->site,
                              .bytes = MIN(event_bytes(event), MAX_BYTES),
                              .kind = event->kind,
                              .is_accumulated = event_is_accumulated(event)};
    if (is_message)
        kept.message = event->id;
    keep(excerpts, lane, kept);
}

static int64_t end_of(const struct batch *batch, size_t index)
{
    return batch->columns ? columns_end_ns(batch->columns, index)
                          : batch->events[index].time_ns + batch->events[index].duration_ns;
}

/* The fast path: copies the spans from `first` on that the latest period has room for, and returns
 * how many. It stops where the lane would have to grow or be thinned. */
static size_t add_rest_of_period(const struct excerpts *excerpts, struct lane_excerpts *lane,
                                 const struct batch *batch, size_t first)
{
    const struct columns *columns = batch->columns;
    size_t room = MIN(excerpts->capacity, lane->events.capacity);
    int64_t after_ns = latest_ns(lane);
    int64_t until_ns = period_end_ns(lane, after_ns);
    if (lane->events.count >= room || after_ns > end_of(batch, first - 1))
        return 0;

    size_t most = MIN(batch->count - first,
                      MIN(room - lane->events.count, excerpts->length - lane->in_period));
    struct lane_event *out = vector_at(&lane->events, struct lane_event, lane->events.count);
    size_t count = 0;
    for (; count < most; count++) {
        int64_t end_ns = columns_end_ns(columns, first + count);
        if (end_ns > until_ns || end_ns < after_ns)
            break;

        out[count] = (struct lane_event){.end_ns = end_ns,
                                         .duration_ns = columns->durations_ns[first + count],
                                         .site = columns->sites[first + count],
                                         .kind = EVENT_SPAN};
        after_ns = end_ns;
    }

    lane->events.count += count;
    lane->in_period += (uint32_t)count;
    if (lane->in_period == excerpts->length)
        lane->full_until_ns = until_ns;
    return count;
}

/* Returns the first event from `first` on that ends after the lane's full period. */
static size_t next_wanted(const struct lane_excerpts *lane, const struct batch *batch, size_t first)
{
    size_t last = batch->count - 1;
    if (first > last || end_of(batch, last) <= lane->full_until_ns)
        return batch->count;
    if (end_of(batch, first) > lane->full_until_ns)
        return first;

    while (first + 1 < last) {
        size_t middle = first + (last - first) / 2;
        *(end_of(batch, middle) > lane->full_until_ns ? &last : &first) = middle;
    }
    return last;
}

/* In a long run, nearly every batch lies in a full period, and is passed over unread. */
static void take_events(struct sink *sink, const struct batch *batch)
{
    struct excerpts *excerpts = CONTAINER_OF(sink, struct excerpts, sink);
    struct lane_excerpts *lane = excerpts_of_track(excerpts, batch->track);
    if (!lane && !(wants_lane(excerpts, batch->track) && (lane = add_lane(excerpts, batch->track))))
        return;

    lane->seen += batch->count;
    lane->block = batch->place.block;
    for (size_t i = 0; (i = next_wanted(lane, batch, i)) < batch->count; i++) {
        struct event event;
        batch_copy_event(batch, i, &event);
        add_event(excerpts, lane, &event);
        if (batch->columns)
            i += add_rest_of_period(excerpts, lane, batch, i + 1);
    }
}

/* One thread drains a lane at a time, so only adding a lane touches what threads share. */
static enum sharing sharing(struct sink *sink, const struct batch *batch)
{
    const struct excerpts *excerpts = CONTAINER_OF(sink, struct excerpts, sink);
    return excerpts_of_track(excerpts, batch->track) || !wants_lane(excerpts, batch->track)
               ? SHARING_FREE
               : SHARING_NONE;
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct excerpts *excerpts = CONTAINER_OF(sink, struct excerpts, sink);
    if (counter == COUNTER_DROPPED || counter == COUNTER_INVALID ||
        counter == COUNTER_SKIPPED_ITERATIONS ||
        (counter == COUNTER_SAMPLED_OUT && !excerpts->is_before_sampler))
        excerpts->missing_records += amount;
}

void excerpts_init(struct excerpts *excerpts, const struct catalog *catalog, uint32_t capacity)
{
    *excerpts = (struct excerpts){
        .sink = {.events = take_events,
                 .sharing = sharing,
                 .count = take_count,
                 .takes_columns = true},
        .catalog = catalog,
        .ample = AMPLE_LANES * capacity,
    };
    set_capacity(excerpts, capacity);
}

void excerpts_clear(struct excerpts *excerpts)
{
    vector_each (&excerpts->lanes, struct lane_excerpts *, lane) {
        if (*lane)
            vector_free(&(*lane)->events);
        free(*lane);
    }
    vector_free(&excerpts->lanes);
    excerpts->lane_count = 0;
    excerpts->missing_records = 0;
    excerpts->failed = false;
}

/* A period that has fewer events than it may keep has all of them. */
bool excerpts_list_holes(const struct excerpts *excerpts, const struct lane_excerpts *lane,
                         struct vector *holes)
{
    uint32_t in_period = 0;
    int64_t period = 0;
    vector_each (&lane->events, const struct lane_event, event) {
        in_period = period_of(lane, event->end_ns) == period ? in_period + 1 : 1;
        period = period_of(lane, event->end_ns);
        if (in_period < excerpts->length)
            continue;

        struct hole hole = {event->end_ns, period_end_ns(lane, event->end_ns)};
        if (!vector_append(holes, &hole))
            return false;
    }
    return true;
}
