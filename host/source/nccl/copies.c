/* Records a pair of events around each copy-engine collective, and turns the pairs into records. */
#include "source/nccl/copies.h"

#include <pthread.h>
#include <stdlib.h>

#include "backend/events.h"
#include "base/clock.h"
#include "source/gpu/work.h"
#include "source/nccl/calls.h"

enum { MAX_PAIRS = 1 << 14, MOST_ROUNDS_UNPLACED = 10 };

struct pair {
    TAILQ_ENTRY(pair) link;
    void *events[2];
    void *stream;
    uint64_t task;
    struct timer *timer;
    bool has_failed;
    bool is_running;
    int rounds_unplaced;
};

TAILQ_HEAD(pairs, pair);

/* One communicator's pairs. */
struct timer {
    LIST_ENTRY(timer) link;
    uint64_t context;
    struct gpu_events gpu;
    size_t pair_count;
    struct pairs free;
    struct pairs queued;
    struct pairs reading; /* only the collecting thread uses these */
};

/* `lock` guards the lists, and is never held over a driver's call. `reading` is held while pairs
 * are read, and while a timer is removed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, timer) timers;
static struct pairs begun = TAILQ_HEAD_INITIALIZER(begun);
static bool has_exited;

static void put(struct pairs *list, struct pair *pair)
{
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(list, pair, link);
    pthread_mutex_unlock(&lock);
}

static void write_state(const struct pair *pair, enum nccl_copy_state state, int64_t start_ns,
                        int64_t duration_ns)
{
    struct host_ring *ring = host_get_state() == HOST_OFF ? NULL : host_ring_mine();
    if (ring && host_ring_reserve(ring, sizeof(struct host_record), NCCL_RECORD, RING_NEVER_WAIT))
        host_ring_put(ring, (struct host_record){.type = NCCL_RECORD,
                                                 .small = NCCL_STATE | state << NCCL_STEP_BITS,
                                                 .id = pair->task,
                                                 .time_ns = start_ns,
                                                 .amount = (uint64_t)duration_ns});
}

/* Returns whether the pair is done with. */
static bool read_pair(struct gpu_events *gpu, struct pair *pair)
{
    int64_t start_ns = 0, duration_ns = 0;
    enum event_reading whole =
        pair->has_failed ? EVENT_UNREADABLE
                         : gpu_events_apart(gpu, pair->events[0], pair->events[1], &duration_ns);
    bool is_placed = whole != EVENT_UNREADABLE &&
                     gpu_events_place(gpu, pair->events[0], &start_ns) == EVENT_READ;

    if (whole == EVENT_READ && is_placed) {
        write_state(pair, COPY_ENDED, start_ns, duration_ns);
        return true;
    }
    if (whole == EVENT_UNREADABLE ||
        (whole == EVENT_READ && ++pair->rounds_unplaced > MOST_ROUNDS_UNPLACED)) {
        write_state(pair, COPY_UNREADABLE, clock_now_ns(), 0);
        return true;
    }
    if (is_placed && !pair->is_running)
        write_state(pair, COPY_RUNNING, start_ns, 0);
    pair->is_running |= is_placed;
    return false;
}

/* A communicator's collectives run in order, so those behind an unfinished one are not asked. */
static void read_timer(struct timer *timer)
{
    pthread_mutex_lock(&lock);
    TAILQ_CONCAT(&timer->reading, &timer->queued, link);
    pthread_mutex_unlock(&lock);
    if (TAILQ_EMPTY(&timer->reading))
        return;

    gpu_events_read_clock(&timer->gpu);
    for (struct pair *pair;
         (pair = TAILQ_FIRST(&timer->reading)) && read_pair(&timer->gpu, pair);) {
        TAILQ_REMOVE(&timer->reading, pair, link);
        put(&timer->free, pair);
    }
}

/* New timers go at the head, so the rest of the list can be followed without the lock. */
static void collect(enum flush_depth depth)
{
    pthread_mutex_lock(&reading);
    pthread_mutex_lock(&lock);
    struct timer *first = LIST_FIRST(&timers);
    has_exited = depth == FLUSH_LAST;
    pthread_mutex_unlock(&lock);

    for (struct timer *timer = first; timer; timer = LIST_NEXT(timer, link))
        read_timer(timer);
    pthread_mutex_unlock(&reading);
}

void nccl_copies_open(const struct nccl_comm_setup *setup)
{
    struct timer *timer = setup->version >= 6 && setup->gpu ? calloc(1, sizeof *timer) : NULL;
    if (!timer || !gpu_events_open(&timer->gpu, setup->gpu)) {
        free(timer);
        return;
    }

    timer->context = setup->context;
    TAILQ_INIT(&timer->free);
    TAILQ_INIT(&timer->queued);
    TAILQ_INIT(&timer->reading);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&timers, timer, link);
    pthread_mutex_unlock(&lock);
}

/* After the last flush, the driver may be gone. */
static struct timer *find(uint64_t context)
{
    pthread_mutex_lock(&lock);
    struct timer *timer = has_exited ? NULL : LIST_FIRST(&timers);
    while (timer && timer->context != context)
        timer = LIST_NEXT(timer, link);
    pthread_mutex_unlock(&lock);
    return timer;
}

static void free_pair(struct pair *pair)
{
    gpu_events_destroy(&pair->timer->gpu, pair->events[0]);
    gpu_events_destroy(&pair->timer->gpu, pair->events[1]);
    pair->timer->pair_count--;
    free(pair);
}

/* A driver that is stuck must not hold up NCCL, so the timer then stays where it is. */
void nccl_copies_close(uint64_t context)
{
    struct timer *timer = find(context);
    if (timer && timer->pair_count)
        collectors_run(FLUSH_ENDED);

    struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + NS_PER_S);
    if (!timer || pthread_mutex_timedlock(&reading, &until) != 0)
        return;

    pthread_mutex_lock(&lock);
    LIST_REMOVE(timer, link);
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&reading);

    TAILQ_CONCAT(&timer->free, &timer->queued, link);
    TAILQ_CONCAT(&timer->free, &timer->reading, link);
    for (struct pair *pair = TAILQ_FIRST(&timer->free), *next; pair; pair = next) {
        next = TAILQ_NEXT(pair, link);
        free_pair(pair);
    }
    gpu_events_close(&timer->gpu);
    free(timer);
}

static struct pair *take_pair(struct timer *timer)
{
    pthread_mutex_lock(&lock);
    struct pair *pair = TAILQ_FIRST(&timer->free);
    if (pair)
        TAILQ_REMOVE(&timer->free, pair, link);
    pthread_mutex_unlock(&lock);
    if (pair || timer->pair_count >= MAX_PAIRS || collectors_add(collect) != GT_OK ||
        !(pair = malloc(sizeof *pair)))
        return pair;

    *pair = (struct pair){
        .events = {gpu_events_create(&timer->gpu), gpu_events_create(&timer->gpu)}, .timer = timer};
    timer->pair_count++;
    if (pair->events[0] && pair->events[1])
        return pair;

    free_pair(pair);
    return NULL;
}

bool nccl_copy_begin(uint64_t context, uint64_t task, void *stream)
{
    struct timer *timer = find(context);
    struct pair *pair = timer ? take_pair(timer) : NULL;
    if (!pair)
        return false;

    *pair = (struct pair){.events = {pair->events[0], pair->events[1]},
                          .stream = stream,
                          .task = task,
                          .timer = timer,
                          .has_failed = !gpu_events_record(&timer->gpu, pair->events[0], stream)};
    put(&begun, pair);
    return true;
}

void nccl_copy_end(uint64_t task)
{
    pthread_mutex_lock(&lock);
    struct pair *pair = TAILQ_FIRST(&begun);
    while (pair && pair->task != task)
        pair = TAILQ_NEXT(pair, link);
    if (pair)
        TAILQ_REMOVE(&begun, pair, link);
    pthread_mutex_unlock(&lock);
    if (!pair)
        return;

    pair->has_failed |= !gpu_events_record(&pair->timer->gpu, pair->events[1], pair->stream);
    put(&pair->timer->queued, pair);
}
