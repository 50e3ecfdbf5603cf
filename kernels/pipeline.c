/* A warp-specialised kernel. In each block, a loader warp makes tiles and puts them in a ring of
 * slots, and consumer warps multiply every one. The blocks' loaders take tiles from one counter.
 *
 * It is traced as kernel authors trace theirs: with spans, roles and wait classes, and no messages.
 */
#include "pipeline.h"

enum { DEPTH = 4 };
enum { LOAD, FILTER, MMA, WAIT_SLOT, WAIT_TILE };
enum { LOADER, CONSUMER };

#define NO_TILE (~0ULL)

struct warp {
    struct pipeline *state;
    struct control *control;
    struct tile_ring *ring;
    const gt_u64 *request;
    gt_lane *lane;
};

/* Kahan's compensated sum. Each term waits for the one before, so a stage's time follows its count
 * of terms, and the balance between the stages depends little on the processor or the compiler. */
struct sum {
    float total;
    float error;
};

DEVICE void add_term(struct sum *sum, float term)
{
    float corrected = term - sum->error;
    float total = sum->total + corrected;
    sum->error = (total - sum->total) - corrected;
    sum->total = total;
}

DEVICE void load(struct warp warp, gt_u64 number)
{
    const struct layer_inputs *inputs = &warp.state->inputs;
    EACH_WARP_THREAD (i, TILE_VALUES) {
        unsigned sample = i / FEATURES;
        unsigned feature = i % FEATURES;
        struct sum sum = {0, 0};
        for (unsigned k = 0; k < BAG; k++)
            add_term(&sum, inputs->table[inputs->bags[number % BATCHES][sample][k]][feature]);
        warp.ring->pooled[sample][feature] = sum.total;
        warp.ring->pooled[sample][FEATURES + feature] = sum.total;
    }
    warp_barrier();
}

DEVICE void filter(struct warp warp, struct slot *slot)
{
    EACH_WARP_THREAD (i, TILE_VALUES) {
        const float *window = &warp.ring->pooled[i / FEATURES][i % FEATURES];
        struct sum sum = {0, 0};
        for (unsigned k = 0; k < TAPS; k++)
            add_term(&sum, window[k] * warp.state->inputs.taps[k]);
        slot->values[i / FEATURES][i % FEATURES] = sum.total;
    }
    warp_barrier();
}

/* Returns this thread's part of the tile's checksum. */
DEVICE gt_u64 multiply(struct warp warp, const struct slot *slot, unsigned consumer)
{
    gt_u64 checksum = 0;
    EACH_WARP_THREAD (i, TILE_VALUES) {
        const float *row = slot->values[i / FEATURES];
        struct sum sum = {0, 0};
        for (unsigned k = 0; k < FEATURES; k++)
            add_term(&sum, row[k] * warp.state->inputs.weights[consumer][k][i % FEATURES]);
        warp.ring->products[consumer][i / FEATURES][i % FEATURES] = sum.total;
        checksum += checksum_term(i, sum.total);
    }
    warp_barrier();
    return checksum * (slot->number + 1);
}

/* A tile that is taken is always done, so a run's tiles are numbered without a gap. */
DEVICE gt_u64 take_tile(struct warp warp, gt_u64 position)
{
    if (position > 0 && current_request(warp.control, warp.request) != REQUEST_NONE)
        return NO_TILE;

    gt_u64 number = gt_fetch_add(&warp.state->next_tile, 1);
    if (number >= warp.control->max_rounds)
        return NO_TILE;
    gt_fetch_add(&warp.control->rounds, 1);
    return number;
}

/* `position` counts the tiles that have been through the ring. */
DEVICE bool wait_for_slot(struct warp warp, gt_u64 position)
{
    unsigned depth = warp.control->depth;
    unsigned consumers = warp.control->shape.lanes_per_block - 1;
    bool ready = true;

    GT_BEGIN(*warp.lane, WAIT_SLOT);
    for (unsigned i = 0; ready && position >= depth && i < consumers; i++)
        ready = warp_await(&warp.ring->released[i].value, position + 1 - depth, warp.control,
                           warp.request);
    GT_END(*warp.lane, WAIT_SLOT);
    return ready;
}

DEVICE void produce(struct warp warp)
{
    for (gt_u64 position = 0, number = 0; number != NO_TILE; position++) {
        GT_ONE_IN(*warp.lane, (gt_u32)warp.control->trace_period);
        if (!wait_for_slot(warp, position))
            return;

        struct slot *slot = &warp.ring->slots[position % warp.control->depth];
        if (gt_warp_leader())
            slot->number = take_tile(warp, position);
        warp_barrier();
        number = slot->number;

        if (number != NO_TILE) {
            gt_time start = GT_NOW();
            EACH_PASS (warp.control, LOAD)
                load(warp, number);
            GT_SPAN(*warp.lane, LOAD, start);

            start = GT_NOW();
            EACH_PASS (warp.control, FILTER)
                filter(warp, slot);
            GT_SPAN(*warp.lane, FILTER, start);
        }
        warp_signal(&warp.ring->filled.value);
    }
}

DEVICE void consume(struct warp warp, unsigned consumer)
{
    gt_u64 checksum = 0;
    for (gt_u64 position = 0;; position++) {
        GT_ONE_IN(*warp.lane, (gt_u32)warp.control->trace_period);
        GT_BEGIN(*warp.lane, WAIT_TILE);
        bool ready = warp_await(&warp.ring->filled.value, position + 1, warp.control, warp.request);
        GT_END(*warp.lane, WAIT_TILE);

        const struct slot *slot = &warp.ring->slots[position % warp.control->depth];
        if (!ready || slot->number == NO_TILE)
            break;

        gt_u64 part = 0;
        gt_time start = GT_NOW();
        EACH_PASS (warp.control, MMA)
            part = multiply(warp, slot, consumer);
        GT_SPAN(*warp.lane, MMA, start);

        checksum += part;
        warp_signal(&warp.ring->released[consumer].value);
    }
    gt_fetch_add(&warp.state->checksums[consumer], checksum);
}

KERNEL pipeline(gt_device tap, void *memory, const gt_u64 *request)
{
    gt_lane lane = gt_lane_open(tap, gt_warp_leader());
    struct pipeline *state = (struct pipeline *)memory;
    struct warp warp = {state, &state->control, &state->rings[block_index()], request, &lane};

    GT_ROLE(lane, warp_index() == 0 ? LOADER : CONSUMER);
    if (warp_index() == 0)
        produce(warp);
    else
        consume(warp, warp_index() - 1);
    GT_CLOSE(lane);
}

/* Two cores get one loader and one consumer. */
static struct shape shape_for(uint32_t cores)
{
    uint32_t warps = clamp_count(cores, 2, 1 + CONSUMERS);
    struct shape shape = {clamp_count(cores / warps, 1, PIPELINE_BLOCKS), warps};
    return shape;
}

static const char *const sites[] = {"load", "filter", "mma", "wait_slot", "wait_tile"};

static const gt_site_class classes[] = {GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WAIT,
                                        GT_SITE_WAIT};

static const char *const roles[] = {"loader", "consumer"};

DEFINE_WORKLOAD(pipeline_workload) = {
    .name = "pipeline",
    .round_name = "tiles",
    .site_names = sites,
    .site_classes = classes,
    .site_count = COUNT(sites),
    .role_names = roles,
    .role_count = COUNT(roles),
    .stages = 1U << LOAD | 1U << FILTER | 1U << MMA,
    .depth = DEPTH,
    .shape_for = shape_for,
    .kernel = pipeline,
    .memory_bytes = sizeof(struct pipeline),
    .prepare = pipeline_prepare,
    .check = pipeline_check,
};
