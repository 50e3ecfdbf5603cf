/* What the GPU benchmarks share. */
#ifndef BENCH_GPU_BENCH_H
#define BENCH_GPU_BENCH_H

#include <stdlib.h>

#include "base/status.h"
#include "loops.h"
#include "program.h"

/* overhead.c: what tracing costs the kernel. */
void bench_cycles(struct scale scale);
void bench_loop_slowdown(struct scale scale);
void bench_kernel_slowdown(struct scale scale);

/* live.c: how well the host keeps up. */
void bench_throughput(struct scale scale);
void bench_delay(struct scale scale);
void bench_clock(struct scale scale);

static inline void require(bool holds, const char *otherwise)
{
    if (!holds) {
        log_warning("%s", otherwise);
        exit(EXIT_FAILURE);
    }
}

static inline gt_tap *bench_open_tap(struct gt_tap_options options)
{
    static const char *const sites[] = {"span", "first probe", "second probe"};
    options.size = sizeof options;
    options.backend = loop_backend();
    options.site_names = sites;
    options.site_count = LOOP_SITES;

    gt_tap *tap;
    require(gt_tap_open(&options, &tap) == GT_OK, gt_last_error());
    return tap;
}

/* Drains, and starts the statistics afresh. Valid until the next call. */
static inline const gt_snapshot *bench_snapshot(void)
{
    static gt_snapshot *snapshot;
    gt_snapshot_free(snapshot);
    require(gt_snapshot_take(0, &snapshot) == GT_OK && gt_clear() == GT_OK, gt_last_error());
    return snapshot;
}

/* The same, for a run that may lose records only by dropping them. */
static inline const gt_snapshot *bench_collect(void)
{
    const gt_snapshot *snapshot = bench_snapshot();
    const struct gt_loss *loss = gt_snapshot_loss(snapshot);
    require(loss->invalid + loss->unclaimed == 0, "records were invalid, or lanes too few");
    return snapshot;
}

#endif
