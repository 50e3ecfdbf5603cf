/* Keeps a process's latest notes of each kind, and finds the problems that they show. */
#ifndef EVENT_NOTE_KEPT_H
#define EVENT_NOTE_KEPT_H

#include "base/rolling_window.h"
#include "base/vector.h"
#include "event/note/note.h"

struct notes {
    struct rolling_window kinds[NOTE_KINDS]; /* struct note */
};

/* Drops the oldest notes of a window until `max` remain, and returns how many it dropped. */
size_t note_window_trim(struct rolling_window *window, size_t max);

/* These copy notes, and drop the oldest beyond the limit. They return false if memory ran out. */
bool note_window_add(struct rolling_window *window, size_t limit, const struct note *note);
bool notes_add(struct notes *notes, const struct note *note);
bool notes_copy(struct notes *into, const struct notes *from);

void notes_pass(const struct notes *notes, uint32_t process, struct sink *sink);
void notes_free(struct notes *notes);

/* Returns NULL if there is no note of that kind. */
static inline const struct note *notes_latest(const struct notes *notes, enum note_kind kind)
{
    return rolling_window_newest(&notes->kinds[kind], 0);
}

/* A slowdown, from its alert until it recovers or its baseline is reset. */
struct episode {
    const struct gt_alert *alert; /* points into the notes; its name and kind are not NULL */
    int64_t number;
    int64_t time_ns;
    int64_t cost_ns; /* the time lost, according to the latest note */
    bool ended;
};

/* Returns a vector of struct episode, the oldest first, which the caller frees. */
struct vector notes_episodes(const struct notes *notes);

/* Lists the diagnostics that failed in the latest round, the newest first. Returns how many. */
size_t notes_failures(const struct notes *notes, const struct note *failures[KEPT_DIAGNOSTICS]);

#endif
