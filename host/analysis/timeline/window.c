/* Applies --from, --to and --steps: finds each process's time window, and cuts events to it. */
#include "analysis/timeline/window.h"

#include "analysis/timeline/intervals.h"
#include "analysis/timeline/timeline.h"
#include "event/calls.h"
#include "event/note/note.h"

struct bounds {
    struct extent starts; /* of all the process's events */
    struct vector steps;  /* struct slice */

    int64_t from_ns;
    int64_t to_ns;
    uint64_t steps_before;
    uint64_t first_call; /* the range of call ids in the window; 0 if there are none */
    uint64_t last_call;
};

static struct window_filter *filter_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct window_filter, sink);
}

static struct bounds *bounds_of(struct window_filter *filter, uint32_t process)
{
    return vector_reach(&filter->bounds, struct bounds, process - filter->first_process);
}

static void find_times(const struct window_filter *filter, struct bounds *bounds,
                       const struct event *event, const struct site *site)
{
    extent_add(&bounds->starts, event->time_ns, event->time_ns);

    int64_t number;
    if (site->origin != ORIGIN_HOST || site->kind != EVENT_SPAN ||
        !is_step(site->name, filter->step_name, &number))
        return;

    struct slice *step = vector_push(&bounds->steps, struct slice);
    if (step)
        *step = (struct slice){event->time_ns, event->time_ns + event->duration_ns,
                               .id = step_id(event, number)};
}

static bool contains(const struct bounds *bounds, int64_t time_ns)
{
    return time_ns >= bounds->from_ns && time_ns < bounds->to_ns;
}

static void find_calls(struct bounds *bounds, const struct event *event, const struct site *site)
{
    if (event->id && contains(bounds, event->time_ns) && is_api_call_category(site->group)) {
        bounds->first_call = bounds->first_call ? MIN(bounds->first_call, event->id) : event->id;
        bounds->last_call = MAX(bounds->last_call, event->id);
    }
}

/* In a window of steps, GPU work is placed by the call that launched it, however late it ran. */
static bool is_placed_by_call(const struct bounds *bounds, uint64_t id, const struct site *site)
{
    return bounds->first_call && site->origin == ORIGIN_GPU && id && id < CALL_ID_LIMIT;
}

static bool was_called_within(const struct bounds *bounds, uint64_t id)
{
    return id >= bounds->first_call && id <= bounds->last_call;
}

/* Cuts an interval to the window. Returns whether any of it is left. */
static bool clip(const struct bounds *bounds, int64_t *time_ns, int64_t *duration_ns)
{
    if (*duration_ns == 0)
        return contains(bounds, *time_ns);

    int64_t end_ns = MIN(*time_ns + *duration_ns, bounds->to_ns);
    *time_ns = MAX(*time_ns, bounds->from_ns);
    *duration_ns = end_ns > *time_ns ? end_ns - *time_ns : 0;
    return *duration_ns > 0;
}

/* How many turns start before that time, if they are of equal length and follow one another. */
static uint64_t turns_before(const struct event *event, int64_t time_ns)
{
    if (time_ns <= event->time_ns)
        return 0;
    if (time_ns >= event->time_ns + event->duration_ns)
        return event_turns(event);

    uint128 scaled = (uint128)(uint64_t)(time_ns - event->time_ns) * event_turns(event);
    return (uint64_t)((scaled - 1) / (uint64_t)event->duration_ns) + 1;
}

static int64_t time_of_turns(const struct event *event, uint64_t turns)
{
    return (int64_t)((uint128)(uint64_t)event->duration_ns * turns / event_turns(event));
}

/* An accumulated span is cut between turns, so that its mean is unchanged and neighbouring windows
 * add up to the whole. */
static bool cut_turns(const struct bounds *bounds, struct event *event)
{
    uint64_t first = turns_before(event, bounds->from_ns);
    uint64_t end = turns_before(event, bounds->to_ns);
    if (end <= first)
        return false;

    event->duration_ns = time_of_turns(event, end) - time_of_turns(event, first);
    event->nested_ns = 0;
    event->turns = end - first;
    event->time_ns = MAX(event->time_ns, bounds->from_ns);
    return true;
}

/* Returns whether an event is kept. A span's bytes are cut in proportion, to keep its rate. */
static bool cut(const struct bounds *bounds, struct event *event, const struct site *site,
                bool whole_spans)
{
    if (is_placed_by_call(bounds, event->id, site))
        return was_called_within(bounds, event->id);
    if (event->kind != EVENT_SPAN)
        return contains(bounds, event->time_ns);

    if (event_is_accumulated(event))
        return cut_turns(bounds, event);

    int64_t whole_ns = event->duration_ns;
    if (!clip(bounds, &event->time_ns, &event->duration_ns) ||
        (whole_spans && event->duration_ns < whole_ns))
        return false;

    if (event->duration_ns < whole_ns)
        event->bytes =
            (uint64_t)((uint128)event->bytes * (uint64_t)event->duration_ns / (uint64_t)whole_ns);
    event->nested_ns = MIN(event->nested_ns, event->duration_ns);
    return true;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct window_filter *filter = filter_of(sink);
    uint32_t process = catalog_track(filter->catalog, batch->track)->process;
    struct bounds *bounds = bounds_of(filter, process);
    catalog_process(filter->catalog, process)->steps_before = bounds ? bounds->steps_before : 0;
    struct batch kept = *batch;
    kept.events = filter->events;
    kept.count = 0;

    for (size_t i = 0; bounds && i < batch->count; i++) {
        struct event *event = &filter->events[kept.count];
        *event = batch->events[i];
        const struct site *site = catalog_site(filter->catalog, event->site);

        if (filter->pass == WINDOW_FINDS_TIMES)
            find_times(filter, bounds, event, site);
        else if (filter->pass == WINDOW_FINDS_CALLS)
            find_calls(bounds, event, site);
        else
            kept.count += cut(bounds, event, site, filter->window.whole_spans);
    }
    sink_events(filter->out, &kept);
}

/* An operation that crosses an edge is kept whole, since its ranks' durations are compared. */
static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct window_filter *filter = filter_of(sink);
    const struct bounds *bounds = bounds_of(filter, operation->process);
    const struct site *site = catalog_site(filter->catalog, operation->site);
    struct operation cut = *operation;
    if (bounds && (is_placed_by_call(bounds, operation->id, site)
                       ? was_called_within(bounds, operation->id)
                       : clip(bounds, &cut.start_ns, &cut.duration_ns)))
        sink_operation(filter->out, operation);
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    struct window_filter *filter = filter_of(sink);
    const struct bounds *bounds = bounds_of(filter, process);
    struct vector kept = {0};
    vector_each (spans, const struct instance, span) {
        struct instance part = *span;
        if (bounds && clip(bounds, &part.time_ns, &part.duration_ns))
            instances_add(&kept, &part);
    }
    sink_open_spans(filter->out, process, &kept);
    vector_free(&kept);
}

/* Operations that are open at the trace's end are passed on only if the window reaches that end. */
static void take_open_operations(struct sink *sink, uint32_t process, const struct vector *open)
{
    struct window_filter *filter = filter_of(sink);
    const struct bounds *bounds = bounds_of(filter, process);
    const struct operation *first = vector_get(open, struct operation, 0);
    if (bounds && first && contains(bounds, first->start_ns + first->duration_ns))
        sink_open_operations(filter->out, process, open);
}

static void take_note(struct sink *sink, const struct note *note)
{
    const struct bounds *bounds = bounds_of(filter_of(sink), note->process);
    if (bounds && contains(bounds, note->time_ns))
        sink_note(filter_of(sink)->out, note);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    sink_add_count(filter_of(sink)->out, counter, amount);
}

/* A digest cannot be cut by time, so what was sampled out is not in any window. */
void window_filter_init(struct window_filter *filter, struct window window, const char *step_name)
{
    filter->sink = (struct sink){.events = take_events,
                                 .count = take_count,
                                 .note = take_note,
                                 .open_spans = take_open_spans,
                                 .operation = take_operation,
                                 .open_operations = take_open_operations};
    filter->window = window;
    filter->step_name = step_name;
    filter->pass = WINDOW_FINDS_TIMES;
    filter->bounds = (struct vector){0};
}

struct sink *window_filter_start(struct window_filter *filter, const struct catalog *catalog,
                                 struct sink *out)
{
    filter->catalog = catalog;
    filter->first_process = table_count(&catalog->processes);
    filter->out = out;
    for (; out; out = out->next)
        filter->sink.wants_arguments |= out->wants_arguments;
    return &filter->sink;
}

static int64_t later_by(int64_t time_ns, int64_t by_ns)
{
    return (int64_t)MIN((int128)time_ns + by_ns, INT64_MAX);
}

static void narrow_to_steps(struct bounds *bounds, const struct window *window)
{
    int64_t from_ns = INT64_MAX;
    int64_t to_ns = INT64_MIN;
    for (size_t i = 0; i < bounds->steps.count; i++) {
        const struct slice *step = vector_at(&bounds->steps, struct slice, i);
        uint64_t id = step->id ? step->id : i + 1;
        if (id >= window->first_step && (!window->last_step || id <= window->last_step)) {
            from_ns = MIN(from_ns, step->start_ns);
            to_ns = MAX(to_ns, step->end_ns);
        }
    }
    bounds->from_ns = MAX(bounds->from_ns, from_ns);
    bounds->to_ns = MIN(bounds->to_ns, to_ns);
}

static void set_times(struct bounds *bounds, const struct window *window)
{
    bounds->from_ns = later_by(bounds->starts.first_ns, window->from_ns);
    bounds->to_ns = window->to_ns ? later_by(bounds->starts.first_ns, window->to_ns) : INT64_MAX;
    slices_keep_outermost(&bounds->steps);
    if (window_has_steps(window))
        narrow_to_steps(bounds, window);

    vector_each (&bounds->steps, const struct slice, step)
        bounds->steps_before += step->start_ns < bounds->from_ns && step->end_ns <= bounds->from_ns;
}

void window_filter_advance(struct window_filter *filter)
{
    bool finds_calls = filter->pass == WINDOW_FINDS_TIMES && window_has_steps(&filter->window);
    if (filter->pass == WINDOW_FINDS_TIMES)
        vector_each (&filter->bounds, struct bounds, bounds)
            set_times(bounds, &filter->window);
    filter->pass = finds_calls ? WINDOW_FINDS_CALLS : WINDOW_FILTERS;
}

void window_filter_free(struct window_filter *filter)
{
    vector_each (&filter->bounds, struct bounds, bounds)
        vector_free(&bounds->steps);
    vector_free(&filter->bounds);
}
