/* Writes the text of `gputap diff`: the outcome, the end-to-end times, and then the rows. */
#include "report/diff.h"

#include "base/io/text_table.h"
#include "report/report.h"

const char *const diff_kind_words[DIFF_KINDS] = {"device", "gpu", "collective", "host"};
const char *const diff_verdict_words[VERDICTS] = {"slower",  "faster", "uncertain", "added",
                                                  "removed", "same",   "minor"};

static const char *const titles[VERDICTS] = {
    "Slower",  "Faster",    "Moved, but within the noise", "Added",
    "Removed", "Unchanged", "Too small to judge"};

static void add_figures(struct text_table *table, const struct shift *shift,
                        const struct judgement *judged)
{
    bool has[SIDES] = {judged->verdict != VERDICT_ADDED, judged->verdict != VERDICT_REMOVED};
    for (enum side side = BEFORE; side < SIDES; side++)
        text_table_cell(table, has[side] ? text_of_ns(shift->ns[side]).text : NULL);

    report_cell_if(table, has[BEFORE] && has[AFTER], "%+.1f%%", 100 * expm1(shift->size));
    if (judged->margin < log(10))
        text_table_cellf(table, "%.1f%%", 100 * expm1(judged->margin));
    else
        text_table_cell(table, isfinite(judged->margin)               ? ">900%"
                               : judged->verdict == VERDICT_UNCERTAIN ? "unknown"
                                                                      : NULL);
}

static void add_counts(struct text_table *table, uint64_t before, uint64_t after)
{
    if (before == after || !before || !after)
        text_table_cell(table, text_of_count(MAX(before, after)).text);
    else
        text_table_cellf(table, "%s to %s", text_of_count(before).text, text_of_count(after).text);
}

static void add_names(struct text_table *table, const struct change *change)
{
    const struct diff_key *key = &change->row->key;
    if (key->up_to_bytes)
        text_table_cellf(table, "%s up to %s", key->name,
                         text_of_bytes((double)key->up_to_bytes).text);
    else
        text_table_cell(table, key->name);
    text_table_cell(table, key->group);
    text_table_cellf(table, "%s%s", diff_kind_words[key->kind], change->row->waits ? " wait" : "");
}

static uint64_t count_of(const struct diff *diff, const struct change *change, enum side side)
{
    return saturate(ceil(change_count(diff, change, side)));
}

static void add_row(struct text_table *table, const struct diff *diff, const struct change *change)
{
    add_names(table, change);
    add_figures(table, &change->shifts[change->measure], &change->judged);
    text_table_cellf(table, "%.1f%%", 100 * change->share);
    add_counts(table, count_of(diff, change, BEFORE), count_of(diff, change, AFTER));
}

/* Unless all rows are asked for, an unchanged row is shown only if its count differs. */
static void write_table(const struct diff *diff, enum verdict verdict, size_t top, FILE *out)
{
    static const char *const headings[] = {"name",   "kernel", "kind",  "before", "after",
                                           "change", "noise",  "share", "count",  NULL};
    bool only_counts = top && verdict >= VERDICT_SAME;
    struct text_table table = {.title = titles[verdict], .alignments = "lllrrrrrr"};
    if (only_counts)
        table.title =
            verdict == VERDICT_SAME ? "As fast, but another count" : "Small, with another count";

    text_table_headings(&table, headings);
    vector_each (&diff->changes, const struct change, change) {
        bool same_count = count_of(diff, change, BEFORE) == count_of(diff, change, AFTER);
        if (change->judged.verdict == verdict && !(only_counts && same_count) &&
            text_table_wants_row(&table, top))
            add_row(&table, diff, change);
    }
    text_table_print(&table, out);
}

static void write_end_to_end(const struct diff *diff, FILE *out)
{
    static const char *const headings[] = {"kernel", "for each", "verdict", "before", "after",
                                           "change", "noise",    "count",   NULL};
    struct text_table table = {.title = "End to end", .alignments = "lllrrrrr"};
    text_table_headings(&table, headings);
    vector_each (&diff->end_to_end, const struct end_to_end, time) {
        text_table_cell(&table, time->unit->key.group);
        text_table_cell(&table, time->unit->key.name);
        text_table_cell(&table, diff_verdict_words[time->judged.verdict]);
        add_figures(&table, &time->shift, &time->judged);
        add_counts(&table, saturate(ceil(time->units[BEFORE] / (double)diff->runs[BEFORE])),
                   saturate(ceil(time->units[AFTER] / (double)diff->runs[AFTER])));
    }
    text_table_print(&table, out);
}

static void write_causes(const struct diff *diff, FILE *out)
{
    static const char *const headings[] = {"name", "kernel", "kind", "adds", "to each", NULL};
    struct text_table table = {.title = "What grew", .alignments = "lllrl"};
    text_table_headings(&table, headings);
    vector_each (&diff->end_to_end, const struct end_to_end, time) {
        const struct change *causes[MAX_CAUSES];
        size_t count = diff_causes(diff, time, causes);
        for (size_t i = 0; i < count; i++) {
            add_names(&table, causes[i]);
            text_table_cell(&table, text_of_ns(causes[i]->added_ns).text);
            text_table_cell(&table, time->unit->key.name);
        }
    }
    text_table_print(&table, out);
}

gt_status diff_write_text(const struct diff *diff, size_t top, FILE *out)
{
    struct buffer text = {0};
    diff_describe(diff, &text);
    if (text.failed) {
        buffer_free(&text);
        return FAIL_NO_MEMORY();
    }

    /* A headline that needs no reason shares its line with the counts. */
    if (diff->outcome == OUTCOME_NO_REGRESSION && !diff->end_to_end.count)
        fprintf(out, "%s ", buffer_text(&text));
    else
        text_paragraph(out, 0, buffer_text(&text));
    buffer_free(&text);

    if (diff->runs[BEFORE] + diff->runs[AFTER] > SIDES)
        fprintf(out, "Runs: %zu before, %zu after. ", diff->runs[BEFORE], diff->runs[AFTER]);
    const char *separator = "Rows: ";
    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++) {
        if (diff->verdicts[verdict]) {
            fprintf(out, "%s%zu %s", separator, diff->verdicts[verdict],
                    diff_verdict_words[verdict]);
            separator = ", ";
        }
    }
    fputs(".\n", out);

    write_end_to_end(diff, out);
    write_causes(diff, out);
    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++)
        write_table(diff, verdict, top, out);
    return report_finish(out);
}
