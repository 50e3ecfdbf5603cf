/* Timing variants of a kernel against its untraced build. */
#ifndef BENCH_GPU_COMPARISON_H
#define BENCH_GPU_COMPARISON_H

#include "builds.h"
#include "figure_names.h"
#include "loops.h"
#include "program.h"

#ifdef __cplusplus
extern "C" {
#endif

enum cost_unit { COST_PERCENT, COST_NS };

struct comparison {
    const char *group;
    const char *prefix; /* of each figure's name */
    enum cost_unit unit;

    /* Runs a kernel, and returns the seconds that one launch, task or turn of it took. */
    double (*time)(const void *context, int kernel, gt_device target);
    const void *context;
};

struct site_count {
    const char *site;
    uint64_t spans;
    uint64_t records; /* fewer than the spans if those are accumulated turns */
};

struct variant {
    const char *name;
    int kernel;
    gt_device target;
    const struct site_count *counts; /* what one run delivers, up to a NULL site; or NULL */
};

/* The first variant is the untraced one. A round runs each variant once, in a shuffled order, and
 * compares it with that round's untraced run. A wrong count of spans fails the program. */
void compare_variants(const struct comparison *comparison, const struct variant *variants,
                      size_t count, int rounds);

/* Where a kernel's builds write: a tap with default settings, and a buffer in each memory. */
struct build_targets {
    const char *site;
    gt_tap *tap;
    struct baseline_buffer on_device;
    struct baseline_buffer on_host;
};

struct build_targets build_targets_open(const char *site, uint32_t writers);
void build_targets_close(const struct build_targets *targets);

/* For a comparison whose kernels are numbered by enum build, and write so many spans in a run. */
void compare_builds(const struct comparison *comparison, const struct build_targets *targets,
                    uint64_t spans, int rounds);

/* The benchmarks that compare builds, each in the .cu file of its name. */
void bench_launch(struct scale scale);
void bench_megakernel(struct scale scale);
void bench_streaming(struct scale scale);
void bench_transport(struct scale scale);

#ifdef __cplusplus
}
#endif

#endif
