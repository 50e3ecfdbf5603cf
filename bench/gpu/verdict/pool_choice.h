/* The rule for which memory the pool of records should lie in.
 *
 * Mapped host memory needs no call to the driver and survives a kernel's fault, so it stays unless
 * it is dear and the host can reliably copy device memory out instead. */
#ifndef BENCH_GPU_VERDICT_POOL_CHOICE_H
#define BENCH_GPU_VERDICT_POOL_CHOICE_H

#include <stdbool.h>

/* Host memory is dear if a bare store to it costs more than one to device memory by over these: the
 * whole allowance for an accumulated GEMM, and half of that for a launch. */
#define POOL_DEAR_PERCENT 2.0
#define POOL_DEAR_LAUNCH_NS 500.0

/* A copier is reliable within these. With a span every 2 us on each of 132 SMs, half of the default
 * pool fills in 65 ms. */
#define POOL_GAP_LIMIT_MS 50.0
#define POOL_PAUSE_LIMIT_US 100.0

enum { POOL_COPIERS = 3 };

struct copier_evidence {
    double longest_gap_ms;
    double added_pause_us;
};

/* What was not measured is NAN. */
struct pool_evidence {
    double megakernel_percent; /* these three are the host store's cost less the device store's */
    double streaming_percent;
    double launch_ns;
    struct copier_evidence copiers[POOL_COPIERS];
};

enum pool_choice {
    POOL_UNDECIDED,
    POOL_HOST_IS_CHEAP,
    POOL_HOST_FOR_LACK_OF_COPIER,
    POOL_DEVICE,
    POOL_CHOICES
};

bool pool_copier_is_reliable(struct copier_evidence copier);

/* It is undecided only if a figure that is missing could change the answer. */
enum pool_choice pool_choose(const struct pool_evidence *evidence);

#endif
