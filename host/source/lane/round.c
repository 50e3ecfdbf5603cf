/* Runs one polling round: finds a tap's lanes in use, and drains each of them on some thread. */
#include <stdlib.h>
#include <string.h>

#include "source/lane/lookahead.h"

enum {
    MAILBOX_PARTS = 4,
    MIN_PER_PART = 256,
    DRAIN_RECORDS = 16384, /* so that a busy lane does not delay freeing the others' chunks */
    HEAVY_DRAIN_RECORDS = 1024,

    /* One more thread drains for each such fraction of the pool that is waiting to be read. */
    BACKLOG_PARTS = 8,
    MIN_BACKLOG_RECORDS = 1 << 15,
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
    for (size_t i = 0; i < LANE_LONG_SPANS; i++)
        lane->long_spans[i] = (struct long_span){INT64_MIN, NONE};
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

/* Lists the lanes that have a new record. The loads are independent, so their misses overlap. */
static size_t find_ready(struct used_lane *first, size_t count, struct used_lane **ready)
{
    size_t ready_count = 0;
    for (struct used_lane *used = first; used < first + count; used++) {
        uint64_t half = __atomic_load_n(&used->slot->first, __ATOMIC_RELAXED);
        ready[ready_count] = used;
        ready_count += half >> GT_LAP_SHIFT == used->lap;
    }
    return ready_count;
}

/* A short drain is mostly cache misses: first the lane's state, then what that points to. */
static void prefetch_ready(struct used_lane *const *ready, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t offset = 0; offset < offsetof(struct lane, self_time.history); offset += 64)
            PREFETCH((const char *)ready[i]->lane + offset);

    for (size_t i = 0; i < count; i++) {
        PREFETCH(ready[i]->slot + 4);
        self_time_prefetch(&ready[i]->lane->self_time);
    }
}

static void drain_group(struct decoder *decoder, size_t first, size_t count, uint64_t max)
{
    struct used_lane *ready[GROUP_LANES];
    size_t ready_count =
        find_ready(vector_at(&decoder->lanes->used, struct used_lane, first), count, ready);
    prefetch_ready(ready, ready_count);
    lookahead_plan(decoder, ready, ready_count);

    struct crew *crew = decoder->lanes->setup.crew;
    for (size_t i = 0; i < ready_count; i++) {
        struct lane *lane = ready[i]->lane;
        lookahead_start(decoder, i, lane);
        crew_lock_shared(crew);
        uint64_t taken = drain_lane(decoder, lane, max);
        crew_unlock(crew);

        uint64_t left = (uint64_t)MAX(lane->end - GT_RESERVED_RECORDS - lane->slot, 0);
        decoder->is_echo_due |= lane->will_echo && taken && taken + taken / 2 >= left;
        decoder->max_taken = MAX(decoder->max_taken, taken);
        *ready[i] = lane_as_used(lane);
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

static void poll_serially(struct lanes *lanes, uint64_t max)
{
    for (size_t done = 0; done < lanes->used.count; done += GROUP_LANES) {
        drain_group(lanes->decoders[0], done, MIN(lanes->used.count - done, GROUP_LANES), max);
        take_arrival(lanes, lanes->decoders[0]);
    }
}

/* Each thread starts with its own range of lanes, so that a lane's statistics mostly stay in one
 * shard. When it has finished, it helps with the other ranges. */
struct parallel_round {
    struct lanes *lanes;
    unsigned threads;
    size_t group_lanes;
    uint64_t max;
    struct lane_range {
        _Alignas(64) size_t next; /* atomic */
        size_t end;
    } ranges[CREW_MAX_THREADS];
};

static void drain_ranges(void *argument, unsigned thread)
{
    struct parallel_round *round = argument;
    struct decoder *decoder = round->lanes->decoders[thread];
    decoder->sink = round->lanes->setup.crew->sinks[thread];
    int64_t start_ns = decoder_read_clock(decoder);

    for (unsigned i = 0; i < round->threads; i++) {
        struct lane_range *range = &round->ranges[(thread + i) % round->threads];
        for (size_t first; (first = __atomic_fetch_add(&range->next, round->group_lanes,
                                                       __ATOMIC_RELAXED)) < range->end;)
            drain_group(decoder, first, MIN(range->end - first, round->group_lanes), round->max);
    }

    decoder->sink = round->lanes->setup.sink;
    if (thread > 0) {
        uint64_t took_ns = (uint64_t)(round->lanes->setup.now_ns() - start_ns);
        decoder->counters[COUNTER_DRAIN_NS] += took_ns;
        decoder->counters[COUNTER_SHARED_DRAIN_NS] += took_ns;
    }
}

static void poll_in_parallel(struct lanes *lanes, unsigned threads, uint64_t max)
{
    size_t count = lanes->used.count;
    struct parallel_round round = {
        .lanes = lanes,
        .threads = threads,
        .group_lanes = CLAMP(count / threads / GROUPS_FOR_A_THREAD, 1, GROUP_LANES),
        .max = max,
    };
    for (unsigned thread = 0; thread < threads; thread++)
        round.ranges[thread] =
            (struct lane_range){count * thread / threads, count * (thread + 1) / threads};
    crew_run(lanes->setup.crew, threads, drain_ranges, &round);
}

/* Chooses how many threads to use. A ticket's header shows that all before it were taken too. */
static unsigned count_threads(struct lanes *lanes)
{
    const struct pool *pool = lanes->setup.pool;
    const struct tickets *tickets = &lanes->tickets;
    size_t max = lanes->setup.crew ? MIN(lanes->setup.crew->max_threads, lanes->used.count) : 1;
    uint32_t backlog = MAX(pool->queue_chunks / MAX(BACKLOG_PARTS, 2 * (uint32_t)max),
                           MIN_BACKLOG_RECORDS / pool->chunk_records);

    unsigned threads = 1;
    for (; threads < max && threads * backlog < pool->queue_chunks; threads++) {
        uint32_t ticket = tickets->oldest + threads * backlog;
        if (!tickets_is_done(tickets, ticket) &&
            !tickets_read_header(tickets, ticket, &(struct chunk_header){0}))
            break;
        if (!lanes->decoders[threads] && !(lanes->decoders[threads] = decoder_new(lanes)))
            break;
    }
    return threads;
}

static void poll_lanes(struct lanes *lanes, uint64_t max)
{
    unsigned threads = count_threads(lanes);
    if (threads > 1)
        poll_in_parallel(lanes, threads, max);
    else
        poll_serially(lanes, max);
    tickets_publish_grant(&lanes->tickets, lanes->paused);
}

/* Reading every mailbox takes longer than a round, so the lanes are polled after each part of them.
 * The limit is the size of the pool, so everything that a lane has waiting is drained. */
static void poll_lanes_and_mailboxes(struct lanes *lanes)
{
    const struct pool *pool = lanes->setup.pool;
    size_t count = lanes->used.count;
    size_t part = MAX(count / MAILBOX_PARTS + 1, MIN_PER_PART);

    for (size_t first = 0; first < count; first += part) {
        for (size_t i = first; i < MIN(first + part, count); i++)
            lanes_read_mailbox(lanes, vector_at(&lanes->used, struct used_lane, i)->lane);
        poll_lanes(lanes, (uint64_t)pool_chunk_count(pool) * pool->chunk_records);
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
        decoder->max_taken = 0;
        decoder->is_echo_due = false;
    }
    tickets_publish_grant(&lanes->tickets, lanes->paused);
}

static bool stays_awake_for_echo(struct lanes *lanes, struct echo_status echo)
{
    if (!lanes->clock.started || !(echo.due || lanes->echo_watch.watching))
        return false;

    int64_t now_ns = lanes->setup.now_ns();
    echo.error_ns = lanes_error_at_ns(lanes, now_ns);
    return echo_watch_update(&lanes->echo_watch, echo, now_ns);
}

static enum pressure pressure_of(const struct pool *pool, uint64_t max_taken)
{
    uint64_t lane_records = (uint64_t)pool->queue_chunks * pool->chunk_records / pool->lanes;
    if (max_taken == 0)
        return PRESSURE_IDLE;
    return max_taken < MIN(lane_records / 16, HEAVY_DRAIN_RECORDS) ? PRESSURE_LIGHT
                                                                   : PRESSURE_HEAVY;
}

enum pressure lanes_drain(struct source *source, bool thorough)
{
    struct lanes *lanes = lanes_of(source);
    struct decoder *decoder = lanes->decoders[0];
    lanes_distrust_unread(lanes, lanes->setup.now_ns());
    struct echo_status echo = {.arrived = lanes_read_echo(lanes)};
    find_new_lanes(lanes);

    int64_t start_ns = decoder_read_clock(decoder);
    if (thorough) {
        poll_lanes_and_mailboxes(lanes);
        lanes_read_control_block(lanes);
    } else {
        poll_lanes(lanes, DRAIN_RECORDS);
    }
    if (lanes_follow_jump(lanes))
        poll_lanes_and_mailboxes(lanes);
    lanes->round_ns = start_ns;

    if (thorough && start_ns >= lanes->next_audit_ns) {
        lanes_audit(lanes);
        lanes->next_audit_ns = lanes->setup.now_ns() + LANES_AUDIT_NS;
    }

    uint64_t max_taken = 0;
    for (size_t thread = 0; thread < CREW_MAX_THREADS && lanes->decoders[thread]; thread++) {
        max_taken = MAX(max_taken, lanes->decoders[thread]->max_taken);
        echo.due |= lanes->decoders[thread]->is_echo_due;
    }
    if (max_taken)
        decoder->counters[COUNTER_DRAIN_NS] += (uint64_t)(lanes->setup.now_ns() - start_ns);
    lanes_end_round(lanes);

    return stays_awake_for_echo(lanes, echo) ? PRESSURE_HEAVY
                                             : pressure_of(lanes->setup.pool, max_taken);
}
