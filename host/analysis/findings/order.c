/* Orders the findings: merges those that several ranks have, and picks the primary bottleneck. */
#include "analysis/findings/findings.h"
#include "base/compare.h"
#include "event/words.h"

/* A fault that costs at least this share of the run outranks `computation` as the bottleneck. */
static const double OUTWEIGHS_COMPUTE = 0.1;

/* A fault of a stage that does not limit its kernel is left out if it costs less than this. */
static const double NEGLIGIBLE = 0.01;

/* The findings of one rule that are about the same kernel and site, on any rank. */
struct group {
    struct group_key {
        const char *kernel;
        const char *site;
    } key;
    int64_t worst_rank;
    int64_t latest_rank;
    uint64_t worst_ns;
    uint64_t ranks;
};

static struct group *group_of(gt_snapshot *snapshot, struct table *groups,
                              const struct gt_finding *finding)
{
    struct group_key key = {finding->kernel, finding->kernel ? finding->site : NULL};
    return snapshot_intern(snapshot, groups, key, struct group);
}

void findings_fold_ranks(gt_snapshot *snapshot, size_t first)
{
    struct gt_finding *all = snapshot->findings.items;
    struct table groups = {0};
    for (size_t i = first; i < snapshot->findings.count; i++) {
        struct group *group = group_of(snapshot, &groups, &all[i]);
        if (!group)
            continue;

        if (!group->ranks || all[i].cost_ns > group->worst_ns) {
            group->worst_rank = all[i].rank;
            group->worst_ns = all[i].cost_ns;
        }
        group->ranks += !group->ranks || group->latest_rank != all[i].rank;
        group->latest_rank = all[i].rank;
    }

    size_t kept = first;
    for (size_t i = first; i < snapshot->findings.count; i++) {
        const struct group *group = group_of(snapshot, &groups, &all[i]);
        if (group && group->worst_rank == all[i].rank) {
            all[kept] = all[i];
            all[kept++].ranks = all[i].rank < 0 ? 0 : group->ranks;
        }
    }
    snapshot->findings.count = kept;
    table_free(&groups);
}

static int by_cost(const void *left, const void *right)
{
    const struct gt_finding *a = left;
    const struct gt_finding *b = right;
    return FIRST_OF(COMPARE(finding_has(b, IS_CRASH), finding_has(a, IS_CRASH)),
                    COMPARE(finding_has(b, DOUBTS_TRACE), finding_has(a, DOUBTS_TRACE)),
                    COMPARE(b->cost_ns, a->cost_ns), COMPARE(a->rank, b->rank),
                    text_compare(a->evidence, b->evidence));
}

static bool is_of_lanes(const gt_snapshot *snapshot, const struct gt_finding *finding)
{
    const struct gt_statistics *row = gt_snapshot_find(snapshot, finding->site);
    return finding->kernel ||
           (row && row->has_self_time && row->kind == origin_words[ORIGIN_DEVICE]);
}

static bool stops_the_job(const struct gt_finding *finding)
{
    return !strcmp(finding->severity, "critical") && finding_has(finding, STOPS_JOB);
}

const struct kernel_row *finding_kernel(const gt_snapshot *snapshot,
                                        const struct gt_finding *finding)
{
    const struct kernel_row *longest = NULL;
    vector_each (&snapshot->kernels, const struct kernel_row, kernel)
        if (finding->kernel && kernel->time.kernel == finding->kernel &&
            (finding->rank < 0 || finding->rank == kernel->time.rank) &&
            (!longest || kernel->time.wall_ns > longest->time.wall_ns))
            longest = kernel;
    return longest;
}

bool finding_is_beside_limit(const gt_snapshot *snapshot, const struct gt_finding *finding)
{
    const struct kernel_row *kernel = finding->site && finding_has(finding, SLOWS_STAGE)
                                          ? finding_kernel(snapshot, finding)
                                          : NULL;
    return kernel && (kernel->limit.kind > LIMIT_STAGE ||
                      (kernel->limit.advised.site && kernel->limit.stage != finding->site));
}

/* Such a finding costs the run no more than halving its stage would gain or, with no estimate of
 * that, than the stage's time on the critical path. */
static void demote(const gt_snapshot *snapshot, struct gt_finding *finding)
{
    const struct kernel_row *kernel = finding_kernel(snapshot, finding);
    const struct stage_row *stage = kernel_stage(kernel, finding->site);
    int64_t most_ns = saturate(stage ? stage->path_ns : 0);
    EACH_WHAT_IF (snapshot, kernel, what_if)
        if (what_if->site == finding->site && what_if->factor == WHAT_IF_FACTOR)
            most_ns = what_if->gain_ns;

    finding->cost_ns = MIN(finding->cost_ns, (uint64_t)most_ns);
    finding->severity = "info";
}

static bool is_major(const gt_snapshot *snapshot, const struct gt_finding *finding)
{
    return !finding_is_beside_limit(snapshot, finding) && !finding_has(finding, IS_REMAINDER) &&
           finding->share >= OUTWEIGHS_COMPUTE;
}

/* In another tool's trace, a process that uses no GPU may have been traced for far longer. */
static int64_t run_ns(const gt_snapshot *snapshot)
{
    int64_t ns = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        if (rank->process.import.rank_source == NOT_IMPORTED)
            return snapshot->summary.wall_ns;
        if (rank->profile.figures.gpu.span_ns)
            ns = MAX(ns, rank->profile.figures.wall_ns);
    }
    return ns ? ns : snapshot->summary.wall_ns;
}

/* `computation` is not a fault, so a GPU's is dropped where it would be listed before a major
 * fault. A kernel's limiting stage is always kept. */
void findings_order(gt_snapshot *snapshot)
{
    struct vector *findings = &snapshot->findings;
    double wall_ns = (double)run_ns(snapshot);
    if (snapshot->failed)
        return;

    bool any_major = false;
    vector_each (findings, struct gt_finding, finding) {
        if (finding_is_beside_limit(snapshot, finding))
            demote(snapshot, finding);
        if (finding->share == 0 && wall_ns > 0)
            finding->share = MIN((double)finding->cost_ns / wall_ns, 1);
        any_major |= is_major(snapshot, finding);
    }
    vector_sort(findings, struct gt_finding, by_cost);

    size_t kept = 0;
    const struct gt_finding *primary = NULL;
    vector_each (findings, const struct gt_finding, finding) {
        if (finding_is_beside_limit(snapshot, finding) && finding->share < NEGLIGIBLE)
            continue;
        if (any_major && !primary && finding_has(finding, IS_REMAINDER) &&
            !is_of_lanes(snapshot, finding))
            continue;

        struct gt_finding *place = vector_at(findings, struct gt_finding, kept++);
        *place = *finding;
        if (!primary && !finding_has(place, DOUBTS_TRACE) &&
            (any_major ? is_major(snapshot, place) : !finding_is_beside_limit(snapshot, place)))
            primary = place;
    }
    findings->count = kept;

    /* If more may be hidden in missing work than the worst fault costs, there is no verdict. */
    const struct gt_finding *first = vector_get(findings, struct gt_finding, 0);
    if (first && finding_has(first, DOUBTS_TRACE) && !strcmp(first->severity, "critical") &&
        (!primary || first->cost_ns >= primary->cost_ns))
        primary = first;

    /* A hang or mismatch is the primary bottleneck, however short the wait has been so far. */
    vector_each (findings, const struct gt_finding, finding)
        primary =
            stops_the_job(finding) && !(primary && stops_the_job(primary)) ? finding : primary;
    snapshot->summary.bottleneck = primary;
}
