/* Splits a snapshot's rows for lanes into groups, and sums a group. */
#include "analysis/snapshot/lane_rows.h"

struct lane_rows lane_rows_all(const gt_snapshot *snapshot)
{
    const struct vector *table = &snapshot->tables[GT_BY_LANE];
    if (!table->count)
        return (struct lane_rows){0};
    return (struct lane_rows){table->items, vector_at(table, struct statistics_row, table->count)};
}

static bool same_group(const struct statistics_row *a, const struct statistics_row *b,
                       enum lane_grouping grouping)
{
    if (a->process != b->process || a->row.kernel != b->row.kernel)
        return false;
    if (grouping == SAME_KERNEL)
        return true;
    if (grouping == SAME_DEVICE)
        return a->row.device == b->row.device;
    if (a->row.device != b->row.device || a->row.tap != b->row.tap || a->row.role != b->row.role ||
        a->group != b->group)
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
        totals.records += (double)next->row.records;
        totals.first_ns = MIN(totals.first_ns, next->row.first_ns);
        totals.last_ns = MAX(totals.last_ns, next->row.last_ns);
    }
    return totals;
}
