/* The `memory_transfer` finding: copies take up the run, a kernel stalls for one, or its own copies
 * limit it. */
#include <string.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"
#include "event/words.h"

/* A stall must last this share of the time from the kernel's first span to its last. */
static const double MIN_SHARE = 0.05;

/* Below this mean size, a copy's fixed cost outweighs its bytes, and the advice differs. */
static const double SMALL_COPY_BYTES = 256 << 10;

static void check_own_copies(gt_snapshot *snapshot, const char *id, const struct kernel_row *kernel)
{
    if (!kernel || kernel->limit.kind != LIMIT_COPIES)
        return;

    const struct limit *limit = &kernel->limit;
    const struct stage_row *wait = kernel_stage(kernel, limit->advised.site);
    bool is_bandwidth = limit->advised.change == GT_CHANGE_BANDWIDTH;
    double cost_ns = MAX(wait ? wait->flight_ns : 0, (double)limit->advised.gain_ns);
    struct gt_finding finding = findings_at_site(id, kernel->time.rank, kernel->time.kernel,
                                                 limit->stage, saturate(cost_ns));
    finding.advice = is_bandwidth
                         ? "Move fewer bytes: use larger tiles, share tiles between blocks, or use "
                           "a smaller type. A deeper queue would only make each copy wait longer."
                         : "Issue each copy earlier, or keep more of them in flight.";
    findings_add(snapshot, finding,
                 "%.60s is limited by the %s of the copies that %.60s issues, and %.60s waits for. "
                 "A copy is in flight for %s on average%s.",
                 kernel_name(kernel), change_words[limit->advised.change],
                 text_or_empty(limit->stage), limit->advised.site,
                 text_of_ns(limit->flight_ns).text,
                 phrase_if(is_bandwidth, ", and would take %s if it did not queue behind others",
                           text_of_ns(limit->latency_ns).text)
                     .text);
}

void memory_transfer_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows kernel)
{
    check_own_copies(snapshot, id, findings_kernel(snapshot, kernel));

    struct lane_totals totals = lane_rows_totals(kernel);
    double wall_ns = (double)totals.last_ns - (double)totals.first_ns;

    vector_each (&snapshot->stalls, const struct stall_row, stall) {
        if (stall->process != kernel.first->process || stall->kernel != kernel.first->row.kernel ||
            (double)stall->stall_ns < MIN_SHARE * wall_ns)
            continue;

        struct gt_finding finding =
            findings_at_site(id, stall->rank, stall->kernel, stall->site, stall->stall_ns);
        finding.advice =
            "Start the copy earlier, so that it overlaps other work, or make it quicker: "
            "use pinned memory, a stream of its own, or fewer bytes.";
        findings_add(
            snapshot, finding,
            "%.200s stalled in %.200s for %s, %.0f%% of its time, waiting for %s cop%s named "
            "%.200s: %s at %s/s. The worst stall was %s.",
            stall->kernel ? stall->kernel : "A kernel", stall->site,
            text_of_ns((double)stall->stall_ns).text, 100 * (double)stall->stall_ns / wall_ns,
            text_of_count(stall->count).text, stall->count == 1 ? "y" : "ies", stall->transfer,
            text_of_bytes((double)stall->bytes).text,
            text_of_bytes(1e9 * (double)stall->bytes / (double)MAX(stall->transfer_ns, 1)).text,
            text_of_ns((double)stall->worst_ns).text);
    }
}

static const struct gt_statistics *row_named(const gt_snapshot *snapshot, const char *name)
{
    const struct gt_statistics *row = name ? gt_snapshot_find(snapshot, name) : NULL;
    return row ? row : findings_largest_of_type(snapshot, GT_OPERATION_MEMORY_TRANSFER);
}

static const char *advice_for(const struct gt_statistics *row)
{
    if (row->bytes && (double)row->bytes < SMALL_COPY_BYTES * (double)row->count)
        return "The copies are small, so their fixed cost dominates: gather them into fewer, or "
               "keep the data on the device.";
    if (strstr(row->name, "Pageable"))
        return "Copy from pinned memory (cudaHostAlloc, or pin_memory in PyTorch), and do so "
               "asynchronously on a stream of its own, beside the compute.";
    return "Overlap the copies with compute on another stream, keep the data on the device, or "
           "move fewer bytes.";
}

/* Only copies with no kernel beside them cost time. Without the GPU's timeline, the host's copy
 * spans count instead, unless kernels are known to have run, which may have hidden them. */
void memory_transfer_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct profile *profile = &rank->profile;
    bool on_gpu = profile->figures.gpu.span_ns > 0;
    int64_t on_host_ns =
        profile_covered_ns(profile, operation_words[GT_OPERATION_MEMORY_TRANSFER], ORIGIN_HOST);
    struct gt_finding finding =
        on_gpu ? findings_on_gpu(id, rank, profile->figures.exposed_memory_ns)
               : findings_on_host(
                     id, rank,
                     snapshot->devices.count || rank->process.has_gpu_activity ? 0 : on_host_ns);
    const struct gt_statistics *largest =
        finding.share > snapshot->thresholds.memory_transfer && !findings_lack_work(snapshot, rank)
            ? row_named(snapshot, profile_text(profile, profile->figures.exposed_copy.name))
            : NULL;
    if (!largest)
        return;

    struct phrase rate =
        phrase_if(largest->bytes, " of %s on average, at %s/s",
                  text_of_bytes((double)largest->bytes / (double)largest->count).text,
                  text_of_bytes(largest->bytes_per_second).text);

    if (finding.share > snapshot->thresholds.memory_transfer_critical)
        finding.severity = "critical";
    finding.site = largest->name;
    finding.advice = advice_for(largest);
    findings_add(
        snapshot, finding, "Transfers take %s%s, %.0f%% of the run. Most is in %.200s: %s%s.",
        text_of_ns((double)finding.cost_ns).text, on_gpu ? " with no kernel beside them" : "",
        100 * finding.share, largest->name, text_of_count(largest->count).text, rate.text);
}
