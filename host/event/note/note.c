/* Copies notes, turns them into bytes and back, and queues them for the polling thread. */
#include "event/note/note.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "event/note/fields.h"
#include "event/sink.h"

/* The most memory that cJSON takes for one value, and the most that it may take for one note. */
enum { VALUE_BYTES = 128, MAX_PARSED_BYTES = 128 << 20 };

bool note_copy(struct note *copy, const struct note *note)
{
    const struct note_type *type = &note_types[note->kind];
    *copy = *note;
    copy->arena = (struct arena){0};
    void *content = arena_copy(&copy->arena, note->content, type->size);
    if (content)
        fields_own(type->fields, content, &copy->arena, SIZE_MAX);
    copy->content = content;

    bool is_whole = !copy->arena.failed;
    if (!is_whole)
        arena_free(&copy->arena);
    return is_whole;
}

void note_write_json(const struct note *note, FILE *out)
{
    /* The writer breaks lines only in the outer two levels, so this depth gives one line. */
    struct json_writer json = {.out = out, .depth = 3};
    json_open(&json, NULL, '{');
    fields_write(&json, note_types[note->kind].fields, note->content, note->absent);
    json_close(&json, '}');
}

char *note_to_json(const struct note *note)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;

    note_write_json(note, out);
    bool is_whole = !ferror(out);
    if (fclose(out) == 0 && is_whole)
        return text;
    free(text);
    return NULL;
}

/* Passes on a note that was read, unless memory ran out on the way, and frees it. */
static void pass_and_free(struct note *note, struct sink *sink)
{
    if (note->arena.failed)
        sink_add_count(sink, COUNTER_OVER_LIMIT, 1);
    else if (note->content)
        sink_note(sink, note);
    arena_free(&note->arena);
}

/* At most one value follows each of these marks. */
static uint64_t bytes_once_parsed(struct reader json)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < json.left; i++)
        if (json.next[i] == ',' || json.next[i] == '[' || json.next[i] == '{')
            bytes += VALUE_BYTES;
    return bytes;
}

bool note_json_fits(const char *json)
{
    struct reader text = {(const uint8_t *)json, strlen(json), false};
    return text.left <= NOTE_MAX_BYTES && bytes_once_parsed(text) <= MAX_PARSED_BYTES;
}

uint64_t note_decode(struct note head, struct reader json, struct sink *sink)
{
    uint64_t parsed_bytes = bytes_once_parsed(json);
    const struct note_type *type = &note_types[head.kind];
    head.arena.failed = parsed_bytes > MAX_PARSED_BYTES;
    cJSON *parsed =
        head.arena.failed ? NULL : cJSON_ParseWithLength((const char *)json.next, json.left);
    void *content = cJSON_IsObject(parsed) ? arena_allocate(&head.arena, type->size) : NULL;
    head.absent = content ? fields_read(parsed, type->fields, content, &head.arena) : 0;
    cJSON_Delete(parsed);

    head.content = content;
    for (size_t i = 0; type->fields[i].type; i++)
        if (type->fields[i].is_required && head.absent >> i & 1)
            head.content = NULL;
    pass_and_free(&head, sink);
    return parsed_bytes > MAX_PARSED_BYTES ? parsed_bytes : 0;
}

static void *pack_bytes(void *out, const void *pointer, size_t size)
{
    buffer_put_blob(out, pointer, size ? size : strlen(pointer));
    return (void *)pointer;
}

void note_pack(const struct note *note, struct buffer *out)
{
    const struct note_type *type = &note_types[note->kind];
    buffer_put_uint(out, note->kind);
    buffer_put_int(out, note->time_ns);
    buffer_put_uint(out, note->absent);
    fields_move(type->fields, pack_bytes(out, note->content, type->size), pack_bytes, out);
}

struct unpacker {
    struct reader *in;
    struct arena *arena;
};

static void *unpack_bytes(void *context, const void *senders_pointer, size_t size)
{
    (void)senders_pointer;
    const struct unpacker *unpacker = context;
    struct reader blob = reader_blob(unpacker->in);
    unpacker->in->failed |= size && blob.left != size;
    unpacker->arena->failed |= unpacker->in->failed;

    void *copy = unpacker->in->failed ? NULL : arena_allocate(unpacker->arena, blob.left + 1);
    return copy && blob.left ? memcpy(copy, blob.next, blob.left) : copy;
}

void note_unpack(struct reader *in, uint32_t process, struct sink *sink)
{
    struct note note = {.process = process, .kind = reader_uint_to(in, NOTE_KINDS - 1)};
    note.time_ns = reader_int(in);
    note.absent = reader_uint(in);

    struct unpacker unpacker = {in, &note.arena};
    void *content = unpack_bytes(&unpacker, NULL, note_types[note.kind].size);
    if (content)
        fields_move(note_types[note.kind].fields, content, unpack_bytes, &unpacker);
    note.content = content;
    pass_and_free(&note, sink);
}

/* Notes from any thread wait in this queue for the polling thread. */
struct note_queue {
    struct vector notes; /* struct queued_note */
    size_t bytes;
    uint64_t dropped;
    uint64_t replaced;
};

struct queued_note {
    struct note note;
    unsigned flood; /* 0 unless later notes of the same flood may replace it */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct note_queue waiting;

/* Delivered notes are freed by the next thread that posts one, for the reason in base/heap.h. A
 * queue is delivered only after a post, so at most two can pile up. */
static struct vector delivered[2];

static void free_notes(struct vector *notes)
{
    vector_each (notes, struct queued_note, queued)
        arena_free(&queued->note.arena);
    vector_free(notes);
}

/* If the queue has its most of that flood, this removes the oldest. Returns whether it did. */
static bool make_way(unsigned flood)
{
    struct queued_note *first = waiting.notes.items;
    size_t index = waiting.notes.count;
    unsigned found = 0;
    while (flood && index > 0 && found < NOTES_OF_A_FLOOD)
        found += first[--index].flood == flood;
    if (found < NOTES_OF_A_FLOOD)
        return false;

    waiting.bytes -= first[index].note.arena.used_bytes;
    waiting.replaced++;
    arena_free(&first[index].note.arena);
    memmove(&first[index], &first[index + 1], (--waiting.notes.count - index) * sizeof *first);
    return true;
}

bool notes_post_in_flood(const struct note *note, unsigned flood)
{
    struct queued_note queued = {.flood = flood};
    struct note *copy = &queued.note;
    bool is_copied = note_copy(copy, note);

    /* A signal's handler may wait for the polling thread, which needs the lock. */
    sigset_t before = signals_block_all();
    pthread_mutex_lock(&lock);
    copy->time_ns = clock_now_ns();
    bool replaces = is_copied && make_way(flood);
    bool is_queued = is_copied && waiting.bytes + copy->arena.used_bytes <= NOTE_MAX_BYTES &&
                     vector_append(&waiting.notes, &queued);
    waiting.bytes += is_queued ? copy->arena.used_bytes : 0;
    waiting.dropped += !is_queued;
    struct vector spent[] = {delivered[0], delivered[1]};
    memset(delivered, 0, sizeof delivered);
    pthread_mutex_unlock(&lock);
    signals_restore(&before);

    free_notes(&spent[0]);
    free_notes(&spent[1]);
    if (!is_queued)
        arena_free(&copy->arena);
    return replaces;
}

void notes_post(const struct note *note)
{
    notes_post_in_flood(note, 0);
}

void notes_deliver(struct sink *sink, uint32_t process)
{
    pthread_mutex_lock(&lock);
    struct note_queue taken = waiting;
    waiting = (struct note_queue){0};
    pthread_mutex_unlock(&lock);

    vector_each (&taken.notes, struct queued_note, queued) {
        queued->note.process = process;
        sink_note(sink, &queued->note);
    }
    sink_add_count(sink, COUNTER_OVER_LIMIT, taken.dropped + taken.replaced);
    sink_add_count(sink, COUNTER_LOG_ENTRIES_SKIPPED, taken.replaced);
    if (!taken.notes.items)
        return;

    pthread_mutex_lock(&lock);
    struct vector oldest = delivered[1];
    delivered[1] = delivered[0];
    delivered[0] = taken.notes;
    pthread_mutex_unlock(&lock);
    free_notes(&oldest);
}

void notes_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    waiting = (struct note_queue){0};
    memset(delivered, 0, sizeof delivered);
}
