/* Writes what limits each kernel as text: the estimates, the roles, and who waited for whom. */
#include <math.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"
#include "report/sections.h"

/* Waits shorter than this share of their role's time are shown only with --all. */
static const double MIN_WAIT_SHARE = 0.005;

enum { PREDICTIONS_SHOWN = 3 };

const struct kernel_row *report_headline_kernel(const gt_snapshot *snapshot)
{
    const struct gt_finding *primary = snapshot->summary.bottleneck;
    const struct kernel_row *kernel = primary ? finding_kernel(snapshot, primary) : NULL;
    return kernel && kernel->limit.kind && !finding_has(primary, STOPS_JOB) ? kernel : NULL;
}

static void write_prediction(const struct kernel_row *kernel, int indent, FILE *out)
{
    char text[EVIDENCE_BYTES];
    describe_prediction(kernel, text, sizeof text);
    text_paragraph(out, indent, text);
}

void report_limit_headline(const gt_snapshot *snapshot, FILE *out)
{
    const struct kernel_row *kernel = report_headline_kernel(snapshot);
    if (kernel)
        write_prediction(kernel, 0, out);
}

static void write_what_ifs(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "What if (predictions)", .alignments = "lrlrrl"};
    text_table_headings(
        &table, (const char *const[]){"kernel", "rank", "with", "saves", "", "then limited by"});

    vector_each (&snapshot->kernels, const struct kernel_row, kernel) {
        EACH_WHAT_IF (snapshot, kernel, row) {
            if (!text_table_wants_row(&table, snapshot->requests.count ? 0 : top))
                continue;

            text_table_cell(&table, row->kernel);
            report_rank_cell(&table, snapshot, row->rank);
            text_table_cell(&table, phrase_of_change(row).text);
            text_table_cellf(&table, "%s%s",
                             row->gain_ns < 0               ? "-"
                             : row->at_most && row->gain_ns ? "up to "
                                                            : "",
                             text_of_ns(fabs((double)row->gain_ns)).text);
            report_share_cell(&table, percent_of_kernel(kernel, (double)row->gain_ns) / 100);
            text_table_cell(&table, phrase_of_limit(row->next_site, row->next_change).text);
        }
    }
    text_table_print(&table, out);

    size_t shown = 0;
    vector_each (&snapshot->kernels, const struct kernel_row, kernel) {
        if (kernel->limit.no_estimate && kernel != report_headline_kernel(snapshot) &&
            (!top || shown < PREDICTIONS_SHOWN)) {
            fputs(shown++ ? "" : "\n", out);
            write_prediction(kernel, 0, out);
        }
    }
}

static void role_cell(struct text_table *table, const struct role_row *role)
{
    report_cell_if(table, role, role->time.inferred ? "(runs %s)" : "%s", role->time.role);
}

static void write_roles(const gt_snapshot *snapshot, size_t top, bool of_every_kernel, FILE *out)
{
    struct text_table table = {.title = "By role", .alignments = "lrlrrrrrl"};
    text_table_headings(&table,
                        (const char *const[]){"kernel", "rank", "role", "lanes", "working",
                                              "waiting", "idle", "busiest lane", "main stage"});

    vector_each (&snapshot->kernels, const struct kernel_row, kernel) {
        EACH_ROLE (snapshot, kernel, role) {
            if ((kernel->role_count < 2 && !of_every_kernel) || !text_table_wants_row(&table, top))
                continue;

            const struct gt_role_time *time = &role->time;
            double capacity_ns = (double)time->lanes * (double)MAX(kernel->time.wall_ns, 1);
            text_table_cell(&table, time->kernel);
            report_rank_cell(&table, snapshot, time->rank);
            role_cell(&table, role);
            text_table_cell(&table, text_of_count(time->lanes).text);
            report_share_cell(&table, time->utilization);
            report_share_cell(&table, (double)time->wait_ns / capacity_ns);
            report_share_cell(&table, (double)time->idle_ns / capacity_ns);
            report_share_cell(&table, time->busiest_lane);
            text_table_cell(&table, role->main_stage);
        }
    }
    text_table_print(&table, out);
}

static void write_waits(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "Who waited for whom", .alignments = "lrllrll"};
    text_table_headings(
        &table, (const char *const[]){"kernel", "rank", "role", "in", "of its time", "for", "on"});

    vector_each (&snapshot->kernels, const struct kernel_row, kernel) {
        EACH_WAIT_ROW (snapshot, kernel, row) {
            double share = (double)row->wait.wait_ns / (double)row->role->time.lanes /
                           (double)MAX(kernel->time.wall_ns, 1);
            if ((top && share < MIN_WAIT_SHARE) || !text_table_wants_row(&table, top))
                continue;

            text_table_cell(&table, row->wait.kernel);
            report_rank_cell(&table, snapshot, row->wait.rank);
            role_cell(&table, kernel->role_count > 1 ? row->role : NULL);
            text_table_cell(&table, row->wait.site);
            report_share_cell(&table, share);
            text_table_cell(&table, phrase_of_cause(&row->wait).text);
            role_cell(&table, kernel->role_count > 1 ? row->for_role : NULL);
        }
    }
    text_table_print(&table, out);
}

void report_limit_text(const gt_snapshot *snapshot, struct report_options options, FILE *out)
{
    write_what_ifs(snapshot, options.top, out);
    write_roles(snapshot, options.top, options.tables >> REPORT_BY_ROLE & 1, out);
    write_waits(snapshot, options.top, out);
}
