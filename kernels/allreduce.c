/* A ring all-reduce, over and over. Each block is one rank's end of one channel. */
#define RING_SLOTS MAX_DEPTH
#include "allreduce_ring.h"

enum { RANKS = 4, CHANNELS = 2 }; /* at most */

struct allreduce {
    struct control control;
    gt_u64 wrong_values;
    gt_u64 last_round[CHANNELS]; /* + 1, once rank 0 has decided */
    struct endpoint endpoints[CHANNELS][RANKS];
    float inputs[CHANNELS][RANKS][RANKS * CHUNK];
    float data[CHANNELS][RANKS][RANKS * CHUNK];
};

/* A small machine has one channel, and then fewer ranks. */
static struct shape shape_for(uint32_t cores)
{
    struct shape shape = {
        cores >= CHANNELS * RANKS ? CHANNELS * RANKS : clamp_count(cores, 2, RANKS), 1};
    return shape;
}

ANYWHERE unsigned ranks_of(const struct allreduce *state)
{
    unsigned blocks = state->control.shape.blocks;
    return blocks < RANKS ? blocks : (unsigned)RANKS;
}

DEVICE struct ring ring_of(struct allreduce *state, unsigned block, const gt_u64 *request)
{
    unsigned ranks = ranks_of(state);
    unsigned rank = block % RANKS;
    unsigned channel = block / RANKS;
    struct ring ring = {
        .control = &state->control,
        .request = request,
        .mine = &state->endpoints[channel][rank],
        .next = &state->endpoints[channel][(rank + 1) % ranks],
        .inputs = state->inputs[channel][rank],
        .data = state->data[channel][rank],
        .depth = state->control.depth,
        .rank = rank,
        .ranks = ranks,
        .channel = channel,
        .steps = 0,
    };
    return ring;
}

DEVICE bool reduce_once(struct allreduce *state, struct ring *ring, gt_lane *lane, gt_u64 round)
{
    fill_inputs(ring, lane, round);
    if (!pass_chunks(ring, lane))
        return false;

    /* A different few values each round; the host checks all of the last round's. */
    gt_time start = GT_NOW();
    EACH_PASS (ring->control, VERIFY)
        EACH_THREAD (sample, 256) {
            unsigned i = scramble(round * 256 + sample) % (ring->ranks * CHUNK);
            if (ring->data[i] != sum_of(round, ring->ranks, ring->channel, i))
                gt_fetch_add(&state->wrong_values, 1);
        }
    barrier();
    GT_SPAN(*lane, VERIFY, start);
    return true;
}

/* Rank 0 says which round is the last before it sends anything of it, so the others have heard by
 * the time that they finish it. */
KERNEL allreduce(gt_device tap, void *memory, const gt_u64 *request)
{
    struct allreduce *state = (struct allreduce *)memory;
    struct ring ring = ring_of(state, block_index(), request);
    gt_u64 *last_round = &state->last_round[ring.channel];

    gt_lane lane = gt_lane_open(tap, gt_block_leader());
    GT_TAG(lane, state->control.operation, ring.channel);

    for (gt_u64 round = 0;; round++) {
        GT_ONE_IN(lane, (gt_u32)state->control.trace_period);
        if (ring.rank == 0 && should_stop(round + 1, &state->control, request))
            gt_store(last_round, round + 1);
        if (!reduce_once(state, &ring, &lane, round) ||
            from_leader(gt_load(last_round)) == round + 1)
            break;
    }

    if (block_index() == 0)
        gt_store(&state->control.rounds, gt_load(last_round));
    GT_CLOSE(lane);
}

static bool check(const void *memory)
{
    const struct allreduce *state = (const struct allreduce *)memory;
    bool right = state->wrong_values == 0 && state->control.rounds == state->last_round[0];

    for (unsigned block = 0; block < state->control.shape.blocks; block++) {
        unsigned channel = block / RANKS;
        right &= holds_sums(state->data[channel][block % RANKS], state->last_round[channel] - 1,
                            ranks_of(state), channel);
    }
    return right;
}

static const char *const sites[] = {RING_SITE_NAMES};
static const gt_site_class classes[] = {RING_SITE_CLASSES};

DEFINE_WORKLOAD(allreduce_workload) = {
    .name = "allreduce",
    .round_name = "all-reduces",
    .site_names = sites,
    .site_classes = classes,
    .site_count = COUNT(sites),
    .role_names = NULL,
    .role_count = 0,
    .stages = 1U << FILL | 1U << SEND | 1U << REDUCE | 1U << COPY | 1U << VERIFY,
    .depth = RING_DEPTH,
    .shape_for = shape_for,
    .kernel = allreduce,
    .memory_bytes = sizeof(struct allreduce),
    .prepare = NULL,
    .check = check,
};
