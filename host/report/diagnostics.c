/* Gathering failing diagnostics by name over the ranks. A file's notes may hold anything. */
#include "report/diagnostics.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <string.h>

#include "base/io/text_table.h"
#include "event/words.h"
#include "report/latest_notes.h"

enum { MAX_NAMES = 100 };

struct failure {
    cJSON *worst;
    int64_t rank; /* of that one */
    size_t ranks;
};

static gt_level severity_of(const cJSON *note)
{
    uint32_t level = words_find(level_words, LEVELS, member_text(note, "severity"));
    return level < LEVELS ? MAX(level, GT_LEVEL_WARNING) : GT_LEVEL_WARNING;
}

/* Returns the note that is no longer needed, if any. */
static cJSON *add(struct vector *failures, cJSON *note, int64_t rank)
{
    vector_each (failures, struct failure, failure) {
        if (strcmp(member_text(failure->worst, "name"), member_text(note, "name")) != 0)
            continue;

        failure->ranks++;
        if (severity_of(note) <= severity_of(failure->worst))
            return note;
        cJSON *milder = failure->worst;
        *failure = (struct failure){note, rank, failure->ranks};
        return milder;
    }

    struct failure *added =
        failures->count < MAX_NAMES ? vector_push(failures, struct failure) : NULL;
    if (added)
        *added = (struct failure){note, rank, 1};
    return added ? NULL : note;
}

static void gather(struct vector *failures, const struct rank_row *rank)
{
    cJSON *notes = standing_failures(&rank->notes);
    for (cJSON *note; (note = cJSON_DetachItemFromArray(notes, 0));)
        cJSON_Delete(add(failures, note, rank->process.rank));
    cJSON_Delete(notes);
}

static int worst_first(const void *a, const void *b)
{
    const cJSON *one = ((const struct failure *)a)->worst;
    const cJSON *other = ((const struct failure *)b)->worst;
    int order = COMPARE(severity_of(other), severity_of(one));
    return order ? order : strcmp(member_text(one, "name"), member_text(other, "name"));
}

static void write_failure(const struct failure *failure, bool has_ranks, FILE *out)
{
    char name[256];
    text_for_terminal(name, sizeof name, member_text(failure->worst, "name"));
    fprintf(out, "  %s (%s)", name, level_words[severity_of(failure->worst)]);
    if (has_ranks)
        fprintf(out, " on rank %" PRId64, failure->rank);
    if (failure->ranks > 1)
        fprintf(out, " and %zu more", failure->ranks - 1);
    fputc('\n', out);

    const char *texts[] = {member_text(failure->worst, "message"),
                           member_text(failure->worst, "remedy")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i])
            text_paragraph(out, 5, texts[i]);
}

void report_diagnostics_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct vector failures = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        gather(&failures, rank);
    vector_sort(&failures, struct failure, worst_first);

    if (failures.count)
        fputs("\nFailing diagnostics\n", out);
    size_t shown = top ? MIN(top, failures.count) : failures.count;
    for (size_t i = 0; i < shown; i++)
        write_failure(vector_at(&failures, struct failure, i), snapshot->ranks.count > 1, out);
    if (shown < failures.count)
        fprintf(out, "  and %zu more\n", failures.count - shown);

    vector_each (&failures, struct failure, failure)
        cJSON_Delete(failure->worst);
    vector_free(&failures);
}
