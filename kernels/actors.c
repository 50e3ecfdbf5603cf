/* Actors that pass messages: a dispatcher hands out ranges of numbers, workers count the primes in
 * them, and a collector adds up the answers. */
#include <stdlib.h>

#include "portable.h"

enum { MAX_WORKERS = 4, DEPTH = 8, RANGE = 1024, RANGES = 1024, URGENT_EVERY = 8 };
enum { REQUEST, ANSWER, BACKLOG, BLOCKED, IDLE, COUNT_PRIMES, COLLECT };
enum { DISPATCHER, WORKER, COLLECTOR };

#define NO_MORE (~0ULL)

struct message {
    gt_u64 number; /* of the request, or NO_MORE */
    gt_u64 primes;
};

/* From one actor to one other. */
struct mailbox {
    gt_u64 sent;
    gt_u64 taken;
    struct message messages[MAX_DEPTH];
};

struct actors {
    struct control control;
    gt_u64 checksum;
    gt_u64 found[MAX_WORKERS]; /* primes, ever */
    struct mailbox requests[MAX_WORKERS];
    struct mailbox answers[MAX_WORKERS];
};

struct actor {
    struct actors *state;
    const gt_u64 *request;
    gt_lane *lane;
    gt_u32 trace_period;
    unsigned workers;
    unsigned depth;
};

ANYWHERE unsigned range_start(gt_u64 number)
{
    return scramble(number) % RANGES * RANGE;
}

/* `position` counts the messages that have been through this mailbox. */
DEVICE bool post(struct actor actor, struct mailbox *mailbox, gt_u64 position, unsigned site,
                 struct message message)
{
    GT_BEGIN(*actor.lane, BLOCKED);
    bool ready = position < actor.depth || await(&mailbox->taken, position + 1 - actor.depth,
                                                 &actor.state->control, actor.request);
    GT_END(*actor.lane, BLOCKED);
    if (!ready)
        return false;

    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a queue has slots
    struct message *slot = &mailbox->messages[position % actor.depth];
    if (gt_block_leader())
        *slot = message;
    if (message.number != NO_MORE)
        GT_SEND(*actor.lane, site, 2 * message.number + site, sizeof message,
                message.number % URGENT_EVERY == 0);
    signal_others(&mailbox->sent);
    return true;
}

DEVICE struct message take(struct actor actor, struct mailbox *mailbox, gt_u64 position,
                           unsigned site)
{
    struct message message = {NO_MORE, 0};

    GT_BEGIN(*actor.lane, IDLE);
    if (await(&mailbox->sent, position + 1, &actor.state->control, actor.request))
        message = mailbox->messages[position % actor.depth];
    GT_END(*actor.lane, IDLE);

    if (message.number != NO_MORE)
        GT_RECEIVE(*actor.lane, site, 2 * message.number + site, sizeof message,
                   message.number % URGENT_EVERY == 0);
    signal_others(&mailbox->taken);
    return message;
}

DEVICE void dispatch(struct actor actor)
{
    struct actors *state = actor.state;
    struct message message = {0, 0};
    bool going = true;

    gt_u64 number = 0;
    for (; going && !should_stop(number, &state->control, actor.request); number++) {
        struct mailbox *mailbox = &state->requests[number % actor.workers];
        GT_ONE_IN(*actor.lane, actor.trace_period);
        GT_COUNTER(*actor.lane, BACKLOG,
                   (gt_i64)(number / actor.workers - gt_load(&mailbox->taken)));
        message.number = number;
        going = post(actor, mailbox, number / actor.workers, REQUEST, message);
    }
    gt_store(&state->control.rounds, number);

    message.number = NO_MORE;
    for (gt_u64 end = number + actor.workers; going && number < end; number++)
        going = post(actor, &state->requests[number % actor.workers], number / actor.workers,
                     REQUEST, message);
}

DEVICE bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor += 1 + (divisor > 2))
        if (number % divisor == 0)
            return false;
    return number >= 2;
}

/* Adds the primes of a request's range to `total`, and returns the new total. */
DEVICE gt_u64 count_primes(gt_u64 number, gt_u64 *total)
{
    gt_u64 found = 0;
    EACH_THREAD (i, RANGE)
        found += is_prime(range_start(number) + i);
    gt_fetch_add(total, found);
    barrier();
    return from_leader(gt_load(total));
}

DEVICE void work(struct actor actor, unsigned worker)
{
    struct actors *state = actor.state;
    gt_u64 found_before = 0;

    for (gt_u64 position = 0;; position++) {
        GT_ONE_IN(*actor.lane, actor.trace_period);
        struct message message = take(actor, &state->requests[worker], position, REQUEST);

        if (message.number != NO_MORE) {
            gt_time start = GT_NOW();
            EACH_PASS (&state->control, COUNT_PRIMES) {
                message.primes = count_primes(message.number, &state->found[worker]) - found_before;
                found_before += message.primes;
            }
            GT_SPAN(*actor.lane, COUNT_PRIMES, start);
        }

        if (!post(actor, &state->answers[worker], position, ANSWER, message) ||
            message.number == NO_MORE)
            return;
    }
}

/* Goes round the workers as the dispatcher did, until each has said that there is no more. */
DEVICE void collect(struct actor actor)
{
    struct actors *state = actor.state;
    for (gt_u64 number = 0, finished = 0; finished < actor.workers; number++) {
        GT_ONE_IN(*actor.lane, actor.trace_period);
        struct message message =
            take(actor, &state->answers[number % actor.workers], number / actor.workers, ANSWER);
        if (message.number == NO_MORE) {
            finished++;
            continue;
        }

        gt_cycles start = GT_CYCLES();
        if (gt_block_leader())
            state->checksum += (message.number + 1) * message.primes;
        GT_CYCLE_SPAN(*actor.lane, COLLECT, start);
    }
}

KERNEL actors(gt_device tap, void *memory, const gt_u64 *request)
{
    gt_lane lane = gt_lane_open(tap, gt_block_leader());
    struct actors *state = (struct actors *)memory;
    struct actor actor = {state,
                          request,
                          &lane,
                          (gt_u32)state->control.trace_period,
                          state->control.shape.blocks - 2,
                          state->control.depth};
    unsigned block = block_index();
    unsigned role = (block > 0) + (block > actor.workers);

    GT_ROLE(lane, role);
    if (role == DISPATCHER)
        dispatch(actor);
    else if (role == WORKER)
        work(actor, block - 1);
    else
        collect(actor);
    GT_CLOSE(lane);
}

/* The dispatcher and the collector do so little that they can share a core. They are the first lane
 * and the last, so dealing the lanes out over the cores puts them together. */
static struct shape shape_for(uint32_t cores)
{
    struct shape shape = {clamp_count(cores - 1, 1, MAX_WORKERS) + 2, 1};
    return shape;
}

/* By a sieve, where the kernel divides. */
static bool check(const void *memory)
{
    const struct actors *state = (const struct actors *)memory;
    const size_t numbers = (size_t)RANGES * RANGE;
    bool *composite = (bool *)calloc(numbers, sizeof *composite);
    if (!composite)
        return false;

    gt_u64 primes[RANGES] = {0};
    for (size_t number = 2; number < numbers; number++) {
        if (composite[number])
            continue;
        primes[number / RANGE]++;
        for (size_t multiple = number * number; multiple < numbers; multiple += number)
            composite[multiple] = true;
    }
    free(composite);

    gt_u64 checksum = 0;
    for (gt_u64 number = 0; number < state->control.rounds; number++)
        checksum += (number + 1) * primes[range_start(number) / RANGE];
    return checksum == state->checksum;
}

static const char *const sites[] = {"request", "answer",       "backlog", "blocked",
                                    "idle",    "count_primes", "collect"};

static const gt_site_class classes[] = {GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WAIT,
                                        GT_SITE_IDLE, GT_SITE_WORK, GT_SITE_WORK};

static const char *const roles[] = {"dispatcher", "worker", "collector"};

DEFINE_WORKLOAD(actors_workload) = {
    .name = "actors",
    .round_name = "requests",
    .site_names = sites,
    .site_classes = classes,
    .site_count = COUNT(sites),
    .role_names = roles,
    .role_count = COUNT(roles),
    .stages = 1U << COUNT_PRIMES,
    .depth = DEPTH,
    .shape_for = shape_for,
    .kernel = actors,
    .memory_bytes = sizeof(struct actors),
    .prepare = NULL,
    .check = check,
};
