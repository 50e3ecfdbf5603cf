/* Why something has slowed down: which of its measured parts grew. */
#include <string.h>

#include "event/words.h"
#include "monitor/regions/alerts.h"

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

/* Each run touching this many more bytes costs it time that shows. */
static const double MUCH_MEMORY_BYTES = 1 << 20;

struct mean {
    double total;
    double count;
};

enum { DURATION, GPU, TRANSFERS, RESIDENT, PARTS };

static void add_run(struct mean means[PARTS], const struct gt_op_sample *run)
{
    const int64_t values[] = {run->duration_ns, run->gpu_ns, run->transfer_ns,
                              run->resident_change_bytes};
    for (int part = 0; part < PARTS; part++) {
        if (part == RESIDENT ? run->has_resident_change : values[part] >= 0) {
            means[part].total += (double)values[part];
            means[part].count++;
        }
    }
}

static enum cause cause_from_parts(const struct series *series, int64_t since_ns, int64_t until_ns)
{
    struct mean before[PARTS] = {0};
    struct mean after[PARTS] = {0};
    for (size_t i = series->held; i > 0 && before[DURATION].count < COMPARED_SAMPLES; i--) {
        const struct gt_op_sample *run = &series_sample(series, i - 1)->shown;
        if (!run->failed && run->end_ns <= until_ns)
            add_run(run->end_ns < since_ns ? before : after, run);
    }

    double growth[PARTS];
    for (int part = 0; part < PARTS; part++)
        growth[part] = after[part].total / MAX(after[part].count, 1) -
                       before[part].total / MAX(before[part].count, 1);
    if (!before[DURATION].count || growth[DURATION] <= 0)
        return UNKNOWN;

    bool has_gpu = before[GPU].count && after[GPU].count;
    double gpu_ns = has_gpu ? growth[GPU] : 0;
    if (gpu_ns + growth[TRANSFERS] >= growth[DURATION] / 2)
        return growth[TRANSFERS] > gpu_ns ? TRANSFER : COMPUTE;
    if (before[RESIDENT].count && growth[RESIDENT] >= MUCH_MEMORY_BYTES)
        return MEMORY;
    return has_gpu ? HOST : UNKNOWN;
}

static bool is_of_type(const struct series *series, gt_operation_type type)
{
    return !text_compare(series->named.type, operation_words[type]);
}

static enum cause cause_from_nature(const struct series *series)
{
    if (is_of_type(series, GT_OPERATION_COLLECTIVE))
        return COMMUNICATION;
    if (is_of_type(series, GT_OPERATION_MEMORY_TRANSFER))
        return TRANSFER;
    if (is_of_type(series, GT_OPERATION_ALLOCATION))
        return MEMORY;
    return series->traced && strcmp(series->named.kind, origin_words[ORIGIN_HOST]) != 0 ? COMPUTE
                                                                                        : UNKNOWN;
}

void alert_explain(struct gt_alert *alert, const struct series *series, int64_t slow_since_ns)
{
    enum cause cause = series ? cause_from_nature(series) : UNKNOWN;
    if (series && cause == UNKNOWN)
        cause = cause_from_parts(series, slow_since_ns, alert->time_ns);

    alert->cause = causes[cause].word;
    alert->advice = causes[cause].advice;
}
