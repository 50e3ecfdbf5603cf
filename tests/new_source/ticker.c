/* The example source writes a record for each tick, and its handler makes each a span. */
#include "new_source/ticker.h"

#include <stdlib.h>

#include "base/clock.h"
#include "source/thread/threads.h"

enum { TICK_RECORD = HOST_HANDLER_TYPE(HOST_HANDLERS - 1) };

struct ticker ticker;

void ticker_start(void)
{
    ticker.is_started = true;
}

void ticker_stop(void)
{
    ticker.is_started = false;
}

void ticker_flush(enum flush_depth depth)
{
    (void)depth;
    for (; ticker.is_started && ticker.buffered_ticks; ticker.buffered_ticks--) {
        struct host_record record = {.type = TICK_RECORD, .time_ns = clock_now_ns()};
        host_ring_write(host_ring_mine(), record, NULL, 0);
    }
}

void ticker_after_fork(void)
{
    ticker.was_forked = true;
}

struct ticks {
    struct batcher batcher;
    uint32_t site;
    uint32_t track;
};

static void *open_ticks(struct host_threads *threads)
{
    struct site site = {.name = "tick", .origin = ORIGIN_HOST};
    struct track track = {
        .name = "ticks", .process = threads->process, .device = NONE, .origin = ORIGIN_HOST};
    struct ticks *ticks = malloc(sizeof *ticks);
    if (ticks)
        *ticks = (struct ticks){.batcher.sink = threads->sink,
                                .site = catalog_add_site(threads->catalog, site),
                                .track = catalog_add_track(threads->catalog, track)};
    return ticks;
}

static void take(void *state, const struct host_record *record)
{
    struct ticks *ticks = state;
    struct event span = {.time_ns = record->time_ns, .duration_ns = 1, .site = ticks->site};
    batcher_add(&ticks->batcher, ticks->track, NOWHERE, &span, NULL);
}

static void end_drain(void *state, bool thorough, int64_t began_ns)
{
    (void)thorough, (void)began_ns;
    batcher_flush(&((struct ticks *)state)->batcher);
}

static void close_ticks(void *state)
{
    batcher_free(&((struct ticks *)state)->batcher);
    free(state);
}

const struct record_handler ticker_handler = {
    .type = TICK_RECORD,
    .open = open_ticks,
    .take = take,
    .close = close_ticks,
    .end_drain = end_drain,
};
