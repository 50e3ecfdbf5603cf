/* Adds the figures that are sums of a snapshot's other rows: by kernel, by rank, and in all. */
#include "analysis/snapshot/lane_rows.h"

static int by_self_time(const void *left, const void *right)
{
    const struct stage_row *a = left;
    const struct stage_row *b = right;
    return a->self_ns != b->self_ns ? COMPARE(b->self_ns, a->self_ns)
                                    : text_compare(a->name, b->name);
}

static void add_stages(gt_snapshot *snapshot, struct kernel_row *kernel, struct lane_rows rows)
{
    struct stage_sum {
        struct stage_key {
            const char *name;
            uint64_t site_class;
        } key;
        double self_ns;
        struct stage_row row;
    };

    struct table stages = {0};
    for (const struct statistics_row *next = rows.first; next != rows.end; next++) {
        struct stage_key key = {next->row.name, next->row.site_class};
        struct stage_sum *sum = snapshot_intern(snapshot, &stages, key, struct stage_sum);
        if (!sum)
            break;

        sum->self_ns += (double)next->row.self_ns;
        sum->row.name = key.name;
        sum->row.site_class = next->row.site_class;
        sum->row.self_ns = saturate(sum->self_ns);
        sum->row.lanes++;
        sum->row.count += next->row.count;
        sum->row.total_ns += (double)next->row.total_ns;
    }

    table_each (&stages, const struct stage_sum, sum)
        snapshot_add(snapshot, &kernel->stages, sum->row);
    vector_sort(&kernel->stages, struct stage_row, by_self_time);
    table_free(&stages);
}

/* Returns the busiest SM's work divided by the mean. The SMs' rows have their kernels in the same
 * order as the lanes' rows, so `next` only moves forward. */
static double sm_imbalance(gt_snapshot *snapshot, const struct statistics_row *lane, size_t *next)
{
    struct sm_sum {
        struct sm_key {
            int64_t device;
            int64_t sm;
        } key;
        double ns;
    };

    struct table sms = {0};
    const struct vector *rows = &snapshot->tables[GT_BY_SM];
    for (const struct statistics_row *row;
         (row = vector_get(rows, struct statistics_row, *next)) && row->process == lane->process &&
         row->row.kernel == lane->row.kernel;
         ++*next) {
        struct sm_key key = {row->row.device, row->row.sm};
        struct sm_sum *sum = snapshot_intern(snapshot, &sms, key, struct sm_sum);
        if (sum && row->row.site_class == GT_SITE_WORK)
            sum->ns += (double)row->row.self_ns;
    }

    double max_ns = 0;
    double total_ns = 0;
    table_each (&sms, const struct sm_sum, sm) {
        max_ns = MAX(max_ns, sm->ns);
        total_ns += sm->ns;
    }

    double imbalance = total_ns > 0 ? max_ns * table_count(&sms) / total_ns : 0;
    table_free(&sms);
    return imbalance;
}

static void add_kernel(gt_snapshot *snapshot, struct lane_rows rows, size_t *next_sm)
{
    struct lane_totals totals = lane_rows_totals(rows);
    double work_ns = totals.self_ns[GT_SITE_WORK];
    struct kernel_row kernel = {
        .first_lane = rows.first,
        .end_lane = rows.end,
        .time = {.kernel = rows.first->row.kernel,
                 .rank = rows.first->row.rank,
                 .wall_ns = totals.last_ns - totals.first_ns,
                 .work_ns = saturate(work_ns),
                 .wait_ns = saturate(totals.self_ns[GT_SITE_WAIT]),
                 .idle_ns = saturate(totals.self_ns[GT_SITE_IDLE]),
                 .sm_imbalance = sm_imbalance(snapshot, rows.first, next_sm)}};
    if (!rows.first->row.has_self_time)
        return;

    double max_ns = 0;
    for (struct lane_rows rest = rows, lane; lane_rows_next(&rest, SAME_LANE, &lane);) {
        kernel.time.lanes++;
        max_ns = MAX(max_ns, lane_rows_totals(lane).self_ns[GT_SITE_WORK]);
    }

    double lanes = (double)kernel.time.lanes;
    if (work_ns > 0 && kernel.time.wall_ns > 0) {
        kernel.time.efficiency = work_ns / (lanes * (double)kernel.time.wall_ns);
        kernel.time.lane_imbalance = max_ns * lanes / work_ns;
    }

    struct kernel_row *added = snapshot_add(snapshot, &snapshot->kernels, kernel);
    if (added) {
        add_stages(snapshot, added, rows);
        snapshot_add_roles(snapshot, added);
    }
}

static void add_ranks(gt_snapshot *snapshot)
{
    vector_each (&snapshot->ranks, struct rank_row, rank) {
        const struct profile_figures *figures = &rank->profile.figures;
        rank->time = (struct gt_rank_time){.rank = rank->process.rank, .wall_ns = figures->wall_ns};
        if (figures->has_gpu) {
            rank->time.gpu = &figures->gpu;
            rank->time.idle = &figures->idle;
            rank->time.launch_delay = &figures->launch_delay;
            rank->time.efficiency = figures->efficiency;
        }
        snapshot->summary.wall_ns = MAX(snapshot->summary.wall_ns, figures->wall_ns);
    }
    snapshot->summary.ranks = snapshot->ranks.count;
}

static void add_wall_share(const gt_snapshot *snapshot, struct statistics_row *type)
{
    double covered_ns = 0;
    double wall_ns = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        int64_t ns = profile_covered_ns(&rank->profile, type->row.type, type->origin);
        if (ns < 0)
            return;
        covered_ns += (double)ns;
        wall_ns += (double)rank->profile.figures.timeline_ns;
    }

    type->row.has_wall_share = wall_ns > 0;
    type->row.wall_share = wall_ns > 0 ? covered_ns / wall_ns : 0;
}

void snapshot_add_totals(gt_snapshot *snapshot)
{
    add_ranks(snapshot);
    vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site)
        snapshot->summary.spans += site->row.count;
    vector_each (&snapshot->tables[GT_BY_TYPE], struct statistics_row, type)
        add_wall_share(snapshot, type);

    vector_each (&snapshot->tables[GT_BY_LANE], struct statistics_row, lane) {
        const struct track_facts *facts =
            vector_get(&snapshot->tracks, struct track_facts, lane->track);
        if (facts) {
            lane->row.claims = facts->claims;
            lane->open = facts->open;
        }
    }

    size_t next_sm = 0;
    for (struct lane_rows rest = lane_rows_all(snapshot), kernel;
         lane_rows_next(&rest, SAME_KERNEL, &kernel);)
        add_kernel(snapshot, kernel, &next_sm);
}
