/* The figures that are sums of a snapshot's other rows: by kernel, by rank, and in all. */
#include "analysis/snapshot/lane_rows.h"
#include "base/saturate.h"

struct summed {
    union {
        const char *name;
        int64_t sm;
    };
    int32_t device;
    gt_site_class site_class;
    double ns;

    /* Of a stage. */
    uint64_t lanes;
    uint64_t count;
    double total_ns;
};

enum { KEY_BYTES = offsetof(struct summed, ns) };

static void add_to(gt_snapshot *snapshot, struct table *sums, struct summed more)
{
    struct summed *sum = table_row(sums, table_intern(sums, &more, KEY_BYTES, sizeof more));
    snapshot->failed |= !sum;
    if (!sum)
        return;

    sum->ns += more.ns;
    sum->lanes++;
    sum->count += more.count;
    sum->total_ns += more.total_ns;
}

static int by_self_time(const void *left, const void *right)
{
    const struct stage_row *a = left;
    const struct stage_row *b = right;
    return a->self_ns != b->self_ns ? COMPARE(b->self_ns, a->self_ns)
                                    : text_compare(a->name, b->name);
}

static void add_stages(gt_snapshot *snapshot, struct kernel_row *kernel, struct lane_rows rows)
{
    struct table stages = {0};
    for (const struct statistics_row *next = rows.first; next != rows.end; next++)
        add_to(snapshot, &stages,
               (struct summed){{next->row.name},
                               0,
                               next->row.site_class,
                               (double)next->row.self_ns,
                               .count = next->row.count,
                               .total_ns = (double)next->row.total_ns});

    table_each (&stages, const struct summed, stage) {
        struct stage_row row = {stage->name,  stage->site_class, saturate(stage->ns),
                                stage->lanes, stage->count,      stage->total_ns};
        snapshot_add(snapshot, &kernel->stages, row);
    }
    vector_sort(&kernel->stages, struct stage_row, by_self_time);
    table_free(&stages);
}

/* The SMs' rows are in the order of the lanes', so `next` only moves on. */
static double sm_imbalance(gt_snapshot *snapshot, const struct statistics_row *lane, size_t *next)
{
    struct table sms = {0};
    const struct vector *rows = &snapshot->tables[GT_BY_SM];
    for (const struct statistics_row *row;
         (row = vector_get(rows, struct statistics_row, *next)) && row->process == lane->process &&
         row->row.kernel == lane->row.kernel;
         ++*next)
        add_to(snapshot, &sms,
               (struct summed){.sm = row->row.sm,
                               .device = (int32_t)row->row.device,
                               .ns = row->row.site_class ? 0 : (double)row->row.self_ns});

    double most_ns = 0;
    double total_ns = 0;
    table_each (&sms, const struct summed, sm) {
        most_ns = MAX(most_ns, sm->ns);
        total_ns += sm->ns;
    }

    double imbalance = total_ns > 0 ? most_ns * table_count(&sms) / total_ns : 0;
    table_free(&sms);
    return imbalance;
}

static void add_kernel(gt_snapshot *snapshot, struct lane_rows rows, size_t *next_sm)
{
    struct lane_totals totals = lane_rows_totals(rows);
    double work_ns = totals.self_ns[GT_SITE_WORK];
    struct kernel_row kernel = {
        .first_lane = rows.first,
        .time = {.kernel = rows.first->row.kernel,
                 .rank = rows.first->row.rank,
                 .wall_ns = totals.last_ns - totals.first_ns,
                 .work_ns = saturate(work_ns),
                 .wait_ns = saturate(totals.self_ns[GT_SITE_WAIT]),
                 .idle_ns = saturate(totals.self_ns[GT_SITE_IDLE]),
                 .sm_imbalance = sm_imbalance(snapshot, rows.first, next_sm)}};
    if (!rows.first->row.has_self_time)
        return;

    double most_ns = 0;
    for (struct lane_rows rest = rows, lane; lane_rows_next(&rest, SAME_LANE, &lane);) {
        kernel.time.lanes++;
        most_ns = MAX(most_ns, lane_rows_totals(lane).self_ns[GT_SITE_WORK]);
    }

    double lanes = (double)kernel.time.lanes;
    if (work_ns > 0 && kernel.time.wall_ns > 0) {
        kernel.time.efficiency = work_ns / (lanes * (double)kernel.time.wall_ns);
        kernel.time.lane_imbalance = most_ns * lanes / work_ns;
    }

    struct kernel_row *added = snapshot_add(snapshot, &snapshot->kernels, kernel);
    if (added)
        add_stages(snapshot, added, rows);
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

    size_t next_sm = 0;
    for (struct lane_rows rest = lane_rows_all(snapshot), kernel;
         lane_rows_next(&rest, SAME_KERNEL, &kernel);)
        add_kernel(snapshot, kernel, &next_sm);
}

const struct gt_summary *gt_snapshot_summary(const gt_snapshot *snapshot)
{
    return snapshot ? &snapshot->summary : NULL;
}

const struct gt_rank_time *gt_snapshot_rank(const gt_snapshot *snapshot, size_t index)
{
    const struct rank_row *row =
        snapshot ? vector_get(&snapshot->ranks, struct rank_row, index) : NULL;
    return row ? &row->time : NULL;
}

const struct gt_kernel_time *gt_snapshot_kernel(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? (const void *)vector_get(&snapshot->kernels, struct kernel_row, index) : NULL;
}

const struct gt_path_entry *gt_snapshot_path(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? vector_get(&snapshot->path, struct gt_path_entry, index) : NULL;
}
