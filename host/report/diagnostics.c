/* Writes the text report's section on failing diagnostics, grouped by name over the ranks. */
#include <inttypes.h>

#include "base/io/text_table.h"
#include "event/words.h"
#include "report/sections.h"

enum { MAX_NAMES = 100 };

struct failure {
    const struct diagnostic_note *worst;
    int64_t worst_rank;
    size_t ranks;
};

static gt_level severity_of(const struct diagnostic_note *result)
{
    return MAX(result->severity, GT_LEVEL_WARNING);
}

static void add(struct vector *failures, const struct diagnostic_note *result, int64_t rank)
{
    vector_each (failures, struct failure, failure) {
        if (strcmp(failure->worst->name, result->name) != 0)
            continue;

        failure->ranks++;
        if (severity_of(result) > severity_of(failure->worst))
            *failure = (struct failure){result, rank, failure->ranks};
        return;
    }
    if (failures->count < MAX_NAMES)
        vector_append_sized(failures, &(struct failure){result, rank, 1}, sizeof(struct failure));
}

static int worst_first(const void *left, const void *right)
{
    const struct diagnostic_note *a = ((const struct failure *)left)->worst;
    const struct diagnostic_note *b = ((const struct failure *)right)->worst;
    int order = COMPARE(severity_of(b), severity_of(a));
    return order ? order : strcmp(a->name, b->name);
}

static void write_failure(const struct failure *failure, bool has_ranks, FILE *out)
{
    const struct diagnostic_note *worst = failure->worst;
    char name[256];
    text_for_terminal(name, sizeof name, worst->name);
    fprintf(out, "  %s (%s)", name, level_words[severity_of(worst)]);
    if (has_ranks)
        fprintf(out, " on rank %" PRId64, failure->worst_rank);
    if (failure->ranks > 1)
        fprintf(out, " and %zu more", failure->ranks - 1);
    fputc('\n', out);

    if (*text_or_empty(worst->message))
        text_paragraph(out, 5, worst->message);
    if (*text_or_empty(worst->remedy))
        text_paragraph(out, 5, worst->remedy);
}

void report_diagnostics_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct vector failures = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct note *found[KEPT_DIAGNOSTICS];
        for (size_t i = 0, count = notes_failures(&rank->notes, found); i < count; i++)
            add(&failures, found[i]->diagnostic, rank->process.rank);
    }
    vector_sort(&failures, struct failure, worst_first);

    if (failures.count)
        fputs("\nFailing diagnostics\n", out);
    size_t shown = top ? MIN(top, failures.count) : failures.count;
    for (size_t i = 0; i < shown; i++)
        write_failure(vector_at(&failures, struct failure, i), snapshot->ranks.count > 1, out);
    if (shown < failures.count)
        fprintf(out, "  and %zu more\n", failures.count - shown);
    vector_free(&failures);
}
