/* The `gpu_fault` finding: a call to CUDA or HIP has said that a kernel faulted. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "base/phrase.h"
#include "event/calls.h"

const char *findings_gpu_fault(const struct rank_row *rank)
{
    rolling_window_each (&rank->notes.kinds[NOTE_LOG], const struct note, note)
        if (!text_compare(note->log->source, GPU_FAULT_SOURCE))
            return note->log->message;
    return NULL;
}

void gpu_fault_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const char *fault = findings_gpu_fault(rank);
    if (!fault)
        return;

    struct gt_finding finding = findings_on_host(id, rank, 0);
    finding.severity = "critical";
    finding.advice = "The kernel was launched before that call. Any spans that its lanes left open "
                     "show what it was doing. To find the launch, run again with "
                     "CUDA_LAUNCH_BLOCKING=1, or on AMD with AMD_SERIALIZE_KERNEL=3.";
    findings_add(
        snapshot, finding, "%s%s", fault,
        phrase_if(snapshot->ranks.count > 1, " That was on rank %" PRId64 ".", finding.rank).text);
}
