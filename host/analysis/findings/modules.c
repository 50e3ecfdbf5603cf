/* The `module_load` and `module_compile` findings: much of the run is loading or compiling code. */
#include "analysis/findings/findings.h"
#include "event/words.h"

static void report(gt_snapshot *snapshot, struct gt_finding finding, const struct rank_row *rank,
                   gt_operation_type type, const char *doing)
{
    const struct gt_statistics *largest = findings_largest_of_type(snapshot, type);
    finding.site = largest ? largest->name : NULL;
    findings_add(snapshot, finding, "%s takes %s, %.0f%% of the run's %s. Most is in %.200s.",
                 doing, text_of_ns((double)finding.cost_ns).text, 100 * finding.share,
                 text_of_ns((double)rank->profile.figures.timeline_ns).text,
                 largest ? largest->name : "spans with no name");
}

void module_load_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    struct gt_finding finding = findings_on_host(id, rank, rank->profile.figures.loading_ns);
    finding.advice = "Load each module once and keep it. Load only what is used "
                     "(CUDA_MODULE_LOADING=LAZY), and ship code for this GPU alone.";
    if (finding.share > snapshot->thresholds.module_load)
        report(snapshot, finding, rank, GT_OPERATION_MODULE_LOAD, "Loading modules");
}

void module_compile_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    struct gt_finding finding = findings_on_host(
        id, rank,
        profile_covered_ns(&rank->profile, operation_words[GT_OPERATION_MODULE_COMPILE],
                           ORIGIN_HOST));
    finding.advice = "Build machine code for this GPU ahead of time (-arch=native), or keep the "
                     "compiler's cache between runs (CUDA_CACHE_PATH, CUDA_CACHE_MAXSIZE). If it "
                     "recurs, look for shapes or constants that change.";
    if (finding.share > snapshot->thresholds.module_compile)
        report(snapshot, finding, rank, GT_OPERATION_MODULE_COMPILE, "Compiling at run time");
}
