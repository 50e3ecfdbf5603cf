/* What tracing costs CUTLASS's GEMM on a Hopper GPU, under default settings. */
#include <string.h>

#include "../bench.h"
#include "../comparison.h"
#include "../cuda_checked.h"
#include "../results.h"
#include "base/macros.h"
#include "kernels.h"
#include "matrices.h"

/* By k-step, a product of the full size writes 0.8 million records, far faster than a host drains
 * them. A run is kept short enough for the default pool to hold it. */
enum { TIMED_LAUNCHES = 3, RUN_LAUNCHES = TIMED_LAUNCHES + 1 };

/* At a multiple of 2,048, the scheduler pads the problem with no tiles of its own. */
enum { FULL_SIZE = 8192, SMOKE_SIZE = 2048 };

static const char *const site_names[GEMM_SITES] = {
    [GEMM_SITE_LOAD] = "load",         [GEMM_SITE_WAIT_FOR_ROOM] = "wait for room",
    [GEMM_SITE_MULTIPLY] = "multiply", [GEMM_SITE_WAIT_FOR_OPERANDS] = "wait for operands",
    [GEMM_SITE_EPILOGUE] = "epilogue",
};

static const gt_site_class site_classes[GEMM_SITES] = {
    [GEMM_SITE_WAIT_FOR_ROOM] = GT_SITE_WAIT, [GEMM_SITE_WAIT_FOR_OPERANDS] = GT_SITE_WAIT};

static gt_tap *open_tap(void)
{
    static const char *const role_names[GEMM_ROLES] = {
        [GEMM_PRODUCER] = "producer", [GEMM_CONSUMER] = "consumer"};
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CUDA,
                                     .site_names = site_names,
                                     .site_count = GEMM_SITES,
                                     .site_classes = site_classes,
                                     .role_names = role_names,
                                     .role_count = GEMM_ROLES};
    gt_tap *tap;
    require(gt_tap_open(&options, &tap) == GT_OK, gt_last_error());
    return tap;
}

static void expect_counts(struct site_count counts[GEMM_SITES + 1], int size, enum gemm_mode mode)
{
    uint64_t tiles = (uint64_t)RUN_LAUNCHES * (size / GEMM_TILE_M) * (size / GEMM_TILE_N);
    uint64_t steps = mode == GEMM_BY_TILE ? 0 : size / GEMM_TILE_K;

    for (enum gemm_site site = 0; site < GEMM_SITES; site++) {
        bool by_producer = site == GEMM_SITE_LOAD || site == GEMM_SITE_WAIT_FOR_ROOM;
        uint64_t visits = tiles * (by_producer ? 1 : GEMM_CONSUMERS);
        uint64_t spans = visits * (site_classes[site] == GT_SITE_WAIT ? steps : 1);
        counts[site] =
            (struct site_count){site_names[site], spans, mode == GEMM_ACCUMULATED ? visits : spans};
    }
    counts[GEMM_SITES] = (struct site_count){0};
}

static size_t matrix_bytes(int size)
{
    return sizeof(uint16_t) * size * size;
}

static uint16_t *allocate_on_host(int size)
{
    uint16_t *matrix = malloc(matrix_bytes(size));
    require(matrix, "out of memory");
    return matrix;
}

/* It starts as a copy of `from`, unless that is NULL. */
static uint16_t *allocate_on_device(int size, const uint16_t *from)
{
    void *matrix;
    CUDA_CHECK(cudaMalloc(&matrix, matrix_bytes(size)));
    if (from)
        CUDA_CHECK(cudaMemcpy(matrix, from, matrix_bytes(size), cudaMemcpyHostToDevice));
    return matrix;
}

/* The result starts as NaNs, so that an element that is left unwritten shows. */
static void multiply_into(uint16_t *d, const struct gemm_problem *problem,
                          const struct variant *variant)
{
    CUDA_CHECK(cudaMemset(problem->d, 0xff, matrix_bytes(problem->size)));
    gemm_time(problem, variant->kernel, variant->target, 1);
    CUDA_CHECK(cudaMemcpy(d, problem->d, matrix_bytes(problem->size), cudaMemcpyDeviceToHost));
    bench_snapshot();
}

/* Tracing changes no arithmetic, so each variant must give the untraced result bit for bit. */
static void check_results(const struct gemm_problem *problem, const uint16_t *a, const uint16_t *b,
                          const struct variant *variants, size_t count)
{
    uint16_t *untraced = allocate_on_host(problem->size);
    uint16_t *other = allocate_on_host(problem->size);

    multiply_into(untraced, problem, &variants[0]);
    if (!matrix_is_product(untraced, a, b, problem->size))
        program_fail("the untraced GEMM's result is wrong");

    for (size_t i = 1; i < count; i++) {
        multiply_into(other, problem, &variants[i]);
        if (memcmp(other, untraced, matrix_bytes(problem->size)) != 0)
            program_fail("%s: the GEMM's result differs from the untraced one", variants[i].name);
    }
    free(untraced);
    free(other);
}

static double time_product(const void *problem, int mode, gt_device target)
{
    return gemm_time(problem, mode, target, TIMED_LAUNCHES);
}

static void compare_modes(const struct gemm_problem *problem, const uint16_t *a, const uint16_t *b,
                          struct scale scale)
{
    gt_tap *tap = open_tap();
    struct baseline_buffer buffer =
        baseline_allocate(problem->sm_count * GEMM_BLOCK_WRITERS, MEMORY_DEVICE);

    struct site_count by_tile[GEMM_SITES + 1];
    struct site_count by_step[GEMM_SITES + 1];
    struct site_count accumulated[GEMM_SITES + 1];
    expect_counts(by_tile, problem->size, GEMM_BY_TILE);
    expect_counts(by_step, problem->size, GEMM_BY_STEP);
    expect_counts(accumulated, problem->size, GEMM_ACCUMULATED);

    const struct variant variants[] = {
        {"untraced", GEMM_UNTRACED, {0}, NULL},
        {FIGURE_NOISE, GEMM_UNTRACED, {0}, NULL},
        {FIGURE_BY_TILE, GEMM_BY_TILE, gt_tap_device(tap), by_tile},
        {FIGURE_ACCUMULATED, GEMM_ACCUMULATED, gt_tap_device(tap), accumulated},
        {"gputap by k-step", GEMM_BY_STEP, gt_tap_device(tap), by_step},
        {FIGURE_DEVICE_STORE ", by tile", GEMM_FLOOR_BY_TILE, buffer.target, NULL},
        {FIGURE_DEVICE_STORE ", by k-step", GEMM_FLOOR_BY_STEP, buffer.target, NULL},
    };
    const struct comparison comparison = {GROUP_GEMM, "", COST_PERCENT, time_product, problem};

    if (scale.rounds > 0)
        check_results(problem, a, b, variants, COUNT_OF(variants));
    compare_variants(&comparison, variants, COUNT_OF(variants), scale.rounds);

    double operations = 2.0 * problem->size * problem->size * problem->size;
    for (int repeat = 0; repeat < scale.repeats; repeat++)
        results_add(GROUP_GEMM, "TFLOP/s",
                    operations / time_product(problem, GEMM_UNTRACED, (gt_device){0}) / 1e12,
                    "untraced, size %d", problem->size);

    if (!baseline_free(buffer))
        program_fail("the bare store wrote nothing");
    gt_tap_free(tap);
}

static void require_hopper(void)
{
    int major;
    CUDA_CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (major != 9) {
        log_warning("skipped: this GEMM runs only on Hopper GPUs, of compute capability 9.0");
        exit(EXIT_SKIPPED);
    }
}

static void bench_gemm(struct scale scale)
{
    require_hopper();
    int size = scale.divisor > 1 ? SMOKE_SIZE : FULL_SIZE;
    uint16_t *a = allocate_on_host(size);
    uint16_t *b = allocate_on_host(size);
    matrix_fill(a, size, 1);
    matrix_fill(b, size, 2);

    const struct gemm_problem problem = {.size = size,
                                         .a = allocate_on_device(size, a),
                                         .b = allocate_on_device(size, b),
                                         .d = allocate_on_device(size, NULL),
                                         .sm_count = loop_sm_count()};
    compare_modes(&problem, a, b, scale);

    CUDA_CHECK(cudaFree((void *)problem.a));
    CUDA_CHECK(cudaFree((void *)problem.b));
    CUDA_CHECK(cudaFree(problem.d));
    free(a);
    free(b);
}

int main(int argc, char **argv)
{
    static const struct benchmark gemm = {"gemm", bench_gemm};
    return program_run(argc, argv, &gemm, 1);
}
