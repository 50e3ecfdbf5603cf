/* Names the cause of a slowdown, from the region's type or from which measured part grew. */
#include <string.h>

#include "event/words.h"
#include "monitor/regions/region.h"

enum { COMPARED_SAMPLES = 32 };

enum cause { UNKNOWN, TRANSFER, COMPUTE, HOST, MEMORY, COMMUNICATION };

static const struct {
    const char *word;
    const char *advice;
} causes[] = {
    [UNKNOWN] = {"unknown", "Compare its inputs, and the machine's load, with the time before. "
                            "`gputap report --from` shows the slow part alone."},
    [TRANSFER] = {"transfer", "Transfers take longer: look for other traffic on the link, "
                              "pageable memory, or a link that has dropped its speed."},
    [COMPUTE] = {"compute", "The GPU's work takes longer: look for throttled clocks, another "
                            "process on the GPU, or larger inputs."},
    [HOST] = {"host", "The extra time is on the host: look for busy CPUs, slow input, or locks."},
    [MEMORY] = {"memory", "Each run now takes more memory: look for a leak, or buffers that are "
                          "allocated anew each time."},
    [COMMUNICATION] = {"communication", "Look for a late rank or a congested link: `gputap report` "
                                        "on every rank's trace names them."},
};

enum { DURATION, GPU, TRANSFERS, RESIDENT, PARTS };

static void add_run(struct ratio means[PARTS], const struct gt_op_sample *run)
{
    ratio_add(&means[DURATION], true, (double)run->duration_ns, 1);
    ratio_add(&means[GPU], run->gpu_ns >= 0, (double)run->gpu_ns, 1);
    ratio_add(&means[TRANSFERS], run->transfer_ns >= 0, (double)run->transfer_ns, 1);
    ratio_add(&means[RESIDENT], run->has_resident_change, (double)run->resident_change_bytes, 1);
}

/* Compares the mean of each measured part before and after the slowdown began. */
static enum cause cause_from_parts(const struct region *region, int64_t since_ns, int64_t until_ns,
                                   const struct thresholds *limits)
{
    struct ratio before[PARTS] = {0};
    struct ratio after[PARTS] = {0};
    for (size_t i = region->history.count; i-- > 0 && before[DURATION].whole < COMPARED_SAMPLES;) {
        const struct gt_op_sample *run = &region_sample(region, i)->row;
        if (!run->failed && run->end_ns <= until_ns)
            add_run(run->end_ns < since_ns ? before : after, run);
    }

    double growth[PARTS];
    for (int part = 0; part < PARTS; part++)
        growth[part] = after[part].part / MAX(after[part].whole, 1) -
                       before[part].part / MAX(before[part].whole, 1);
    if (!before[DURATION].whole || growth[DURATION] <= 0)
        return UNKNOWN;

    bool has_gpu = before[GPU].whole && after[GPU].whole;
    double gpu_ns = has_gpu ? growth[GPU] : 0;
    if (gpu_ns + growth[TRANSFERS] >= limits->slowdown_on_gpu * growth[DURATION])
        return growth[TRANSFERS] > gpu_ns ? TRANSFER : COMPUTE;
    if (before[RESIDENT].whole && growth[RESIDENT] >= limits->slowdown_memory_bytes)
        return MEMORY;
    return has_gpu ? HOST : UNKNOWN;
}

static bool is_of_type(const struct region *region, gt_operation_type type)
{
    return !text_compare(region->named.type, operation_words[type]);
}

static enum cause cause_from_type(const struct region *region)
{
    if (is_of_type(region, GT_OPERATION_COLLECTIVE))
        return COMMUNICATION;
    if (is_of_type(region, GT_OPERATION_MEMORY_TRANSFER))
        return TRANSFER;
    if (is_of_type(region, GT_OPERATION_ALLOCATION))
        return MEMORY;
    return region->traced && strcmp(region->named.kind, origin_words[ORIGIN_HOST]) != 0 ? COMPUTE
                                                                                        : UNKNOWN;
}

void alert_explain(struct gt_alert *alert, const struct region *region, int64_t slow_since_ns,
                   const struct thresholds *limits)
{
    enum cause cause = region ? cause_from_type(region) : UNKNOWN;
    if (region && cause == UNKNOWN)
        cause = cause_from_parts(region, slow_since_ns, alert->time_ns, limits);

    alert->cause = causes[cause].word;
    alert->advice = causes[cause].advice;
}
