/* Picks from the monitor's notes what is still wrong, for `gputap doctor`. */
#include "event/words.h"
#include "report/doctor/doctor.h"

enum { LAST_ERRORS = 3 };

/* The texts are interned, so that the reports can group remarks by their names' addresses. */
static void add(struct remarks *remarks, enum remark_kind kind, struct remark remark)
{
    remark.name = text_intern(&remarks->texts, remark.name);
    remark.message = text_intern(&remarks->texts, remark.message);
    if (remark.name || kind == REMARK_ERROR)
        vector_append(&remarks->kinds[kind], &remark);
}

static void gather_errors(struct remarks *remarks, const struct rank_row *rank)
{
    const struct rolling_window *log = &rank->notes.kinds[NOTE_LOG];
    const struct note *note;
    for (size_t age = 0, taken = 0; taken < LAST_ERRORS && (note = rolling_window_newest(log, age));
         age++) {
        if (note->log->level < GT_LEVEL_ERROR)
            continue;

        add(remarks, REMARK_ERROR,
            (struct remark){rank->process.rank, note->time_ns, note->log->source,
                            level_words[note->log->level], note->log->message, NULL});
        taken++;
    }
}

static void gather_alerts(struct remarks *remarks, const struct rank_row *rank)
{
    struct vector episodes = notes_episodes(&rank->notes);
    for (size_t i = episodes.count; i-- > 0;) {
        const struct episode *episode = vector_at(&episodes, struct episode, i);
        struct phrase message = phrase_of("%s.", alert_describe(episode->alert).text);
        if (!episode->ended)
            add(remarks, REMARK_ALERT,
                (struct remark){rank->process.rank, episode->time_ns, episode->alert->name, NULL,
                                message.text, episode->alert->advice});
    }
    vector_free(&episodes);
}

static void gather_failures(struct remarks *remarks, const struct rank_row *rank)
{
    const struct note *found[KEPT_DIAGNOSTICS];
    for (size_t i = 0, count = notes_failures(&rank->notes, found); i < count; i++) {
        const struct diagnostic_note *result = found[i]->diagnostic;
        int64_t time_ns = result->time_ns < 0 ? found[i]->time_ns : result->time_ns;
        add(remarks, REMARK_DIAGNOSTIC,
            (struct remark){rank->process.rank, time_ns, result->name,
                            level_words[result->severity], result->message, result->remedy});
    }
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

const struct process *doctor_process(const gt_snapshot *snapshot, const struct rank_status *status)
{
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        if (status->file && rank->process.file == status->file)
            return &rank->process;
    return NULL;
}

int64_t doctor_process_rank(const gt_snapshot *snapshot, const struct rank_status *status)
{
    const struct process *process = doctor_process(snapshot, status);
    return process ? process->rank : -1;
}
