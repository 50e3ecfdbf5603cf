/* A note is one result of the monitor: a log entry, an alert, a dump and so on. Notes are few, are
 * never sampled, and reach the sinks as structs. Only in a trace file is a note JSON. */
#ifndef EVENT_NOTE_NOTE_H
#define EVENT_NOTE_NOTE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "event/note/contents.h"

/* These numbers are stored in traces. */
enum note_kind {
    NOTE_LOG,
    NOTE_ALERT,
    NOTE_REGIONS,
    NOTE_STATE,
    NOTE_DIAGNOSTIC,
    NOTE_DUMP,
    NOTE_KINDS
};

/* The limit on one note in a file, and on all the notes that wait for the polling thread. */
enum { NOTE_MAX_BYTES = 16 << 20 };
enum { KEPT_DIAGNOSTICS = 100 };

struct note {
    uint32_t process;
    enum note_kind kind;
    int64_t time_ns;
    union {
        const void *content;
        const struct gt_log_entry *log;
        const struct alert_note *alert;
        const struct regions_note *regions;
        const struct state_note *state;
        const struct diagnostic_note *diagnostic;
        const struct dump_note *dump;
    };
    uint64_t absent;    /* the set of fields that the note lacked in its file; see fields_bit */
    struct arena arena; /* holds the content of a copy; a note that only borrows leaves it empty */
};

struct note_type {
    const char *list_key; /* in the JSON report */
    const struct note_field *fields;
    size_t size;     /* of the content */
    size_t max_kept; /* for each process; see event/note/kept.h */
};

extern const struct note_type note_types[NOTE_KINDS];

struct sink;

/* Makes a copy that owns its content until arena_free. Returns false if memory ran out. */
bool note_copy(struct note *copy, const struct note *note);

/* These give the content as one line of JSON. The caller frees the text, which may be NULL. */
void note_write_json(const struct note *note, FILE *out);
char *note_to_json(const struct note *note);

/* Whether note_decode would take a note as large as this. */
bool note_json_fits(const char *json);

/* Decodes a trace's note and passes it to the sinks, with the process, kind and time of `head`.
 * Malformed JSON is skipped. A note that is too large to parse is counted as over the limit, and
 * the result is then the memory that parsing it would take. It is 0 for any other note. */
uint64_t note_decode(struct note head, struct reader json, struct sink *sink);

/* These two carry a note between the workers of a parallel analysis, in a binary form that only
 * this build can read. The note's process is left to the caller. */
void note_pack(const struct note *note, struct buffer *out);
void note_unpack(struct reader *in, uint32_t process, struct sink *sink);

/* From any thread: queues a copy for the running pipeline, stamped with the time. The note is
 * dropped, and counted, if too much is waiting. */
void notes_post(const struct note *note);

/* The same, for a note that comes too fast for all of its like to be kept. Of those with the same
 * `flood`, which is not 0, only the latest few wait in the queue, and the rest are counted. Returns
 * whether it replaced one. */
enum { NOTES_OF_A_FLOOD = 8 };
bool notes_post_in_flood(const struct note *note, unsigned flood);

/* On the polling thread: passes the queued notes to the sinks. A NULL `sink` discards them. */
void notes_deliver(struct sink *sink, uint32_t process);

/* In a forked child: abandons the parent's queue. */
void notes_forget(void);

#endif
