/* What a run of each of the demo kernels must give, on any target. */
#ifndef KERNELS_WORKLOAD_CASES_H
#define KERNELS_WORKLOAD_CASES_H

#include "decode.h"
#include "support/live.h"

/* Fields of struct gt_tap_options. */
#define WORKLOAD_NAMES(workload)                                                    \
    .site_names = (workload)->site_names, .site_count = (workload)->site_count,     \
    .site_classes = (workload)->site_classes, .role_names = (workload)->role_names, \
    .role_count = (workload)->role_count

static inline void assert_runs_exactly(const struct workload *workload, struct workload_run *run)
{
    if (!gputap_workloads.run(workload, run))
        fail_msg("%s", run->error);

    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_int_equal(run->rounds, run->max_rounds);
    assert_int_equal(loss->dropped + loss->invalid + loss->unclaimed + loss->unpaired, 0);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

static inline void assert_decode_spans(uint64_t steps)
{
    assert_int_equal(count_of(latest_snapshot, "embed"), steps);
    assert_int_equal(count_of(latest_snapshot, "norm"), steps * (2 * LAYERS + 1));
    assert_int_equal(count_of(latest_snapshot, "attention"), steps * LAYERS * HEADS);
    assert_int_equal(count_of(latest_snapshot, "mlp_up"), steps * LAYERS * HIDDEN / TILE);
    assert_int_equal(count_of(latest_snapshot, "logits"), steps * VOCABULARY / TILE);
}

static inline void assert_allreduce_spans(uint64_t rounds, uint64_t ranks, uint64_t channels)
{
    uint64_t reductions = rounds * channels * ranks * (ranks - 1);
    assert_int_equal(count_of(latest_snapshot, "send"), 2 * reductions);
    assert_int_equal(count_of(latest_snapshot, "reduce"), reductions);
}

static inline void assert_actors_spans(uint64_t requests)
{
    assert_int_equal(count_of(latest_snapshot, "count_primes"), requests);
    assert_int_equal(gt_snapshot_row(latest_snapshot, GT_MESSAGE_LATENCY, 0)->count, requests);
    assert_int_equal(gt_snapshot_row(latest_snapshot, GT_MESSAGE_LATENCY, 1)->count, requests);
}

/* Each lane waits once more than it works, to learn that there are no more tiles. */
static inline void assert_pipeline_spans(uint64_t tiles, uint64_t blocks, uint64_t consumers)
{
    assert_int_equal(count_of(latest_snapshot, "load"), tiles);
    assert_int_equal(count_of(latest_snapshot, "filter"), tiles);
    assert_int_equal(count_of(latest_snapshot, "mma"), tiles * consumers);
    assert_int_equal(count_of(latest_snapshot, "wait_slot"), tiles + blocks);
    assert_int_equal(count_of(latest_snapshot, "wait_tile"), (tiles + blocks) * consumers);
}

#endif
