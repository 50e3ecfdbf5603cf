/* Writes where the time goes as text: by type, rank, stream, step, kernel and critical path. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/findings.h"
#include "base/io/text_table.h"
#include "report/sections.h"

enum { LINE_BYTES = 1024, PATH_ROWS = 8 };

static void time_cells(struct text_table *table, const int64_t *times_ns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_table_cell(table, times_ns[i] ? text_of_ns((double)times_ns[i]).text : NULL);
}

#define TIME_CELLS(table, ...) \
    time_cells(table, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

/* Appends "52% compute", unless it would round to nothing. */
static void add_share(char *line, double ns, double of_ns, const char *what)
{
    size_t used = strlen(line);
    if (ns >= 0.005 * of_ns)
        snprintf(line + used, LINE_BYTES - used, "%s %.0f%% %s", line[used - 1] == ':' ? "" : ",",
                 100 * ns / of_ns, what);
}

static void write_gpu_line(const gt_snapshot *snapshot, FILE *out)
{
    enum { COMPUTE, COMMUNICATION, LATE, START, MEMORY, IDLE, HOLES, SPAN, SUMS };
    static const char *const words[] = {"compute",
                                        "exposed communication",
                                        "waiting for other ranks",
                                        "waiting for other ranks' traces to start",
                                        "exposed copies",
                                        "idle",
                                        "not recorded"};

    double sums_ns[SUMS] = {0};
    double ranks = 0;
    double gpus = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct profile_figures *figures = &rank->profile.figures;
        int64_t waited_ns =
            MIN(rank->arrivals.exposed_wait_ns, figures->gpu.exposed_communication_ns);
        int64_t start_ns = MIN(rank->arrivals.start_wait_ns, waited_ns);
        sums_ns[COMPUTE] += (double)figures->gpu.compute_ns;
        sums_ns[COMMUNICATION] += (double)(figures->gpu.exposed_communication_ns - waited_ns);
        sums_ns[LATE] += (double)(waited_ns - start_ns);
        sums_ns[START] += (double)start_ns;
        sums_ns[MEMORY] += (double)figures->exposed_memory_ns;
        sums_ns[IDLE] += (double)(figures->gpu.idle_ns - figures->missing.idle_ns);
        sums_ns[HOLES] += (double)figures->missing.idle_ns;
        sums_ns[SPAN] += (double)figures->gpu.span_ns;
        ranks += figures->gpu.span_ns > 0;
        gpus += figures->gpu.span_ns > 0 ? (double)rank->profile.tables[PROFILE_GPUS].count : 0;
    }
    if (ranks == 0)
        return;

    char line[LINE_BYTES];
    snprintf(line, sizeof line, gpus > 1 ? "GPU time, %s on each of %.0f %s:" : "GPU time, %s:",
             text_of_ns(sums_ns[SPAN] / gpus).text, gpus, gpus > ranks ? "GPUs" : "ranks");
    for (int sum = 0; sum < SPAN; sum++)
        add_share(line, sums_ns[sum], sums_ns[SPAN], words[sum]);
    text_paragraph(out, 0, line);
}

static void write_clock_shift(const gt_snapshot *snapshot, FILE *out)
{
    const struct rank_row *most = snapshot->ranks.items;
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        if (llabs(rank->profile.figures.clock.shift_ns) >
            llabs(most->profile.figures.clock.shift_ns))
            most = rank;

    int64_t shift_ns = most ? most->profile.figures.clock.shift_ns : 0;
    if (shift_ns)
        report_paragraph(
            out, 0, "The GPU's clock contradicted the host's, so its times were moved %s %s%s.",
            text_of_ns((double)llabs(shift_ns)).text, shift_ns > 0 ? "later" : "earlier",
            phrase_if(snapshot->ranks.count > 1, " on rank %" PRId64 ", the most of any rank",
                      most->process.rank)
                .text);
}

/* A share of the GPU's time is also one of the run, unless the GPU worked in only a part of that.
 */
static const char *whole_of(const gt_snapshot *snapshot, const struct gt_finding *finding)
{
    static const double MOST = 0.75;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct profile *profile = &rank->profile;
        double span_ns = (double)profile->figures.gpu.span_ns /
                         (double)MAX(profile->tables[PROFILE_GPUS].count, 1);
        if (rank->process.rank == finding->rank &&
            span_ns < MOST * (double)profile->figures.wall_ns &&
            fabs(finding->share * span_ns - (double)finding->cost_ns) < 2)
            return "GPU's time";
    }
    return window_is_set(&snapshot->window) ? "window" : "run";
}

void report_time_headline(const gt_snapshot *snapshot, FILE *out)
{
    const struct gt_finding *first = snapshot->summary.bottleneck;
    const struct gt_finding *doubt = vector_get(&snapshot->findings, struct gt_finding, 0);
    if (doubt && finding_has(doubt, DOUBTS_TRACE))
        report_paragraph(out, 0, "%s: %s (see the first finding)",
                         doubt == first ? "No verdict" : "The trace is faulty", doubt->id);
    if (first && finding_has(first, IS_CRASH)) {
        report_paragraph(out, 0, "The job has a fault: %s (see the first finding)", first->id);
    } else if (first && !finding_has(first, DOUBTS_TRACE)) {
        struct phrase lane = phrase_if(first->lane >= 0, " on lane %" PRId64, first->lane);
        struct phrase where =
            phrase_if(first->kernel && first->site, "%s in %.40s,", lane.text, first->site);
        struct phrase share = phrase_if(first->share > 0, " (%.0f%% of the %s)", 100 * first->share,
                                        whole_of(snapshot, first));
        report_paragraph(out, 0, "Primary bottleneck: %s,%s costing %s%s", first->id, where.text,
                         text_of_ns((double)first->cost_ns).text, share.text);
    }

    report_limit_headline(snapshot, out);
    write_gpu_line(snapshot, out);
    if (snapshot->path_length_ns > 0) {
        char line[LINE_BYTES];
        snprintf(line, sizeof line,
                 "Critical path, %s:", text_of_ns((double)snapshot->path_length_ns).text);
        for (int part = 0; part < PATH_PARTS; part++)
            add_share(line, (double)snapshot->path_parts_ns[part], (double)snapshot->path_length_ns,
                      path_part_words[part]);
        text_paragraph(out, 0, line);
    }
    report_late_ranks_headline(snapshot, out);
    write_clock_shift(snapshot, out);
}

void report_time_types(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "By type", .alignments = "llrrrrrr"};
    text_table_headings(&table, (const char *const[]){"type", "on", "count", "of wall time",
                                                      "total", "mean", "p99", "failed"});

    report_each_row (&table, top, &snapshot->tables[GT_BY_TYPE], const struct statistics_row,
                     entry) {
        const struct gt_statistics *row = &entry->row;
        text_table_cell(&table, row->type);
        text_table_cell(&table, row->kind);
        text_table_cell(&table, text_of_count(row->count).text);
        if (row->has_wall_share)
            report_share_cell(&table, row->wall_share);
        else
            text_table_cell(&table, NULL);
        TIME_CELLS(&table, (int64_t)row->total_ns, saturate(row->mean_ns), (int64_t)row->p99_ns);
        text_table_cell(&table, row->failures ? text_of_count(row->failures).text : NULL);
    }
    text_table_print(&table, out);
}

static void gpu_cells(struct text_table *table, const struct gt_gpu_time *gpu)
{
    text_table_cell(table, gpu->span_ns ? text_of_count(gpu->kernels).text : NULL);
    TIME_CELLS(table, gpu->span_ns, gpu->busy_ns, gpu->idle_ns, gpu->compute_ns,
               gpu->communication_ns, gpu->exposed_communication_ns, gpu->memory_ns);
}

#define GPU_HEADINGS \
    "kernels", "span", "busy", "idle", "compute", "communication", "exposed", "memory"
#define IDLE_HEADINGS "for the host", "for a stream", "between", "unknown"

static void write_ranks(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table busy = {.title = "GPU time", .alignments = "rrrrrrrrr"};
    struct text_table idle = {.title = "GPU idle", .alignments = "rrrrrrrr"};
    text_table_headings(&busy, (const char *const[]){"rank", GPU_HEADINGS});
    text_table_headings(&idle, (const char *const[]){"rank", IDLE_HEADINGS, "launch delay p50",
                                                     "p99", "efficiency"});

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct profile_figures *figures = &rank->profile.figures;
        if (!figures->gpu.span_ns || !text_table_wants_row(&busy, top))
            continue;

        text_table_cellf(&busy, "%" PRId64, rank->process.rank);
        gpu_cells(&busy, &figures->gpu);
        text_table_cellf(&idle, "%" PRId64, rank->process.rank);
        TIME_CELLS(&idle, figures->idle.host_ns, figures->idle.stream_ns, figures->idle.gaps_ns,
                   figures->idle.unknown_ns, figures->launch_delay.p50_ns,
                   figures->launch_delay.p99_ns);
        report_share_cell(&idle, figures->efficiency);
    }
    idle.hidden_rows = busy.hidden_rows;
    text_table_print(&busy, out);
    text_table_print(&idle, out);
}

/* Lists the GPUs of the ranks that have several. */
static void write_gpus(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "By GPU", .alignments = "rrrrrrrrrr"};
    text_table_headings(&table, (const char *const[]){"rank", "GPU", GPU_HEADINGS});

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct vector *rows = &rank->profile.tables[PROFILE_GPUS];
        if (rows->count < 2)
            continue;
        report_each_row (&table, top, rows, const struct gpu_row, row) {
            report_rank_cell(&table, snapshot, rank->process.rank);
            text_table_cellf(&table, "%" PRIu32, row->ordinal);
            gpu_cells(&table, &row->time);
        }
    }
    text_table_print(&table, out);
}

static void write_streams(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "By stream, with its idle time", .alignments = "rlrrrrrr"};
    text_table_headings(&table,
                        (const char *const[]){"rank", "stream", "count", "busy", IDLE_HEADINGS});

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        report_each_row (&table, top, &rank->profile.tables[PROFILE_STREAMS],
                         const struct stream_row, row) {
            report_rank_cell(&table, snapshot, rank->process.rank);
            text_table_cell(&table, profile_text(&rank->profile, row->name));
            text_table_cell(&table, text_of_count(row->operations).text);
            TIME_CELLS(&table, row->busy_ns, row->idle.host_ns, row->idle.stream_ns,
                       row->idle.gaps_ns, row->idle.unknown_ns);
        }
    }
    text_table_print(&table, out);
}

static void write_steps(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "By step", .alignments = "rrrrrrrrrrr"};
    text_table_headings(&table, (const char *const[]){"rank", "step", "host", GPU_HEADINGS});

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct vector *rows = &rank->profile.tables[PROFILE_STEPS];
        table.hidden_rows += rank->profile.figures.steps - rows->count;
        report_each_row (&table, top, rows, const struct step_row, row) {
            report_rank_cell(&table, snapshot, rank->process.rank);
            text_table_cellf(&table, "%" PRId64, row->number);
            TIME_CELLS(&table, row->duration_ns);
            gpu_cells(&table, &row->gpu);
        }
    }
    text_table_print(&table, out);
}

static void write_path(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "On the critical path", .alignments = "rrrll"};
    text_table_headings(&table, (const char *const[]){"share", "time", "rank", "part", "name"});

    report_each_row (&table, top ? MIN(top, PATH_ROWS) : 0, &snapshot->path,
                     const struct gt_path_entry, entry) {
        report_share_cell(&table, (double)entry->ns / (double)snapshot->path_length_ns);
        TIME_CELLS(&table, entry->ns);
        report_rank_cell(&table, snapshot, entry->rank);
        text_table_cell(&table, path_part_words[entry->part]);
        text_table_cell(&table, entry->name);
    }
    text_table_print(&table, out);
}

static void write_kernels(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "Kernels' lanes", .alignments = "lrrrrrrrr"};
    text_table_headings(&table,
                        (const char *const[]){"kernel", "rank", "lanes", "wall", "working",
                                              "waiting", "idle", "lane max/mean", "SM max/mean"});

    report_each_row (&table, top, &snapshot->kernels, const struct kernel_row, row) {
        const struct gt_kernel_time *time = &row->time;
        double capacity_ns = (double)time->lanes * (double)MAX(time->wall_ns, 1);
        text_table_cell(&table, time->kernel);
        report_rank_cell(&table, snapshot, time->rank);
        text_table_cell(&table, text_of_count(time->lanes).text);
        TIME_CELLS(&table, time->wall_ns);
        report_share_cell(&table, time->efficiency);
        report_share_cell(&table, (double)time->wait_ns / capacity_ns);
        report_share_cell(&table, (double)time->idle_ns / capacity_ns);
        report_cell_if(&table, time->lane_imbalance > 0, "%.2f", time->lane_imbalance);
        report_cell_if(&table, time->sm_imbalance > 0, "%.2f", time->sm_imbalance);
    }
    text_table_print(&table, out);
}

static void write_launches(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "Latest launches with lanes", .alignments = "lrlrlrl"};
    text_table_headings(
        &table, (const char *const[]){"name", "rank", "stream", "took", "", "claims", "lanes"});

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        report_each_row (&table, top ? MIN(top, PATH_ROWS) : 0,
                         &rank->profile.tables[PROFILE_LAUNCHES], const struct launch_row, row) {
            text_table_cell(&table, profile_text(&rank->profile, row->name));
            report_rank_cell(&table, snapshot, rank->process.rank);
            text_table_cell(&table, profile_text(&rank->profile, row->stream));
            TIME_CELLS(&table, row->duration_ns);
            text_table_cell(&table, row->open ? "so far" : NULL);
            text_table_cell(&table, text_of_count(row->claims).text);
            text_table_cellf(&table, "%" PRIu64 " to %" PRIu64, row->first_lane, row->last_lane);
        }
    }
    text_table_print(&table, out);
}

void report_time_text(const gt_snapshot *snapshot, struct report_options options, FILE *out)
{
    write_ranks(snapshot, options.top, out);
    write_gpus(snapshot, options.top, out);
    if (options.tables >> REPORT_BY_STREAM & 1)
        write_streams(snapshot, options.top, out);
    if (snapshot->ranks.count == 1 || (options.tables >> REPORT_BY_STEP & 1))
        write_steps(snapshot, options.top, out);
    write_path(snapshot, options.top, out);
    report_waiting_text(snapshot, options.top, out);
    report_operators_text(snapshot, options.top, out);
    write_kernels(snapshot, options.top, out);
    write_launches(snapshot, options.top, out);
    report_time_types(snapshot, options.top, out);
}
