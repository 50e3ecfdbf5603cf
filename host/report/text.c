/* Writes the text report: the findings, then the figures behind them, then what was left out. */
#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "base/io/text_table.h"
#include "event/words.h"
#include "report/sections.h"

enum { SLOWEST_SHOWN = 5, SUMMARY_ROWS = 5 };

struct report {
    const gt_snapshot *snapshot;
    size_t top;
    FILE *out;
    bool of_annotations; /* a table of spans has those, and not the other rows */
};

static void time_cell(struct text_table *table, double ns)
{
    text_table_cell(table, text_of_ns(ns).text);
}

static void write_devices(const struct report *report)
{
    size_t shown = 0;
    vector_each (&report->snapshot->devices, const struct gt_device_info, device) {
        struct phrase clock = phrase_if(
            device->backend != backend_words[GT_BACKEND_CPU] && device->worst_clock_error_ns >= 0,
            " (%s device %" PRId64 "), timer step %s, clock error at most %s%s", device->backend,
            device->ordinal,
            device->timer_step_ns < 0 ? "unknown" : text_of_ns((double)device->timer_step_ns).text,
            text_of_ns((double)device->worst_clock_error_ns).text,
            device->clock_resets
                ? "; it jumped, and the spans open when that was seen were left out"
                : "");
        if (report->top == 0 || shown++ < report->top || device->clock_resets)
            report_paragraph(report->out, 0, "Rank %" PRId64 ": %.200s%s", device->rank,
                             text_or_empty(device->name), clock.text);
    }
}

/* Older traces do not count claims, so their rows have to tell. */
static bool any_lane_wrote(const gt_snapshot *snapshot)
{
    bool any = false;
    vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site)
        any |= site->origin == ORIGIN_DEVICE;
    vector_each (&snapshot->counters, const struct gt_counter, counter)
        any |= counter->kernel != NULL;
    vector_each (&snapshot->open, const struct gt_instance, span)
        any |= span->lane >= 0;
    return any;
}

/* Explains a trace in which a tap was opened, as its devices show, but no lane wrote anything. */
static void write_silent_tap(const struct report *report)
{
    const gt_snapshot *snapshot = report->snapshot;
    if (!snapshot->devices.count || window_is_set(&snapshot->window) || any_lane_wrote(snapshot))
        return;

    report_paragraph(
        report->out, 0, "No span was recorded%s. %s",
        snapshot->tables[GT_BY_SITE].count ? " inside a kernel" : "",
        snapshot->trace_counters[COUNTER_LANE_CLAIMS]
            ? "Lanes were opened, so the kernel ran. Does it reach its spans?"
            : "No lane was opened. Did the kernel run, and was it built for the tap's back "
              "end? If so, recompile it against this version's <gputap/device.h>.");
}

static void write_no_gpu_work(const struct report *report)
{
    vector_each (&report->snapshot->ranks, const struct rank_row, rank)
        if (rank->process.import.rank_source == NOT_IMPORTED || rank->profile.figures.gpu.span_ns ||
            rank->profile.figures.timeline != TIMELINE_WHOLE)
            return;

    if (report->snapshot->ranks.count && !report->snapshot->findings.count &&
        !window_is_set(&report->snapshot->window) && !any_lane_wrote(report->snapshot))
        text_paragraph(report->out, 0,
                       "The trace has no kernels or copies. If the job uses a GPU, record its "
                       "activity too, as with ProfilerActivity.CUDA in PyTorch.");
}

static void write_findings(const struct report *report)
{
    const gt_snapshot *snapshot = report->snapshot;
    bool any = snapshot->findings.count > 0;
    fprintf(report->out, "%s%s\n",
            any || snapshot->devices.count || snapshot->path.count ? "\n" : "",
            any ? "Findings" : "No findings.");
    write_silent_tap(report);
    write_no_gpu_work(report);

    size_t number = 0;
    vector_each (&snapshot->findings, const struct gt_finding, finding) {
        if (report->top && number == report->top) {
            fprintf(report->out, "  and %zu more\n", snapshot->findings.count - number);
            break;
        }

        fprintf(report->out, "  %zu. %s (%s)", ++number, finding->id, finding->severity);
        if (finding->cost_ns || !finding_has(finding, DOUBTS_TRACE | IS_CRASH))
            fprintf(report->out,
                    finding_has(finding, DOUBTS_TRACE) ? ", hiding up to %s" : ", costing %s",
                    text_of_ns((double)finding->cost_ns).text);
        if (finding->share > 0)
            fprintf(report->out, " (%.*f%%)", finding->share < 0.01, 100 * finding->share);
        if (snapshot->ranks.count > 1 && finding->rank >= 0)
            fprintf(report->out, " on rank %" PRId64, finding->rank);
        if (finding->ranks > 1)
            fprintf(report->out, ", the worst of %" PRIu64, finding->ranks);
        fputc('\n', report->out);
        text_paragraph(report->out, 5, finding->evidence);
        text_paragraph(report->out, 5, finding->advice);
    }
}

static void key_cell(const struct report *report, struct text_table *table,
                     const struct gt_statistics *row, gt_table which)
{
    struct phrase rank =
        phrase_if(report->snapshot->ranks.count > 1, "rank %" PRId64 " ", row->rank);
    if (which == GT_BY_LANE)
        text_table_cellf(table, "%slane %" PRId64 "%s%s", rank.text, row->lane,
                         row->role ? " " : "", text_or_empty(row->role));
    else if (which == GT_BY_SM)
        text_table_cellf(table, "%sdevice %" PRId64 " SM %" PRId64, rank.text, row->device,
                         row->sm);
    else if (which == GT_TRANSFERS_BY_SIZE)
        text_table_cellf(table, "to %s", text_of_bytes((double)row->value).text);
    else if (row->other_values)
        text_table_cell(table, "others");
    else
        report_cell_if(table, which == GT_BY_VALUE || which == GT_MESSAGE_LATENCY_BY_PRIORITY,
                       "%" PRIu64, row->value);
}

static void remarks_cell(struct text_table *table, const struct gt_statistics *row)
{
    struct phrase remarks = phrase_of(
        "%s%s%s%s%s%s", phrase_if(row->site_class, ", %s", site_class_words[row->site_class]).text,
        phrase_if(row->direction, ", %s", row->direction).text,
        phrase_if(row->bytes_per_second > 0, ", %s/s", text_of_bytes(row->bytes_per_second).text)
            .text,
        phrase_if(row->failures, ", %s failed", text_of_count(row->failures).text).text,
        row->below_timer_step ? ", below timer step" : "", row->accumulated ? ", accumulated" : "");
    text_table_cell(table, *remarks.text ? remarks.text + strlen(", ") : NULL);
}

/* The JSON report has the file's whole path. */
static void source_cell(struct text_table *table, const struct gt_statistics *row, gt_table which)
{
    report_cell_if(table, row->file && which == GT_BY_SITE, "%s%s",
                   basename(text_or_empty(row->file)),
                   phrase_if(row->line, ":%" PRIu64, row->line).text);
}

/* Such a span is drawn on a stream, around work or between it, and is no work itself. */
static bool is_annotation(const struct statistics_row *entry)
{
    return entry->origin == ORIGIN_GPU &&
           (!text_compare(entry->row.category, "cuda_sync") ||
            !text_compare(entry->row.category, "gpu_user_annotation"));
}

/* Writes the rows of one kind, or all if `kind` is NULL. Returns the number of lines written. */
static size_t write_spans(const struct report *report, const char *title, gt_table which,
                          const char *kind)
{
    struct text_table table = {.title = title, .alignments = "lllrrrrrrrll"};
    text_table_headings(&table,
                        (const char *const[]){"kernel", "", "name", "count", "total", "self",
                                              "mean", "p50", "p99", "max", "source", ""});

    bool any_accumulated = false;
    vector_each (&report->snapshot->tables[which], const struct statistics_row, entry) {
        const struct gt_statistics *row = &entry->row;
        if ((kind && row->kind != kind) || report_is_gap(entry) ||
            is_annotation(entry) != report->of_annotations ||
            !text_table_wants_row(&table, report->top))
            continue;

        text_table_cell(&table, row->kernel);
        key_cell(report, &table, row, which);
        text_table_cell(&table, row->name);
        text_table_cell(&table, text_of_count(row->count).text);
        time_cell(&table, (double)row->total_ns);
        text_table_cell(&table, row->has_self_time ? text_of_ns((double)row->self_ns).text : NULL);
        time_cell(&table, row->mean_ns);
        time_cell(&table, (double)row->p50_ns);
        time_cell(&table, (double)row->p99_ns);
        time_cell(&table, (double)row->max_ns);
        source_cell(&table, row, which);
        remarks_cell(&table, row);
        any_accumulated |= row->accumulated;
    }

    size_t lines = text_table_print(&table, report->out);
    if (any_accumulated)
        fputs("  An accumulated row counts turns. Its p50, p99 and max are of each record's mean "
              "turn.\n",
              report->out);
    return lines + any_accumulated;
}

static void write_instances(const struct report *report, const char *title, const char *duration,
                            const struct vector *rows, const char *kind, size_t top)
{
    struct text_table table = {.title = title, .alignments = "lrrlrrr"};
    text_table_headings(
        &table, (const char *const[]){"name", duration, "rank", "where", "block", "SM", "value"});

    vector_each (rows, const struct gt_instance, row) {
        if ((kind && row->kind != kind) || !text_table_wants_row(&table, top))
            continue;

        text_table_cell(&table, row->name);
        time_cell(&table, (double)row->duration_ns);
        report_rank_cell(&table, report->snapshot, row->rank);
        text_table_cell(&table, row->track);
        report_cell_if(&table, row->block >= 0, "%" PRId64, row->block);
        report_cell_if(&table, row->sm >= 0, "%" PRId64, row->sm);
        text_table_cell(&table, row->has_value ? text_of_count(row->value).text : NULL);
    }

    /* The slowest spans are only a selection, so the table does not say how many more there are. */
    if (kind)
        table.hidden_rows = 0;
    text_table_print(&table, report->out);
}

static void write_slowest_work(const struct report *report, size_t top)
{
    struct table annotations = {0};
    vector_each (&report->snapshot->tables[GT_BY_SITE], const struct statistics_row, entry)
        if (is_annotation(entry))
            table_intern(&annotations, (const void *)&entry->row.name, sizeof(void *),
                         sizeof(void *));

    struct vector work = {0};
    vector_each (&report->snapshot->slowest, const struct gt_instance, row)
        if (table_find(&annotations, (const void *)&row->name, sizeof(void *)) == NONE)
            vector_append(&work, row);
    write_instances(report, "Slowest on the GPU", "took", &work, origin_words[ORIGIN_GPU], top);
    vector_free(&work);
    table_free(&annotations);
}

static void write_counters(const struct report *report)
{
    struct text_table table = {.title = "Counters and instants", .alignments = "lllrrrrr"};
    text_table_headings(&table, (const char *const[]){"kernel", "name", "kind", "count", "min",
                                                      "mean", "max", "last"});

    report_each_row (&table, report->top, &report->snapshot->counters, const struct gt_counter,
                     row) {
        text_table_cell(&table, row->kernel);
        text_table_cell(&table, row->name);
        text_table_cell(&table, row->kind);
        text_table_cell(&table, text_of_count(row->count).text);
        bool has_values = row->kind == kind_words[EVENT_COUNTER];
        report_cell_if(&table, has_values, "%" PRId64, row->min);
        report_cell_if(&table, has_values, "%.2f", row->mean);
        report_cell_if(&table, has_values, "%" PRId64, row->max);
        report_cell_if(&table, has_values, "%" PRId64, row->last);
    }
    text_table_print(&table, report->out);
}

void report_write_summary(const gt_snapshot *snapshot, FILE *out)
{
    struct report report = {snapshot, SUMMARY_ROWS, .out = out};
    fputc('\n', out);
    report_cost_warnings_text(snapshot, SUMMARY_ROWS, out);
    report_time_headline(snapshot, out);
    report_time_types(snapshot, SUMMARY_ROWS, out);
    write_spans(&report, "Inside kernels", GT_BY_SITE, origin_words[ORIGIN_DEVICE]);
    report_rates_text(snapshot, SUMMARY_ROWS, out);
    write_instances(&report, "Open spans", "age", &snapshot->open, NULL, SUMMARY_ROWS);
    report_losses_text(snapshot, out);
}

size_t report_write_stages(const gt_snapshot *snapshot, const char *title, FILE *out)
{
    struct report report = {snapshot, REPORT_DEFAULT_TOP, .out = out};
    return write_spans(&report, title, GT_BY_SITE, origin_words[ORIGIN_DEVICE]);
}

gt_status report_write_text(const gt_snapshot *snapshot, struct report_options options, FILE *out)
{
    static const char *const breakdown_titles[SNAPSHOT_TABLES] = {
        [GT_BY_VALUE] = "By value",
        [GT_BY_LANE] = "By lane",
        [GT_BY_SM] = "By SM",
        [GT_MESSAGE_LATENCY_BY_PRIORITY] = "Message latency by priority",
    };
    const struct report *report = &(struct report){snapshot, options.top, .out = out};

    report_cost_warnings_text(snapshot, options.top, out);
    report_time_headline(snapshot, out);
    write_devices(report);
    write_findings(report);
    report_limit_text(snapshot, options, out);
    report_diagnostics_text(snapshot, options.top, out);
    report_alerts_text(snapshot, options.top, out);
    write_instances(report, "Open spans", "age", &snapshot->open, NULL, options.top);
    report_time_text(snapshot, options, out);
    report_operations_text(snapshot, options, out);
    write_spans(report, "Inside kernels", GT_BY_SITE, origin_words[ORIGIN_DEVICE]);
    report_rates_text(snapshot, options.top, out);
    write_spans(report, "On the GPU", GT_BY_SITE, origin_words[ORIGIN_GPU]);
    write_spans(&(struct report){snapshot, options.top, out, .of_annotations = true},
                "Annotations and waits on the GPU", GT_BY_SITE, origin_words[ORIGIN_GPU]);
    write_spans(report, "On the host", GT_BY_SITE, origin_words[ORIGIN_HOST]);
    if (options.tables >> REPORT_BY_SIZE & 1)
        write_spans(report, "Transfers by size", GT_TRANSFERS_BY_SIZE, NULL);
    write_spans(report, "Message latency", GT_MESSAGE_LATENCY, NULL);

    for (gt_table table = 0; (int)table < SNAPSHOT_TABLES; table++)
        if (breakdown_titles[table] && (options.tables >> table & 1))
            write_spans(report, breakdown_titles[table], table, NULL);

    write_counters(report);
    write_instances(report, "Slowest spans inside kernels", "took", &snapshot->slowest,
                    origin_words[ORIGIN_DEVICE], MIN(options.top, SLOWEST_SHOWN));
    write_slowest_work(report, MIN(options.top, SLOWEST_SHOWN));
    import_repairs_write_text(&snapshot->ranks, out);
    report_cost_text(snapshot, out);
    report_losses_text(snapshot, out);
    return report_finish(out);
}

gt_status gt_snapshot_write_text(const gt_snapshot *snapshot, FILE *out)
{
    if (!snapshot || !out)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the snapshot or the stream is NULL");
    return report_write_text(snapshot, (struct report_options){.top = REPORT_DEFAULT_TOP}, out);
}
