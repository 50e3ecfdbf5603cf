/* Sums each kernel's lanes by role. Lanes with no role are grouped by the sites that they run. */
#include "analysis/lane_groups.h"
#include "analysis/snapshot/lane_rows.h"
#include "base/compare.h"

static bool group_kernel(gt_snapshot *snapshot, struct lane_rows kernel)
{
    struct lane_groups groups = {0};
    struct vector work = {0};
    for (struct lane_rows lane; lane_rows_next(&kernel, SAME_LANE, &lane);) {
        if (lane.first->row.role)
            continue;

        work.count = 0;
        for (const struct statistics_row *next = lane.first; next != lane.end; next++) {
            struct site_work site = {(uintptr_t)next->row.name, (double)next->row.self_ns};
            if (next->row.site_class == GT_SITE_WORK)
                snapshot_add(snapshot, &work, site);
        }

        uint32_t group = lane_groups_add(&groups, &work);
        for (const struct statistics_row *next = lane.first; next != lane.end; next++)
            ((struct statistics_row *)next)->group = group;
    }

    bool has_several = groups.groups.count > 1;
    snapshot->failed |= groups.failed;
    lane_groups_free(&groups);
    vector_free(&work);
    return has_several;
}

bool snapshot_group_lanes(gt_snapshot *snapshot)
{
    bool any_split = false;
    for (struct lane_rows rest = lane_rows_all(snapshot), kernel;
         lane_rows_next(&rest, SAME_KERNEL, &kernel);)
        any_split |= group_kernel(snapshot, kernel);
    return any_split;
}

static const char *main_site(gt_snapshot *snapshot, struct lane_rows rows, bool of_work)
{
    struct stage_sum {
        const char *name;
        double ns;
    };

    struct table stages = {0};
    struct stage_sum longest = {0};
    for (const struct statistics_row *next = rows.first; next != rows.end; next++) {
        struct stage_sum *sum =
            snapshot_intern(snapshot, &stages, next->row.name, struct stage_sum);
        if (sum && (next->row.site_class == GT_SITE_WORK) == of_work) {
            sum->ns += (double)next->row.self_ns;
            longest = !longest.name || sum->ns > longest.ns ? *sum : longest;
        }
    }
    table_free(&stages);
    return longest.name;
}

/* Each launch may have other lanes, as on the CPU, so only those that ran together are counted. */
static uint64_t lanes_at_once(gt_snapshot *snapshot, struct lane_rows rows)
{
    struct vector starts = {0};
    struct vector ends = {0};
    for (struct lane_rows lane; lane_rows_next(&rows, SAME_LANE, &lane);) {
        struct lane_totals totals = lane_rows_totals(lane);
        snapshot_add(snapshot, &starts, totals.first_ns);
        snapshot_add(snapshot, &ends, totals.last_ns);
    }
    vector_sort(&starts, int64_t, compare_int64);
    vector_sort(&ends, int64_t, compare_int64);

    uint64_t most = 1;
    for (size_t i = 0; i < starts.count && !snapshot->failed; i++) {
        size_t ended =
            vector_count_before(&ends, int64_t, vector_at(&starts, int64_t, i), compare_int64);
        most = MAX(most, i + 1 - MIN(ended, i));
    }
    vector_free(&starts);
    vector_free(&ends);
    return most;
}

static struct role_row role_of(gt_snapshot *snapshot, struct lane_rows rows, double wall_ns)
{
    const struct gt_statistics *first = &rows.first->row;
    struct lane_totals totals = lane_rows_totals(rows);
    struct role_row role = {.time = {.kernel = first->kernel,
                                     .rank = first->rank,
                                     .role = first->role,
                                     .inferred = !first->role,
                                     .work_ns = saturate(totals.self_ns[GT_SITE_WORK]),
                                     .wait_ns = saturate(totals.self_ns[GT_SITE_WAIT]),
                                     .idle_ns = saturate(totals.self_ns[GT_SITE_IDLE])},
                            .main_stage = main_site(snapshot, rows, true),
                            .main_wait = main_site(snapshot, rows, false),
                            .first_lane = rows.first,
                            .end_lane = rows.end};
    if (role.time.inferred)
        role.time.role = role.main_stage ? role.main_stage : first->name;

    role.time.lanes = lanes_at_once(snapshot, rows);
    role.time.utilization = totals.self_ns[GT_SITE_WORK] / wall_ns / (double)role.time.lanes;
    role.time.busiest_lane = role.time.utilization;
    for (struct lane_rows lane; lane_rows_next(&rows, SAME_LANE, &lane);)
        role.time.busiest_lane =
            MAX(role.time.busiest_lane, lane_rows_totals(lane).self_ns[GT_SITE_WORK] / wall_ns);
    return role;
}

void snapshot_add_roles(gt_snapshot *snapshot, struct kernel_row *kernel)
{
    struct lane_rows rest = kernel_lane_rows(kernel);
    kernel->first_role = snapshot->roles.count;
    for (struct lane_rows rows; lane_rows_next(&rest, SAME_ROLE, &rows);) {
        struct role_row role = role_of(snapshot, rows, (double)MAX(kernel->time.wall_ns, 1));
        snapshot_add(snapshot, &snapshot->roles, role);
    }
    kernel->role_count = snapshot->roles.count - kernel->first_role;
}
