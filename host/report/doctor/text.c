/* Writes a diagnosis as text: the verdict first, and then the evidence. */
#include <inttypes.h>

#include "base/io/text_table.h"
#include "event/words.h"
#include "report/doctor/doctor.h"

enum {
    MAX_CULPRITS = 8,
    MAX_KILLED = 4,
    MAX_PLACES = 12,
    MAX_GROUPS = 24,
    MAX_RANGES = 12,
    MAX_REMARKS = 5
};

static const char *const liveness_phrases[LIVENESS_STATES] = {"with no trace", "running",
                                                              "finished", "killed", "died first"};

/* Whether item `index` is past the limit. At the first that is, it prints how many are left out. */
static bool is_past(FILE *out, int indent, size_t index, size_t max, size_t count)
{
    if (index == max)
        report_paragraph(out, indent, "and %zu more, which --json lists", count - max);
    return index >= max;
}

static struct phrase name_ranks(const struct rank_set *set, bool starts_sentence)
{
    struct buffer text = {0};
    struct phrase out = phrase_of(
        "%cank%s %.300s%s", starts_sentence ? 'R' : 'r', plural(set->count),
        rank_set_text(set, MAX_RANGES, &text),
        phrase_if(set->ranges.count > MAX_RANGES, " (%" PRIu64 " in all)", set->count).text);
    buffer_free(&text);
    return out;
}

static struct phrase name_operation(const struct named_operation *operation)
{
    const char *name = operation->communicator_name;
    return phrase_of("%.100s number %" PRIu64 " on communicator %" PRIx64 "%s", operation->function,
                     operation->number, operation->communicator,
                     phrase_if(name, " (%.100s)", name).text);
}

static void write_verdict(const struct diagnosis *diagnosis, FILE *out)
{
    fputs(diagnosis->findings.count ? "The job has a fault. Its ranks:"
                                    : "No hang or mismatch was found. The job's ranks:",
          out);
    const char *separator = " ";
    for (int state = LIVENESS_STATES; state-- > 0;) {
        if (diagnosis->rank_counts[state]) {
            fprintf(out, "%s%" PRIu64 " %s", separator, diagnosis->rank_counts[state],
                    liveness_phrases[state]);
            separator = ", ";
        }
    }
    fputs(".\n", out);

    int64_t longest_ns = 0;
    vector_each (&diagnosis->groups, struct rank_group *, group)
        longest_ns = MAX(longest_ns, (*group)->longest_ns);
    if (longest_ns && !diagnosis->findings.count)
        report_paragraph(out, 0, "The longest wait has lasted %s, and would be a hang from %s.",
                         text_of_ns((double)longest_ns).text,
                         text_of_ns(diagnosis->snapshot->statuses.long_wait_ns).text);

    if (diagnosis->missing.count)
        report_paragraph(out, 0, "There is no trace here of %s.",
                         name_ranks(&diagnosis->missing, false).text);
}

static void write_places(const struct table *places, FILE *out)
{
    table_each (places, const struct last_place, place) {
        if (is_past(out, 2, place_number, MAX_PLACES, table_count(places)))
            break;

        struct phrase tracks =
            phrase_of("%.200s%s", text_or_empty(place->track),
                      phrase_if(place->count > 1, " and %zu more like it", place->count - 1).text);
        if (place->key.is_open)
            report_paragraph(out, 2, "Open for %s: %.200s%s%s", text_of_ns((double)place->ns).text,
                             place->key.name, *tracks.text ? ", on " : "", tracks.text);
        else
            report_paragraph(out, 2, "In no span for %s, since %.200s ended: %s",
                             text_of_ns((double)place->ns).text, place->key.name, tracks.text);
    }
}

static void write_last_activity(const gt_snapshot *snapshot, const struct remarks *remarks,
                                const struct rank_status *status, FILE *out)
{
    int64_t rank = doctor_process_rank(snapshot, status);
    struct last_places places;
    last_places_gather(&places, snapshot, status, true);
    write_places(&places.rows, out);
    if (!table_count(&places.rows))
        text_paragraph(out, 2, "No span was open.");
    last_places_free(&places);

    vector_each (&remarks->kinds[REMARK_ERROR], const struct remark, error)
        if (error->rank == rank)
            report_paragraph(out, 2, "Logged %s: %.500s", error->severity, error->message);
}

static void write_heading(const struct rank_status *status, const char *predicate, FILE *out)
{
    struct phrase where =
        phrase_if(status->host, " (host %.100s%s, process %" PRId64 ")", status->host,
                  phrase_if(status->gpu, ", GPU %.100s", status->gpu).text, status->pid);

    fputc('\n', out);
    report_paragraph(out, 0, "Rank %" PRId64 "%s %s.", status->rank, where.text, predicate);
}

static void write_killed(const struct diagnosis *diagnosis, const struct remarks *remarks,
                         FILE *out)
{
    const struct vector *killed = &diagnosis->killed;
    for (size_t i = 0; i < MIN(killed->count, MAX_KILLED); i++) {
        const struct rank_status *status = *vector_at(killed, const struct rank_status *, i);
        write_heading(status,
                      status->signal
                          ? phrase_of("was killed by %s", signal_name(status->signal).text).text
                          : "was killed, up to 250 ms after what follows",
                      out);
        write_last_activity(diagnosis->snapshot, remarks, status, out);
    }
    if (killed->count > MAX_KILLED)
        fprintf(out, "\nMore ranks that were killed, which --json lists: %zu\n",
                killed->count - MAX_KILLED);
}

static void write_culprit(const gt_snapshot *snapshot, const struct remarks *remarks,
                          const struct culprit *culprit, FILE *out)
{
    const struct rank_status *status = culprit->status;
    write_heading(status, blame_texts[culprit->cause].phrase, out);
    if (status->signal)
        report_paragraph(out, 2, "It was killed by %s.", signal_name(status->signal).text);
    if (culprit->stuck)
        text_paragraph(out, 2, culprit->stuck->evidence);
    if (status->earlier_ns)
        report_paragraph(out, 2, "Its trace breaks off %s before the others'.",
                         text_of_ns((double)status->earlier_ns).text);
    if (status->last.function)
        report_paragraph(out, 2, "Last finished: %s", name_operation(&status->last).text);
    if (status->wait.function)
        report_paragraph(out, 2, "Waits in: %s", name_operation(&status->wait).text);
    if (status->file)
        write_last_activity(snapshot, remarks, status, out);
    report_paragraph(out, 2, "Remedy: %s", blame_texts[culprit->cause].remedy);
}

static void write_chain(const struct vector *chain, FILE *out)
{
    if (chain->count > 1)
        fputs("\nThe longest chain of waits\n", out);
    for (size_t i = 0; i + 1 < chain->count; i++) {
        const struct rank_status *link = *vector_at(chain, const struct rank_status *, i);
        report_paragraph(out, 2, "Rank %" PRId64 " waits for rank %" PRId64 " in %s", link->rank,
                         link->next, name_operation(&link->wait).text);
    }
}

static void write_group(const struct rank_group *group, FILE *out)
{
    report_paragraph(out, 2, "%s: %s%s", name_ranks(&group->ranks, true).text,
                     liveness_phrases[group->key.liveness], group->key.cause ? ", at fault" : "");
    if (!group->key.function)
        return;

    uint32_t count = table_count(&group->communicators);
    const uint64_t *first = table_row(&group->communicators, 0);
    struct phrase where = count == 1 ? phrase_of("communicator %" PRIx64, *first)
                                     : phrase_of("%" PRIu32 " communicators", count);
    report_paragraph(out, 6, "%s in %.100s number %" PRIu64 " on %s%s%s",
                     text_of_ns((double)group->longest_ns).text, group->key.function,
                     group->key.number, where.text, group->awaited.count ? ", waiting for " : "",
                     group->awaited.count ? name_ranks(&group->awaited, false).text : "");
}

static bool repeats_a_remedy(const struct diagnosis *diagnosis, const struct gt_finding *finding)
{
    vector_each (&diagnosis->culprits, const struct culprit, culprit)
        if (culprit->status->cause &&
            !strcmp(finding->advice, blame_texts[culprit->status->cause].remedy))
            return true;
    return false;
}

static void write_findings(const struct diagnosis *diagnosis, FILE *out)
{
    if (diagnosis->findings.count)
        fputs("\nFindings\n", out);
    vector_each (&diagnosis->findings, const struct gt_finding, finding) {
        report_paragraph(out, 2, "%s: %s", finding->id, finding->evidence);
        if (finding->advice && !repeats_a_remedy(diagnosis, finding))
            text_paragraph(out, 6, finding->advice);
    }
}

/* Writes one line for each name, with the message of the first rank that has it. */
static void write_remarks(const char *title, const struct vector *remarks, FILE *out)
{
    struct counter_row {
        const char *name;
        const struct remark *first;
        size_t count;
    };

    struct table names = {0};
    vector_each (remarks, const struct remark, remark) {
        struct counter_row *row =
            table_row(&names, table_intern(&names, (const void *)&remark->name, sizeof remark->name,
                                           sizeof *row));
        if (row && row->count++ == 0)
            row->first = remark;
    }

    if (remarks->count)
        fprintf(out, "\n%s\n", title);
    table_each (&names, const struct counter_row, row) {
        struct phrase others = phrase_if(row->count > 1, " and %zu more", row->count - 1);
        if (!is_past(out, 2, row_number, MAX_REMARKS, table_count(&names)))
            report_paragraph(out, 2, "%.200s, on rank %" PRId64 "%s: %.500s %.500s", row->name,
                             row->first->rank, others.text, text_or_empty(row->first->message),
                             text_or_empty(row->first->remedy));
    }
    table_free(&names);
}

gt_status doctor_write_text(const struct diagnosis *diagnosis, FILE *out)
{
    struct remarks remarks;
    remarks_gather(&remarks, diagnosis->snapshot);
    write_verdict(diagnosis, out);

    const struct vector *culprits = &diagnosis->culprits;
    for (size_t i = 0; i < culprits->count && !is_past(out, 0, i, MAX_CULPRITS, culprits->count);
         i++)
        write_culprit(diagnosis->snapshot, &remarks, vector_at(culprits, struct culprit, i), out);
    write_findings(diagnosis, out);
    write_chain(&diagnosis->chain, out);

    const struct vector *groups = &diagnosis->groups;
    bool says_more = groups->count > 1 ||
                     (groups->count && (*vector_at(groups, struct rank_group *, 0))->key.function);
    if (says_more)
        fputs("\nRanks by state\n", out);
    for (size_t i = 0;
         says_more && i < groups->count && !is_past(out, 2, i, MAX_GROUPS, groups->count); i++)
        write_group(*vector_at(groups, struct rank_group *, i), out);

    if (!culprits->count)
        write_killed(diagnosis, &remarks, out);

    write_remarks("Failing diagnostics", &remarks.kinds[REMARK_DIAGNOSTIC], out);
    write_remarks("Alerts that have not ended", &remarks.kinds[REMARK_ALERT], out);
    remarks_free(&remarks);
    return report_finish(out);
}
