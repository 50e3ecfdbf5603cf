/* Keeps notes within their limits, and reads episodes and failing diagnostics from them. */
#include "event/note/kept.h"

#include "event/sink.h"

size_t note_window_trim(struct rolling_window *window, size_t max)
{
    size_t dropped = 0;
    for (; window->count > max; dropped++)
        arena_free(&((struct note *)rolling_window_pop(window))->arena);
    if (!max)
        rolling_window_free(window);
    return dropped;
}

bool note_window_add(struct rolling_window *window, size_t limit, const struct note *note)
{
    struct note copy;
    if (!note_copy(&copy, note))
        return false;

    note_window_trim(window, limit - 1);
    bool is_added = rolling_window_add(window, limit, &copy, sizeof copy);
    if (!is_added)
        arena_free(&copy.arena);
    return is_added;
}

bool notes_add(struct notes *notes, const struct note *note)
{
    return note_window_add(&notes->kinds[note->kind], note_types[note->kind].max_kept, note);
}

bool notes_copy(struct notes *into, const struct notes *from)
{
    bool is_whole = true;
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
        rolling_window_each (&from->kinds[kind], const struct note, note)
            is_whole &= notes_add(into, note);
    return is_whole;
}

void notes_pass(const struct notes *notes, uint32_t process, struct sink *sink)
{
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++) {
        rolling_window_each (&notes->kinds[kind], const struct note, kept) {
            struct note note = *kept;
            note.process = process;
            sink_note(sink, &note);
        }
    }
}

void notes_free(struct notes *notes)
{
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
        note_window_trim(&notes->kinds[kind], 0);
}

static void update_episode(struct vector *episodes, int64_t number, int64_t cost_ns, bool ends)
{
    vector_each (episodes, struct episode, episode) {
        if (number > 0 && episode->number == number && !episode->ended) {
            episode->cost_ns = MAX(episode->cost_ns, cost_ns);
            episode->ended = ends;
        }
    }
}

struct vector notes_episodes(const struct notes *notes)
{
    struct vector episodes = {0};
    rolling_window_each (&notes->kinds[NOTE_ALERT], const struct note, note) {
        const struct alert_note *change = note->alert;
        const struct gt_alert *alert = &change->alert;
        struct episode begun = {alert, change->episode, note->time_ns, MAX(change->cost_ns, 0),
                                false};
        if (change->state != EPISODE_DEGRADED)
            update_episode(&episodes, change->episode, change->cost_ns, true);
        else if (alert->name && alert->kind && alert->factor > 0)
            vector_append(&episodes, &begun);
    }

    /* An episode that goes on has its latest cost in the note on regions. */
    const struct note *latest = notes_latest(notes, NOTE_REGIONS);
    for (size_t i = 0; latest && i < latest->regions->statistics_count; i++) {
        const struct region_statistics *region = &latest->regions->statistics[i];
        update_episode(&episodes, region->episode, region->cost_ns, false);
    }
    return episodes;
}

static bool has_newer_result(const struct rolling_window *results, size_t age, const char *name)
{
    for (size_t newer = 0; newer < age; newer++)
        if (!strcmp(((struct note *)rolling_window_newest(results, newer))->diagnostic->name, name))
            return true;
    return false;
}

size_t notes_failures(const struct notes *notes, const struct note *failures[KEPT_DIAGNOSTICS])
{
    const struct rolling_window *results = &notes->kinds[NOTE_DIAGNOSTIC];
    int64_t round_ns = -1;
    size_t count = 0;
    const struct note *note;
    for (size_t age = 0; (note = rolling_window_newest(results, age)); age++) {
        const struct diagnostic_note *result = note->diagnostic;
        round_ns = round_ns < 0 ? result->time_ns : round_ns;
        if (!result->passed && (result->time_ns == round_ns || result->time_ns < 0) &&
            !has_newer_result(results, age, result->name))
            failures[count++] = note;
    }
    return count;
}
