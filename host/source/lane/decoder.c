/* Keeps a polling thread's decoding state: its copy of a tap's clock, and its current batch. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "source/lane/lookahead.h"

/* A valid timestamp may lie this far outside the tap's life, plus the clock's error. */
static const int64_t STAMP_SLACK_NS = NS_PER_S;

struct decoder *decoder_new(struct lanes *lanes)
{
    struct decoder *decoder = aligned_alloc(_Alignof(struct decoder), sizeof *decoder);
    if (!decoder)
        return NULL;

    memset(decoder, 0, sizeof *decoder);
    decoder->lanes = lanes;
    decoder->sink = lanes->setup.sink;
    decoder->worst_error_ns = -1;
    decoder->is_plain = true;
    decoder->columns.room = decoder->events;
    return decoder;
}

void decoder_set_time(struct decoder *decoder, int64_t now_ns)
{
    const struct lanes *lanes = decoder->lanes;
    __atomic_store_n(&pool_control(lanes->setup.pool)->beacon, (gt_u64)now_ns, __ATOMIC_RELAXED);

    struct clock_view *view = &decoder->view;
    if (!lanes->clock.started) {
        *view = (struct clock_view){.earliest_ticks = INT64_MAX, .latest_ticks = INT64_MAX};
        return;
    }

    view->origin = clock_fit_near(&lanes->clock, now_ns);
    double ns_per_tick = lanes->clock.ns_per_tick;
    uint64_t fixed_ns = (uint64_t)llround(ns_per_tick * 0x1p32);
    view->whole_ns = (uint32_t)(fixed_ns >> 32);
    view->fraction_ns = (uint32_t)fixed_ns;

    int64_t error_ns = clock_fit_error_ns(&lanes->clock, view->origin.ticks);
    double slack_ns = (double)(STAMP_SLACK_NS + error_ns);
    double age_ns = (double)(now_ns - lanes->opened_ns);
    view->half_batch_ticks = (int64_t)(HALF_BATCH_NS * 0.99 / ns_per_tick);
    view->first_start_ticks = lanes->clock.resets ? lanes->first_start_ticks : INT64_MIN;
    view->latest_ticks = view->origin.ticks + (int64_t)(slack_ns / ns_per_tick);
    view->present_ticks =
        lanes->clock.exact
            ? view->latest_ticks
            : view->origin.ticks + (int64_t)((double)(CLOCK_JUMP_NS + error_ns) / ns_per_tick);
    view->earliest_ticks = view->origin.ticks - (int64_t)((age_ns + slack_ns) / ns_per_tick);
}

int64_t decoder_read_clock(struct decoder *decoder)
{
    int64_t now_ns = decoder->lanes->setup.now_ns();
    decoder_set_time(decoder, now_ns);
    return now_ns;
}

static void convert_to_events(struct decoder *decoder)
{
    if (!decoder->in_events)
        columns_to_events(&decoder->columns, decoder->count, decoder->events);
    decoder->in_events = true;
}

/* A message keeps its own id. */
static void tag_event(struct decoder *decoder, struct event *event, const struct claim *claim)
{
    if (!claim->operation)
        return;

    bool is_message = event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE;
    decoder->has_tags = true;
    event->id = is_message ? event->id : claim->operation;
    event->channel = claim->channel;
    event->flags |= EVENT_HAS_CHANNEL;
}

void decoder_add(struct decoder *decoder, const struct claim *claim, struct event event)
{
    tag_event(decoder, &event, claim);
    convert_to_events(decoder);
    decoder->events[decoder->count++] = event;
    decoder->is_plain = false;
}

void decoder_keep_columns(struct decoder *decoder, const struct claim *claim, size_t count)
{
    if (claim->operation)
        convert_to_events(decoder);

    for (size_t i = decoder->count; decoder->in_events && i < count; i++) {
        columns_copy_event(&decoder->columns, i, &decoder->events[i]);
        tag_event(decoder, &decoder->events[i], claim);
    }
    decoder->count = count;
}

static int64_t error_of_event_ns(const struct decoder *decoder, size_t index)
{
    return lanes_error_at_ns(decoder->lanes, decoder->in_events
                                                 ? decoder->events[index].time_ns
                                                 : columns_start_ns(&decoder->columns, index));
}

/* The clock's fit never changes while a lane is being drained, so one fit maps a whole batch. */
void decoder_flush(struct decoder *decoder, const struct lane *lane)
{
    if (decoder->count == 0)
        return;

    struct batch batch = {
        .events = decoder->events,
        .columns = decoder->in_events ? NULL : &decoder->columns,
        .count = decoder->count,
        .track = lane->claim.track,
        .place = lane->claim.place,
        .clock_error_ns =
            MAX(error_of_event_ns(decoder, 0), error_of_event_ns(decoder, decoder->count - 1)),
        .plain = decoder->is_plain && columns_are_plain(&decoder->columns),
        .has_tags = decoder->has_tags,
        .follows_loss = lane->has_lost,
    };
    if (!decoder->lanes->paused) {
        decoder->worst_error_ns = MAX(decoder->worst_error_ns, batch.clock_error_ns);
        lookahead_list_prefetches(decoder);
        sink_events(decoder->sink, &batch);
    }

    columns_clear(&decoder->columns, decoder->count);
    decoder->count = 0;
    decoder->in_events = decoder->has_tags = false;
    decoder->is_plain = true;
}
