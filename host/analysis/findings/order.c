/* Making one list of the rules' findings: ranks folded together, the costliest first. */
#include "analysis/findings/findings.h"

/* Past this share, something other than compute is the bottleneck. */
static const double OUTWEIGHS_COMPUTE = 0.1;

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
    if (a->cost_ns != b->cost_ns)
        return COMPARE(b->cost_ns, a->cost_ns);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(a->evidence, b->evidence);
}

static bool is_of_lanes(const gt_snapshot *snapshot, const struct gt_finding *finding)
{
    const struct gt_statistics *row = gt_snapshot_find(snapshot, finding->site);
    return finding->kernel || (row && row->has_self_time);
}

static bool is_standstill(const struct gt_finding *finding)
{
    return !strcmp(finding->severity, "critical") && finding_has(finding, STOPS_JOB);
}

static bool matters(const struct gt_finding *finding)
{
    return !finding_has(finding, IS_REMAINDER) && finding->share >= OUTWEIGHS_COMPUTE;
}

/* Compute is what remains, so a GPU's is dropped where it would come before a fault that matters.
 * A kernel's slowest stage is always named. */
void findings_order(gt_snapshot *snapshot)
{
    struct vector *findings = &snapshot->findings;
    double wall_ns = (double)snapshot->summary.wall_ns;
    if (snapshot->failed)
        return;

    bool any_matters = false;
    vector_each (findings, struct gt_finding, finding) {
        if (finding->share == 0 && wall_ns > 0)
            finding->share = MIN((double)finding->cost_ns / wall_ns, 1);
        any_matters |= matters(finding);
    }
    vector_sort(findings, struct gt_finding, by_cost);

    size_t kept = 0;
    const struct gt_finding *primary = NULL;
    vector_each (findings, const struct gt_finding, finding) {
        if (any_matters && !primary && finding_has(finding, IS_REMAINDER) &&
            !is_of_lanes(snapshot, finding))
            continue;

        struct gt_finding *place = vector_at(findings, struct gt_finding, kept++);
        *place = *finding;
        primary = !primary && (!any_matters || matters(place)) ? place : primary;
    }
    findings->count = kept;

    /* A job that has stopped has no other problem, however briefly it has stood. */
    vector_each (findings, const struct gt_finding, finding)
        primary =
            is_standstill(finding) && !(primary && is_standstill(primary)) ? finding : primary;
    snapshot->summary.bottleneck = primary;
}
