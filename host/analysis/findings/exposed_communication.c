/* The `exposed_communication` finding: collectives with no compute beside them. */
#include <math.h>

#include "analysis/findings/findings.h"
#include "base/io/short_name.h"

#define ADVICE                                                                             \
    "Overlap it with compute: start collectives earlier and wait later (smaller buckets, " \
    "prefetching, async_op), or send less (lower precision, gradient accumulation)."

static const char *advice_for(const gt_snapshot *snapshot)
{
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        if (rank->process.import.unmatched_collectives)
            return ADVICE " Some may be waiting for other ranks, since not all their collectives "
                          "could be matched: record the same steps on every rank.";
    }
    return snapshot->ranks.count > 1 ? ADVICE
                                     : ADVICE
               " Some may be waiting for other ranks: give all their traces to see.";
}

/* Time spent waiting for other ranks is left out, since it is the cost of what made them late. */
void exposed_communication_on_rank(gt_snapshot *snapshot, const char *id,
                                   const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    const struct gt_gpu_time *gpu = &figures->gpu;
    double waited_ns = fmax(findings_waits_ns(snapshot, rank->process.rank, NULL),
                            (double)rank->waited_for_ranks_ns);
    struct gt_finding finding =
        findings_on_gpu(id, rank, saturate((double)gpu->exposed_communication_ns - waited_ns));
    if (finding.share <= snapshot->thresholds.exposed_communication ||
        findings_lack_work(snapshot, rank))
        return;

    struct phrase waiting =
        phrase_if(waited_ns > 0, " Up to %s is waiting for other ranks, and not counted.",
                  text_of_ns(waited_ns).text);

    struct phrase host_first = phrase_if(
        findings_path_is_hosts(snapshot) &&
            (uint64_t)snapshot->path_parts_ns[GT_PATH_COMMUNICATION] < finding.cost_ns / 2,
        " The critical path is mostly the host's, so fix that first.");

    finding.site = profile_text(&rank->profile, figures->exposed_collective.name);
    finding.advice = advice_for(snapshot);
    findings_add(snapshot, finding,
                 "Communication runs with no compute beside it for %s, %.0f%% of the GPU's %s; "
                 "%.0f%% of it is hidden.%s%s Most is in %s (%s).",
                 text_of_ns((double)gpu->exposed_communication_ns).text,
                 100 * (double)gpu->exposed_communication_ns / (double)gpu->span_ns,
                 text_of_ns((double)gpu->span_ns).text,
                 100 - 100 * (double)gpu->exposed_communication_ns / (double)gpu->communication_ns,
                 waiting.text, host_first.text, short_name(finding.site).text,
                 text_of_ns((double)figures->exposed_collective.ns).text);
}
