/* One rank's end of one channel of a ring all-reduce. It passes chunks to the next rank through a
 * queue of slots: first to sum them, then to spread the sums. */
#ifndef KERNELS_ALLREDUCE_RING_H
#define KERNELS_ALLREDUCE_RING_H

#include "portable.h"

enum { CHUNK = 8192, RING_DEPTH = 2 };
enum { FILL, WAIT_FOR_SLOT, SEND, WAIT_FOR_DATA, REDUCE, COPY, VERIFY, RING_SITES };

#define RING_SITE_NAMES "fill", "wait_for_slot", "send", "wait_for_data", "reduce", "copy", "verify"
#define RING_SITE_CLASSES \
    GT_SITE_WORK, GT_SITE_WAIT, GT_SITE_WORK, GT_SITE_WAIT, GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WORK

/* The slots that there is room for. A program whose queues can be deeper defines it first. */
#ifndef RING_SLOTS
#define RING_SLOTS RING_DEPTH
#endif

/* All that two ranks share. It starts zeroed, and holds no pointer. */
struct endpoint {
    gt_u64 arrived; /* chunks put into this endpoint's slots */
    gt_u64 consumed;
    float slots[RING_SLOTS][CHUNK];
};

struct ring {
    struct control *control;
    const gt_u64 *request;
    struct endpoint *mine;
    struct endpoint *next;
    float *inputs; /* these two have a chunk for each rank */
    float *data;
    unsigned depth;
    unsigned rank;
    unsigned ranks;
    unsigned channel;
    gt_u64 steps; /* taken so far */
};

/* Small whole numbers, so that sums are exact in any order. */
ANYWHERE float input_of(gt_u64 round, unsigned rank, unsigned channel, unsigned index)
{
    return (float)((round + (gt_u64)(rank + 1) * (index + 7 * channel + 1)) % 1021);
}

ANYWHERE float sum_of(gt_u64 round, unsigned ranks, unsigned channel, unsigned index)
{
    float sum = 0;
    for (unsigned rank = 0; rank < ranks; rank++)
        sum += input_of(round, rank, channel, index);
    return sum;
}

ANYWHERE bool holds_sums(const float *data, gt_u64 round, unsigned ranks, unsigned channel)
{
    bool right = true;
    for (unsigned i = 0; i < ranks * CHUNK; i++)
        right &= data[i] == sum_of(round, ranks, channel, i);
    return right;
}

DEVICE void fill_inputs(struct ring *ring, gt_lane *lane, gt_u64 round)
{
    gt_time start = GT_NOW();
    EACH_PASS (ring->control, FILL)
        EACH_THREAD (i, ring->ranks * CHUNK)
            ring->inputs[i] = input_of(round, ring->rank, ring->channel, i);
    barrier();
    GT_SPAN(*lane, FILL, start);
}

DEVICE bool send_chunk(struct ring *ring, gt_lane *lane, const float *chunk)
{
    struct endpoint *next = ring->next;

    GT_BEGIN(*lane, WAIT_FOR_SLOT);
    bool ready = ring->steps < ring->depth || await(&next->consumed, ring->steps + 1 - ring->depth,
                                                    ring->control, ring->request);
    GT_END(*lane, WAIT_FOR_SLOT);
    if (!ready)
        return false;

    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a queue has slots
    float *slot = next->slots[ring->steps % ring->depth];
    gt_time start = GT_NOW();
    EACH_PASS (ring->control, SEND)
        EACH_THREAD (i, CHUNK)
            slot[i] = chunk[i];
    signal_others(&next->arrived);
    GT_SPAN(*lane, SEND, start);
    return true;
}

DEVICE bool receive_chunk(struct ring *ring, gt_lane *lane, size_t first, bool reducing)
{
    struct endpoint *mine = ring->mine;

    GT_BEGIN(*lane, WAIT_FOR_DATA);
    bool ready = await(&mine->arrived, ring->steps + 1, ring->control, ring->request);
    GT_END(*lane, WAIT_FOR_DATA);
    if (!ready)
        return false;

    gt_time start = GT_NOW();
    const float *slot = mine->slots[ring->steps % ring->depth];
    EACH_PASS (ring->control, reducing ? REDUCE : COPY)
        EACH_THREAD (i, CHUNK)
            ring->data[first + i] = slot[i] + (reducing ? ring->inputs[first + i] : 0);
    signal_others(&mine->consumed);
    GT_SPAN(*lane, reducing ? REDUCE : COPY, start);
    return true;
}

/* Leaves the sums in `data`. Returns false if the kernel is aborted first. */
DEVICE bool pass_chunks(struct ring *ring, gt_lane *lane)
{
    unsigned ranks = ring->ranks;
    for (unsigned step = 0; step < 2 * (ranks - 1); step++, ring->steps++) {
        size_t sent = (ring->rank + 2 * ranks - step) % ranks;
        size_t received = (sent + ranks - 1) % ranks;
        const float *source = step == 0 ? ring->inputs : ring->data;
        if (!send_chunk(ring, lane, &source[sent * CHUNK]) ||
            !receive_chunk(ring, lane, received * CHUNK, step < ranks - 1))
            return false;
    }
    return true;
}

#endif
