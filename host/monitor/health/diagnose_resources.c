/* The `resources` diagnostic: whether the CPU, memory or a GPU is at its limit, or a GPU is
 * faulty. */
#include <inttypes.h>

#include "monitor/health/diagnostics.h"

static void set_measured(struct gt_diagnostic *result, const char *key, double value)
{
    if (value >= 0)
        gt_diagnostic_set(result, key, value);
}

static void judge_gpu(const struct evidence *evidence, const struct gt_gpu_state *gpu,
                      struct gt_diagnostic *result)
{
    if (gpu->ecc_uncorrected > 0)
        diagnostic_failf(result, GT_LEVEL_CRITICAL,
                         "Distrust that GPU's results, and have it reset or replaced.",
                         "GPU %s has %" PRId64 " uncorrected ECC errors.", gpu->id,
                         gpu->ecc_uncorrected);

    /* A busy GPU is often at its power cap, which is no fault. */
    if (gpu->throttled_by > 0 &&
        (gpu->throttled_by & (GT_THROTTLED_BY_HEAT | GT_THROTTLED_BY_HARDWARE)))
        diagnostic_failf(result, GT_LEVEL_WARNING, "Check the GPU's cooling and power supply.",
                         "GPU %s is slowed by %s.", gpu->id,
                         gpu->throttled_by & GT_THROTTLED_BY_HEAT ? "heat" : "its hardware");

    if (gpu->used_share >= evidence->limits->gpu_full && !evidence->state->persistent_kernel)
        diagnostic_failf(result, GT_LEVEL_WARNING,
                         "To go faster, shorten the largest kernels or use more GPUs.",
                         "GPU %s is %.0f%% busy.", gpu->id, 100 * gpu->used_share);
}

void diagnose_resources(const struct evidence *evidence, struct gt_diagnostic *result)
{
    const struct gt_state *state = evidence->state;
    const struct gt_machine_state *machine = &state->machine;

    set_measured(result, "cpu_share", machine->cpu_share);
    if (machine->cpu_share >= evidence->limits->cpu_full)
        diagnostic_failf(result, GT_LEVEL_WARNING,
                         "Give the job more cores or a higher quota, or run fewer threads.",
                         "The CPU is %.0f%% busy, of %.3g cores.", 100 * machine->cpu_share,
                         machine->cpu_cores);

    set_measured(result, "memory_share", machine->memory_share);
    set_measured(result, "memory_pressure_share", machine->memory_pressure_share);
    if (machine->memory_share >= evidence->limits->memory_full)
        diagnostic_failf(result, GT_LEVEL_ERROR,
                         "Raise the memory limit, or cut buffers and workers, before the job is "
                         "killed.",
                         "Memory is %.0f%% full: %s of %s.", 100 * machine->memory_share,
                         text_of_bytes((double)machine->memory_used_bytes).text,
                         text_of_bytes((double)machine->memory_limit_bytes).text);

    double busiest = -1;
    int64_t uncorrected = -1;
    for (const struct gt_gpu_state *gpu = state->gpus; gpu < state->gpus + state->gpu_count;
         gpu++) {
        busiest = MAX(busiest, gpu->used_share);
        uncorrected = MAX(uncorrected, gpu->ecc_uncorrected);
        judge_gpu(evidence, gpu, result);
    }
    set_measured(result, "gpu_share", busiest);
    set_measured(result, "ecc_uncorrected", (double)uncorrected);
    if (busiest >= 0)
        gt_diagnostic_set(result, "persistent_kernel", state->persistent_kernel);
}
