/* Writes the output of `gputap diff` (see docs/diff.md). JSON fields are only ever added. */
#include "report/diff.h"

#include <math.h>

#include "base/io/text_table.h"
#include "report/report.h"

enum { SCHEMA = 1 };

static const char *const kinds[DIFF_KINDS] = {"device", "gpu", "collective", "host"};
static const char *const measures[MEASURES] = {"typical", "mean"};
static const char *const sides[SIDES] = {"before", "after"};

static const struct {
    const char *word;
    const char *title;
} verdicts[VERDICTS] = {
    {"slower", "Slower"},
    {"faster", "Faster"},
    {"uncertain", "Moved, but within the noise"},
    {"added", "Added"},
    {"removed", "Removed"},
    {"same", "Unchanged"},
    {"minor", "Too small to judge"},
};

static bool is_in_both(const struct change *change)
{
    return change->verdict != VERDICT_ADDED && change->verdict != VERDICT_REMOVED;
}

static void write_side(struct json_writer *json, const struct change *change, enum side side)
{
    const struct span_block *whole = change_totals(change, side);
    if (whole->count == 0)
        return;

    json_open(json, sides[side], '{');
    json_uint(json, "count", saturate(whole->count));
    json_uint(json, "total_ns", saturate(whole->total_ns));
    json_double(json, "mean_ns", whole->total_ns / whole->count);
    if (block_is_accumulated(whole))
        json_bool(json, "accumulated", true);
    else if (whole->log_count > 0)
        json_double(json, "typical_ns", exp(whole->logs / whole->log_count));
    json_close(json, '}');
}

static void write_change(struct json_writer *json, const struct change *change)
{
    const struct diff_key *key = &change->row->key;
    json_string(json, "name", key->name);
    json_string(json, "kind", kinds[key->kind]);
    json_string(json, "kernel", key->group);
    report_json_nonzero(json, "up_to_bytes", key->up_to_bytes);

    json_string(json, "verdict", verdicts[change->verdict].word);
    json_bool(json, "regression", change->regression);
    if (change->row->waits)
        json_bool(json, "waits", true);
    json_double(json, "share", change->share);
    json_int(json, "cost_ns", llround(CLAMP(change_cost_ns(change), -0x1p62, 0x1p62)));

    if (is_in_both(change)) {
        json_string(json, "measure", measures[change->measure]);
        json_double(json, "change", expm1(change->shifts[change->measure].size));
    }
    if (isfinite(expm1(change->margin)))
        json_double(json, "noise", expm1(change->margin));
    write_side(json, change, BEFORE);
    write_side(json, change, AFTER);
}

gt_status diff_write_json(const struct diff *diff, FILE *out)
{
    struct json_writer *json = &(struct json_writer){.out = out};
    json_open(json, NULL, '{');
    json_int(json, "schema", SCHEMA);
    json_uint(json, "regressions", diff->regressions);
    json_double(json, "threshold", diff->options.threshold);
    json_double(json, "host_threshold", diff->options.host_threshold);
    json_double(json, "min_share", diff->options.min_share);
    report_json_each (json, "rows", &diff->changes, const struct change, change)
        write_change(json, change);
    json_close(json, '}');
    return report_finish(out);
}

static void add_figures(struct text_table *table, const struct change *change)
{
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct span_block *whole = change_totals(change, side);
        double ns = change->measure == MEASURE_TYPICAL && whole->log_count > 0
                        ? exp(whole->logs / whole->log_count)
                        : whole->total_ns / fmax(whole->count, 1);
        text_table_cell(table, whole->count > 0 ? text_of_ns(ns).text : NULL);
    }

    report_cell_if(table, is_in_both(change), "%+.1f%%",
                   100 * expm1(change->shifts[change->measure].size));
    if (change->margin < log(10))
        text_table_cellf(table, "%.1f%%", 100 * expm1(change->margin));
    else
        text_table_cell(table, isfinite(change->margin)               ? ">900%"
                               : change->verdict == VERDICT_UNCERTAIN ? "unknown"
                                                                      : NULL);
}

static void add_row(struct text_table *table, const struct change *change)
{
    const struct diff_key *key = &change->row->key;
    if (key->up_to_bytes)
        text_table_cellf(table, "%s up to %s", key->name,
                         text_of_bytes((double)key->up_to_bytes).text);
    else
        text_table_cell(table, key->name);
    text_table_cell(table, key->group);
    text_table_cellf(table, "%s%s", kinds[key->kind], change->row->waits ? " wait" : "");

    add_figures(table, change);
    text_table_cellf(table, "%.1f%%", 100 * change->share);

    uint64_t before = saturate(change_totals(change, BEFORE)->count);
    uint64_t after = saturate(change_totals(change, AFTER)->count);
    if (before == after || !is_in_both(change))
        text_table_cell(table, text_of_count(MAX(before, after)).text);
    else
        text_table_cellf(table, "%s to %s", text_of_count(before).text, text_of_count(after).text);
}

/* Unless all rows are asked for, an unchanged row is shown only if its count differs. */
static void write_table(const struct diff *diff, enum verdict verdict, size_t top, FILE *out)
{
    static const char *const headings[] = {"name",   "kernel", "kind",  "before", "after",
                                           "change", "noise",  "share", "count",  NULL};
    bool only_counts = top && verdict >= VERDICT_SAME;
    struct text_table table = {.title = verdicts[verdict].title, .alignments = "lllrrrrrr"};
    if (only_counts)
        table.title =
            verdict == VERDICT_SAME ? "As fast, but another count" : "Small, with another count";

    text_table_headings(&table, headings);
    vector_each (&diff->changes, const struct change, change) {
        bool same_count =
            change_totals(change, BEFORE)->count == change_totals(change, AFTER)->count;
        if (change->verdict == verdict && !(only_counts && same_count) &&
            text_table_wants_row(&table, top))
            add_row(&table, change);
    }
    text_table_print(&table, out);
}

gt_status diff_write_text(const struct diff *diff, size_t top, FILE *out)
{
    if (diff->regressions)
        fprintf(out, "%zu regression%s.", diff->regressions, plural(diff->regressions));
    else
        fputs("No regression.", out);

    const char *separator = " Rows: ";
    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++) {
        if (diff->verdicts[verdict]) {
            fprintf(out, "%s%zu %s", separator, diff->verdicts[verdict], verdicts[verdict].word);
            separator = ", ";
        }
    }
    fputs(".\n", out);

    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++)
        write_table(diff, verdict, top, out);
    return report_finish(out);
}
