/* Going round a tap's lanes: finding those in use, and giving each its turn on some thread. */
#include <stdlib.h>
#include <string.h>

#include "source/lane/lookahead.h"

enum {
    MAILBOX_PARTS = 4,
    LEAST_IN_A_PART = 256,
    TURN_RECORDS = 16384, /* so that a busy lane does not keep the others' chunks from the pool */
    HEAVY_TURN_RECORDS = 1024,

    /* One more thread drains for each such share of the pool that is waiting. */
    SHARES_OF_BACKLOG = 8,
    LEAST_BACKLOG_RECORDS = 1 << 15,
    GROUPS_FOR_A_THREAD = 64
};

static bool add_lane(struct lanes *lanes, uint32_t index)
{
    struct lane *lane = calloc(1, sizeof *lane);
    struct used_lane *used = lane ? vector_push(&lanes->used, struct used_lane) : NULL;
    if (!used) {
        free(lane);
        return false;
    }

    lane->index = index;
    lane_enter_chunk(lanes, lane, (struct chunk_use){index, GT_FIRST_LAP});
    lane_forget_claim(lanes->decoders[0], lane);
    lanes->by_index[index] = lane;
    *used = lane_as_used(lane);
    return true;
}

static void find_new_lanes(struct lanes *lanes)
{
    const struct pool *pool = lanes->setup.pool;
    const gt_u64 *flags = pool_used_flags(pool);

    for (uint32_t index = 0; lanes->used.count < pool->lanes && index < pool->lanes; index++) {
        if (__atomic_load_n(&flags[index], __ATOMIC_RELAXED) && !lanes->by_index[index] &&
            !add_lane(lanes, index)) {
            LOG_WARNING_ONCE("out of memory: some lanes are not being read");
            return;
        }
    }
}

/* Lists the lanes that have a record. No load here waits for another. */
static size_t find_due(struct used_lane *first, size_t count, struct used_lane **due)
{
    size_t due_count = 0;
    for (struct used_lane *used = first; used < first + count; used++) {
        uint64_t half = __atomic_load_n(&used->slot->first, __ATOMIC_RELAXED);
        due[due_count] = used;
        due_count += half >> GT_LAP_SHIFT == used->lap;
    }
    return due_count;
}

/* Most turns are short, and would be mostly misses: the lane's state, then what that points to. */
static void prefetch_due(struct used_lane *const *due, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t offset = 0; offset < offsetof(struct lane, self_time.history); offset += 64)
            PREFETCH((const char *)due[i]->lane + offset);

    for (size_t i = 0; i < count; i++) {
        PREFETCH(due[i]->slot + 4);
        self_time_prefetch(&due[i]->lane->self_time);
    }
}

static void drain_group(struct decoder *decoder, size_t first, size_t count, uint64_t most)
{
    struct used_lane *due[GROUP_LANES];
    size_t due_count =
        find_due(vector_at(&decoder->lanes->used, struct used_lane, first), count, due);
    prefetch_due(due, due_count);
    lookahead_plan(decoder, due, due_count);

    struct crew *crew = decoder->lanes->setup.crew;
    for (size_t i = 0; i < due_count; i++) {
        struct lane *lane = due[i]->lane;
        lookahead_start(decoder, i, lane);
        crew_enter(crew);
        uint64_t taken = lane_take_turn(decoder, lane, most);
        crew_leave(crew);

        uint64_t left = (uint64_t)MAX(lane->end - GT_RESERVED_RECORDS - lane->slot, 0);
        decoder->is_echo_due |= lane->will_echo && taken && taken + taken / 2 >= left;
        decoder->most_taken = MAX(decoder->most_taken, taken);
        *due[i] = lane_as_used(lane);
    }
}

static void take_arrival(struct lanes *lanes, struct decoder *decoder)
{
    if (!decoder->arrival.ns)
        return;

    clock_fit_arrival(&lanes->clock, decoder->arrival.ticks, decoder->arrival.ns);
    decoder_set_time(lanes->decoders[0], lanes->setup.now_ns());
    decoder->arrival.ns = 0;
}

static void go_round_alone(struct lanes *lanes, uint64_t most)
{
    for (size_t done = 0; done < lanes->used.count; done += GROUP_LANES) {
        drain_group(lanes->decoders[0], done, MIN(lanes->used.count - done, GROUP_LANES), most);
        take_arrival(lanes, lanes->decoders[0]);
    }
}

/* Each thread has a stretch of the lanes, so that a lane's statistics mostly stay with one. When it
 * is done, it helps with the others'. */
struct shared_round {
    struct lanes *lanes;
    unsigned threads;
    size_t group_lanes;
    uint64_t most;
    struct stretch {
        _Alignas(64) size_t next; /* atomic */
        size_t end;
    } stretches[CREW_MAX_THREADS];
};

static void drain_share(void *argument, unsigned thread)
{
    struct shared_round *round = argument;
    struct decoder *decoder = round->lanes->decoders[thread];
    decoder->sink = round->lanes->setup.crew->sinks[thread];
    int64_t start_ns = decoder_look_at_clock(decoder);

    for (unsigned i = 0; i < round->threads; i++) {
        struct stretch *stretch = &round->stretches[(thread + i) % round->threads];
        for (size_t first; (first = __atomic_fetch_add(&stretch->next, round->group_lanes,
                                                       __ATOMIC_RELAXED)) < stretch->end;)
            drain_group(decoder, first, MIN(stretch->end - first, round->group_lanes), round->most);
    }

    decoder->sink = round->lanes->setup.sink;
    if (thread > 0) {
        uint64_t took_ns = (uint64_t)(round->lanes->setup.now_ns() - start_ns);
        decoder->counters[COUNTER_DRAIN_NS] += took_ns;
        decoder->counters[COUNTER_SHARED_DRAIN_NS] += took_ns;
    }
}

static void go_round_together(struct lanes *lanes, unsigned threads, uint64_t most)
{
    size_t count = lanes->used.count;
    struct shared_round round = {
        .lanes = lanes,
        .threads = threads,
        .group_lanes = CLAMP(count / threads / GROUPS_FOR_A_THREAD, 1, GROUP_LANES),
        .most = most,
    };
    for (unsigned thread = 0; thread < threads; thread++)
        round.stretches[thread] =
            (struct stretch){count * thread / threads, count * (thread + 1) / threads};
    crew_run(lanes->setup.crew, threads, drain_share, &round);
}

/* A header that has arrived shows that the tickets before it have been taken too. */
static unsigned count_threads(struct lanes *lanes)
{
    const struct pool *pool = lanes->setup.pool;
    const struct tickets *tickets = &lanes->tickets;
    size_t most = lanes->setup.crew ? MIN(lanes->setup.crew->most_threads, lanes->used.count) : 1;
    uint32_t share = MAX(pool->queue_chunks / MAX(SHARES_OF_BACKLOG, 2 * (uint32_t)most),
                         LEAST_BACKLOG_RECORDS / pool->chunk_records);

    unsigned threads = 1;
    for (; threads < most && threads * share < pool->queue_chunks; threads++) {
        uint32_t ticket = tickets->oldest + threads * share;
        if (!tickets_is_done(tickets, ticket) &&
            !tickets_read_header(tickets, ticket, &(struct chunk_header){0}))
            break;
        if (!lanes->decoders[threads] && !(lanes->decoders[threads] = decoder_new(lanes)))
            break;
    }
    return threads;
}

static void go_round(struct lanes *lanes, uint64_t most)
{
    unsigned threads = count_threads(lanes);
    if (threads > 1)
        go_round_together(lanes, threads, most);
    else
        go_round_alone(lanes, most);
    tickets_publish_grant(&lanes->tickets, lanes->paused);
}

/* Reading every mailbox takes longer than a round, so there are rounds in between. No lane can have
 * more waiting than the pool holds. */
static void go_round_thoroughly(struct lanes *lanes)
{
    const struct pool *pool = lanes->setup.pool;
    size_t count = lanes->used.count;
    size_t part = MAX(count / MAILBOX_PARTS + 1, LEAST_IN_A_PART);

    for (size_t first = 0; first < count; first += part) {
        for (size_t i = first; i < MIN(first + part, count); i++)
            lanes_read_mailbox(lanes, vector_at(&lanes->used, struct used_lane, i)->lane);
        go_round(lanes, (uint64_t)pool_chunk_count(pool) * pool->chunk_records);
    }
}

void lanes_end_round(struct lanes *lanes)
{
    struct device *device = catalog_device(lanes->setup.catalog, lanes->device);
    for (size_t thread = 0; thread < CREW_MAX_THREADS && lanes->decoders[thread]; thread++) {
        struct decoder *decoder = lanes->decoders[thread];
        take_arrival(lanes, decoder);
        device->worst_clock_error_ns = MAX(device->worst_clock_error_ns, decoder->worst_error_ns);

        decoder->counters[COUNTER_LANE_RECORDS] = decoder->counters[COUNTER_DELIVERED];
        for (enum trace_counter counter = 0; counter < TRACE_COUNTERS; counter++)
            sink_add_count(lanes->setup.sink, counter, decoder->counters[counter]);
        memset(decoder->counters, 0, sizeof decoder->counters);
        decoder->most_taken = 0;
        decoder->is_echo_due = false;
    }
    tickets_publish_grant(&lanes->tickets, lanes->paused);
}

static bool stays_awake_for_echo(struct lanes *lanes, struct echo_news news)
{
    if (!lanes->clock.started || !(news.due || lanes->echo_watch.watching))
        return false;

    int64_t now_ns = lanes->setup.now_ns();
    news.error_ns = lanes_error_at_ns(lanes, now_ns);
    return echo_watch_update(&lanes->echo_watch, news, now_ns);
}

static enum pressure pressure_of(const struct pool *pool, uint64_t most_taken)
{
    uint64_t lane_records = (uint64_t)pool->queue_chunks * pool->chunk_records / pool->lanes;
    if (most_taken == 0)
        return PRESSURE_IDLE;
    return most_taken < MIN(lane_records / 16, HEAVY_TURN_RECORDS) ? PRESSURE_LIGHT
                                                                   : PRESSURE_HEAVY;
}

enum pressure lanes_drain(struct source *source, bool thorough)
{
    struct lanes *lanes = lanes_of(source);
    struct decoder *decoder = lanes->decoders[0];
    struct echo_news news = {.arrived = lanes_read_echo(lanes)};
    find_new_lanes(lanes);

    int64_t start_ns = decoder_look_at_clock(decoder);
    if (thorough) {
        go_round_thoroughly(lanes);
        lanes_read_control_block(lanes);
    } else {
        go_round(lanes, TURN_RECORDS);
    }
    if (thorough && start_ns >= lanes->next_audit_ns) {
        lanes_audit(lanes);
        lanes->next_audit_ns = lanes->setup.now_ns() + LANES_AUDIT_NS;
    }

    uint64_t most_taken = 0;
    for (size_t thread = 0; thread < CREW_MAX_THREADS && lanes->decoders[thread]; thread++) {
        most_taken = MAX(most_taken, lanes->decoders[thread]->most_taken);
        news.due |= lanes->decoders[thread]->is_echo_due;
    }
    if (most_taken)
        decoder->counters[COUNTER_DRAIN_NS] += (uint64_t)(lanes->setup.now_ns() - start_ns);
    lanes_end_round(lanes);

    return stays_awake_for_echo(lanes, news) ? PRESSURE_HEAVY
                                             : pressure_of(lanes->setup.pool, most_taken);
}
