/* Picking from the monitor's notes what is still wrong. A file's notes may hold anything. */
#include <math.h>
#include <stdio.h>

#include "analysis/statistics/alert_notes.h"
#include "event/words.h"
#include "report/doctor/doctor.h"
#include "report/latest_notes.h"

enum { LAST_ERRORS = 3 };

static const char *text_of(struct remarks *remarks, const cJSON *note, const char *key)
{
    return text_intern(&remarks->texts, member_text_or_null(note, key));
}

static void add(struct remarks *remarks, enum remark_kind kind, struct remark remark)
{
    struct remark *added = vector_push(&remarks->kinds[kind], struct remark);
    if (added)
        *added = remark;
}

static void gather_errors(struct remarks *remarks, const struct rank_row *rank)
{
    const struct vector *notes = &rank->notes.kinds[NOTE_LOG];
    for (size_t i = notes->count, taken = 0; i-- > 0 && taken < LAST_ERRORS;) {
        const struct kept_note *kept = vector_at(notes, struct kept_note, i);
        cJSON *note = cJSON_Parse(kept->json);
        bool is_error = level_word_is_error(member_text(note, "level"));

        const char *message = is_error ? text_of(remarks, note, "message") : NULL;
        if (message)
            add(remarks, REMARK_ERROR,
                (struct remark){.rank = rank->process.rank,
                                .time_ns = kept->time_ns,
                                .name = text_of(remarks, note, "source"),
                                .severity = text_of(remarks, note, "level"),
                                .message = message});
        taken += message != NULL;
        cJSON_Delete(note);
    }
}

/* The newest first. */
static void gather_alerts(struct remarks *remarks, const struct rank_row *rank)
{
    struct vector episodes = {0};
    alert_notes_read_standing(&rank->notes, &remarks->texts, &episodes);
    for (size_t above = episodes.count; above > 0; above--) {
        const struct episode *episode = vector_at(&episodes, struct episode, above - 1);
        char message[128];
        snprintf(message, sizeof message, "Its %s is %.3g times worse than its baseline.",
                 episode->of_throughput ? "throughput" : "duration", episode->factor);
        add(remarks, REMARK_ALERT,
            (struct remark){.rank = rank->process.rank,
                            .time_ns = episode->time_ns,
                            .name = episode->name,
                            .message = text_intern(&remarks->texts, message),
                            .remedy = episode->advice});
    }
    vector_free(&episodes);
}

static void gather_failures(struct remarks *remarks, const struct rank_row *rank)
{
    cJSON *notes = standing_failures(&rank->notes);
    for (const cJSON *note = notes ? notes->child : NULL; note; note = note->next) {
        struct remark remark = {
            .rank = rank->process.rank,
            .time_ns =
                (int64_t)fmin(fmax(member_number(note, "time_ns"), 0), (double)EVENT_TIME_LIMIT_NS),
            .name = text_of(remarks, note, "name"),
            .severity = text_of(remarks, note, "severity"),
            .message = text_of(remarks, note, "message"),
            .remedy = text_of(remarks, note, "remedy"),
        };
        if (remark.name)
            add(remarks, REMARK_DIAGNOSTIC, remark);
    }
    cJSON_Delete(notes);
}

void remarks_gather(struct remarks *remarks, const gt_snapshot *snapshot)
{
    *remarks = (struct remarks){0};
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        gather_errors(remarks, rank);
        gather_failures(remarks, rank);
        gather_alerts(remarks, rank);
    }
}

void remarks_free(struct remarks *remarks)
{
    for (int kind = 0; kind < REMARK_KINDS; kind++)
        vector_free(&remarks->kinds[kind]);
    table_free(&remarks->texts);
}

int64_t doctor_process_rank(const gt_snapshot *snapshot, const struct rank_status *status)
{
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        if (status->file && rank->process.file == status->file)
            return rank->process.rank;
    return -1;
}
