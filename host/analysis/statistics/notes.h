/* Each process's latest notes of each kind. */
#ifndef ANALYSIS_STATISTICS_NOTES_H
#define ANALYSIS_STATISTICS_NOTES_H

#include "base/vector.h"
#include "event/note.h"

struct kept_note {
    int64_t time_ns;
    char *json; /* not checked */
};

struct notes {
    struct vector kinds[NOTE_KINDS]; /* struct kept_note, the oldest first */
};

/* Past its kind's limit, older ones go. Returns false if memory ran out. */
bool notes_add(struct notes *notes, const struct note *note);

/* Passes them to the sinks, by kind. */
void notes_pass(const struct notes *notes, uint32_t process, struct sink *sink);
bool notes_copy(struct notes *into, const struct notes *from);
void notes_free(struct notes *notes);

/* NULL if there is none. */
const struct kept_note *notes_latest(const struct notes *notes, enum note_kind kind);

#endif
