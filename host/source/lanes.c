/* A tap's lanes as a source: its view of the clock, the batches that it passes on, and its life. */
#include <stdlib.h>
#include <string.h>

#include "source/lane.h"

/* How far outside the tap's life, beyond the clock's error, a stamp is still believed. */
static const int64_t STAMP_SLACK_NS = NS_PER_S;

void lanes_set_time(struct lanes *lanes, int64_t now_ns)
{
    __atomic_store_n(&rings_board(lanes->setup.rings)->beacon, (gt_u64)now_ns, __ATOMIC_RELAXED);

    struct clock_view *view = &lanes->view;
    if (!lanes->clock.started) {
        *view = (struct clock_view){.earliest_ticks = INT64_MAX, .latest_ticks = INT64_MAX};
        return;
    }

    view->origin = clock_fit_near(&lanes->clock, now_ns);
    view->ns_per_tick = lanes->clock.ns_per_tick;

    double slack_ns =
        (double)(STAMP_SLACK_NS + clock_fit_error_ns(&lanes->clock, view->origin.ticks));
    double age_ns = (double)(now_ns - lanes->opened_ns);
    view->latest_ticks = view->origin.ticks + (int64_t)(slack_ns / view->ns_per_tick);
    view->earliest_ticks = view->origin.ticks - (int64_t)((age_ns + slack_ns) / view->ns_per_tick);
}

int64_t lanes_look_at_clock(struct lanes *lanes)
{
    int64_t now_ns = lanes->setup.now_ns();
    lanes_set_time(lanes, now_ns);
    return now_ns;
}

static int64_t error_of_event_ns(const struct lanes *lanes, size_t index)
{
    return lanes_error_at_ns(lanes, index < lanes->column_count
                                        ? lanes->plain.columns.times_ns[index]
                                        : lanes->events[index].time_ns);
}

void lanes_bound_events(struct lanes *lanes)
{
    if (lanes->bounded_count == lanes->event_count)
        return;

    int64_t first_ns = error_of_event_ns(lanes, lanes->bounded_count);
    int64_t last_ns = error_of_event_ns(lanes, lanes->event_count - 1);
    lanes->error_ns = MAX(lanes->error_ns, MAX(first_ns, last_ns));
    lanes->bounded_count = lanes->event_count;
}

void lanes_flush(struct lanes *lanes, struct lane *lane)
{
    lanes_bound_events(lanes);
    bool in_columns = lanes->column_count == lanes->event_count;
    if (!in_columns)
        columns_to_events(&lanes->plain.columns, lanes->column_count, lanes->events);

    struct batch batch = {
        .events = lanes->events,
        .columns = in_columns ? &lanes->plain.columns : NULL,
        .count = lanes->event_count,
        .track = lane->claim.track,
        .place = lane->claim.place,
        .clock_error_ns = lanes->error_ns,
        .plain = lanes->plain_count == lanes->event_count,
        .has_tags = lanes->has_tags,
    };
    lanes->event_count = lanes->column_count = lanes->plain_count = lanes->bounded_count = 0;
    lanes->error_ns = 0;
    lanes->has_tags = false;

    lanes_publish_tail(lanes, lane->mailbox, lane->tail);
    if (batch.count == 0 || lanes->paused)
        return;

    struct device *device = catalog_device(lanes->setup.catalog, lanes->device);
    device->worst_clock_error_ns = MAX(device->worst_clock_error_ns, batch.clock_error_ns);
    sink_events(lanes->setup.sink, &batch);
}

/* In a gap, any of a lane's spans may have ended unseen, so none is listed. */
static void list_open(struct source *source, struct vector *spans)
{
    struct lanes *lanes = lanes_of(source);
    int64_t now_ns = lanes_look_at_clock(lanes);

    vector_each (&lanes->used, const struct used_lane, used) {
        const struct lane *lane = used->lane;
        for (uint32_t depth = 0; !lane->claim.in_gap && depth < lane->claim.depth; depth++) {
            const struct frame *frame = &lane->frames[depth];
            int64_t start_ns = view_time_ns(&lanes->view, frame->start_ticks);
            struct instance span = {
                .time_ns = start_ns,
                .duration_ns = MAX(now_ns - start_ns, 0),
                .value = frame->value,
                .has_value = frame->has_value,
                .place = lane->claim.place,
                .site = lane_names_site(&lanes->names, lane->claim.kernel, EVENT_SPAN, frame->site),
                .track = lane->claim.track,
            };
            instances_add(spans, &span);
        }
    }
}

static void set_paused(struct source *source, bool paused)
{
    struct lanes *lanes = lanes_of(source);
    if (lanes->paused == paused)
        return;
    lanes->paused = paused;

    for (uint32_t index = 0; index < lanes->setup.rings->lanes; index++)
        if (!lanes->is_used[index])
            lanes_publish_tail(lanes, rings_mailbox(lanes->setup.rings, index), 0);
    vector_each (&lanes->used, const struct used_lane, used)
        lanes_publish_tail(lanes, used->lane->mailbox, used->lane->tail);
}

static void lanes_free(struct lanes *lanes)
{
    vector_each (&lanes->used, const struct used_lane, used)
        free(used->lane);
    vector_free(&lanes->used);
    lane_names_free(&lanes->names);
    free(lanes->is_used);
    free(lanes);
}

gt_status lanes_open(const struct lanes_setup *setup, struct source **source)
{
    struct lanes *lanes = aligned_alloc(_Alignof(struct lanes), sizeof *lanes);
    if (!lanes)
        return FAIL_NO_MEMORY();

    memset(lanes, 0, sizeof *lanes);
    lanes->source =
        (struct source){.drain = lanes_drain, .list_open = list_open, .pause = set_paused};
    lanes->setup = *setup;
    lanes->plain.columns.room = lanes->events;
    lanes->device = backend_add_to_catalog(&setup->rings->device, setup->catalog, setup->process);
    lanes->is_used = calloc(setup->rings->lanes, 1);
    if (lanes->device == NONE || !lanes->is_used ||
        lane_names_init(&lanes->names, setup->catalog, setup->names) != GT_OK) {
        lanes_free(lanes);
        return FAIL_NO_MEMORY();
    }

    const struct backend_device *device = &setup->rings->device;
    clock_fit_init(&lanes->clock, device->ns_per_tick, device->backend->uses_host_clock);
    lanes->opened_ns = setup->now_ns();
    lanes_look_at_clock(lanes);

    *source = &lanes->source;
    return GT_OK;
}

void lanes_close(struct source *source)
{
    set_paused(source, true);
    lanes_free(lanes_of(source));
}
