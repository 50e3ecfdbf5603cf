/* One round of a job that uses lanes, host spans, the monitor and the NCCL plugin. */
#ifndef FAULTS_ROUND_H
#define FAULTS_ROUND_H

#include <gputap/device.h>
#include <gputap/gputap.h>

#include "nccl/proxy.h"

enum { TILE, STAGE, DEPTH, HANDOFF, ROUND_SITES };
enum { TILES_A_ROUND = 100, MESSAGES_A_ROUND = 8, ROUND_CHANNELS = 2 };

static const char *const round_sites[ROUND_SITES] = {"tile", "stage", "depth", "handoff"};

/* RCCL's timestamps count ticks of 10 ns. */
static inline uint64_t gpu_ticks(void)
{
#ifdef SOAK_HIP
    return GT_NOW() / 10;
#else
    return GT_NOW();
#endif
}

static inline void run_collective(struct communicator *communicator, uint64_t round)
{
    struct task task = {ALL_REDUCE, round, 1024, FLOAT32, 0, ROUND_CHANNELS, NULL};
    enqueue_kernel(communicator, &task, 1);
    for (int channel = 0; channel < ROUND_CHANNELS; channel++) {
        void *handle = channel_start(communicator, task.handle, channel, gpu_ticks());
        channel_stop(communicator, handle, gpu_ticks());
    }
}

static inline void run_round(gt_lane *lane, struct communicator *communicator, uint64_t round)
{
    gt_op op = GT_OP_BEGIN("round");
    gt_span span = GT_HOST_BEGIN("feed");
    gt_span_set_string(span, "batch", "some text");
    gt_span_end(span);

    GT_BEGIN_VALUE(*lane, STAGE, (gt_u32)round);
    for (int tile = 0; tile < TILES_A_ROUND; tile++)
        GT_SPAN(*lane, TILE, GT_NOW());
    GT_END(*lane, STAGE);
    GT_COUNTER(*lane, DEPTH, (gt_i64)round);
    for (uint64_t id = round * MESSAGES_A_ROUND; id < (round + 1) * MESSAGES_A_ROUND; id++) {
        GT_SEND(*lane, HANDOFF, id, 64, 0);
        gt_message_receive("handoff", id, 64, 0);
    }

    run_collective(communicator, round);
    if (round % 100 == 0)
        GT_LOG_WARNING("job", "round %llu", (unsigned long long)round);
    gt_op_complete(op);
}

#endif
