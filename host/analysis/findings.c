/* The table of finding rules, and what the rules share. */
#include "analysis/findings.h"

#include <stdarg.h>

/* A rule looks at each kernel's lanes, at each rank's GPU time, or at both. */
static const struct rule {
    const char *id;
    void (*in_kernel)(gt_snapshot *snapshot, const char *id, struct lane_rows kernel);
    void (*on_gpu)(gt_snapshot *snapshot, const char *id, const struct rank_row *rank);
} rules[] = {
    {"computation", computation_in_kernel, computation_on_gpu},
    {"lane_imbalance", lane_imbalance_in_kernel, NULL},
};

static bool same_group(const struct statistics_row *a, const struct statistics_row *b,
                       enum lane_grouping grouping)
{
    if (a->process != b->process || a->row.kernel != b->row.kernel)
        return false;
    if (grouping == SAME_KERNEL)
        return true;
    if (a->row.device != b->row.device || a->row.tap != b->row.tap || a->row.role != b->row.role)
        return false;
    return grouping == SAME_ROLE || a->row.lane == b->row.lane;
}

bool lane_rows_next(struct lane_rows *rest, enum lane_grouping grouping, struct lane_rows *group)
{
    group->first = rest->first;
    while (rest->first != rest->end && same_group(group->first, rest->first, grouping))
        rest->first++;
    group->end = rest->first;
    return group->first != group->end;
}

struct lane_totals lane_rows_totals(struct lane_rows rows)
{
    struct lane_totals totals = {.first_ns = INT64_MAX, .last_ns = INT64_MIN};
    for (const struct statistics_row *next = rows.first; next != rows.end; next++) {
        totals.self_ns[next->row.site_class] += (double)next->row.self_ns;
        totals.first_ns = MIN(totals.first_ns, next->row.first_ns);
        totals.last_ns = MAX(totals.last_ns, next->row.last_ns);
    }
    return totals;
}

void findings_add(gt_snapshot *snapshot, struct gt_finding finding, const char *evidence, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, evidence);
    vsnprintf(text, sizeof text, evidence, arguments);
    va_end(arguments);

    finding.evidence = snapshot_name(snapshot, text);
    snapshot_add(snapshot, &snapshot->findings, finding);
}

void findings_derive(gt_snapshot *snapshot)
{
    const struct vector *table = &snapshot->tables[GT_BY_LANE];
    struct lane_rows lanes = {0};
    if (table->count)
        lanes =
            (struct lane_rows){table->items, vector_at(table, struct statistics_row, table->count)};

    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct lane_rows kernel;
        for (struct lane_rows rest = lanes;
             rule->in_kernel && lane_rows_next(&rest, SAME_KERNEL, &kernel);)
            rule->in_kernel(snapshot, rule->id, kernel);

        vector_each (&snapshot->ranks, const struct rank_row, rank)
            if (rule->on_gpu && rank->has_gpu)
                rule->on_gpu(snapshot, rule->id, rank);
    }
}
