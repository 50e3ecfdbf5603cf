/* Keeping notes, within limits. */
#include "analysis/statistics/notes.h"

#include <stdlib.h>
#include <string.h>

#include "event/sink.h"

static const size_t limits[NOTE_KINDS] = {
    [NOTE_LOG] = 1000, [NOTE_ALERT] = 100,      [NOTE_OPERATIONS] = 1,
    [NOTE_STATE] = 20, [NOTE_DIAGNOSTIC] = 100, [NOTE_DUMP] = 4};

bool notes_add(struct notes *notes, const struct note *note)
{
    struct vector *kept = &notes->kinds[note->kind];
    char *json = strndup(note->json.left ? (const char *)note->json.next : "", note->json.left);
    if (json && kept->count == limits[note->kind]) {
        struct kept_note *oldest = kept->items;
        free(oldest->json);
        memmove(oldest, oldest + 1, --kept->count * sizeof *oldest);
    }

    struct kept_note *added = json ? vector_push(kept, struct kept_note) : NULL;
    if (added)
        *added = (struct kept_note){note->time_ns, json};
    else
        free(json);
    return added != NULL;
}

static struct note note_of(const struct kept_note *kept, enum note_kind kind, uint32_t process)
{
    return (struct note){
        process, kind, kept->time_ns, {(const uint8_t *)kept->json, strlen(kept->json), false}};
}

void notes_pass(const struct notes *notes, uint32_t process, struct sink *sink)
{
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++) {
        vector_each (&notes->kinds[kind], const struct kept_note, kept) {
            struct note note = note_of(kept, kind, process);
            sink_note(sink, &note);
        }
    }
}

bool notes_copy(struct notes *into, const struct notes *from)
{
    bool copied = true;
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++) {
        vector_each (&from->kinds[kind], const struct kept_note, kept) {
            struct note note = note_of(kept, kind, 0);
            copied &= notes_add(into, &note);
        }
    }
    return copied;
}

void notes_free(struct notes *notes)
{
    for (int kind = 0; kind < NOTE_KINDS; kind++) {
        vector_each (&notes->kinds[kind], struct kept_note, kept)
            free(kept->json);
        vector_free(&notes->kinds[kind]);
    }
}

const struct kept_note *notes_latest(const struct notes *notes, enum note_kind kind)
{
    return vector_get(&notes->kinds[kind], struct kept_note, notes->kinds[kind].count - 1);
}
