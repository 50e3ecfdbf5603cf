/* The notes that wait for the polling thread. */
#include "event/note.h"

#include <pthread.h>

#include "base/clock.h"
#include "event/sink.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer waiting;
static uint64_t dropped;

void notes_post(enum note_kind kind, const char *json, size_t size)
{
    pthread_mutex_lock(&lock);
    if (waiting.size + size > NOTE_MAX_BYTES ||
        !buffer_reserve(&waiting, size + (size_t)3 * VARINT_MAX_BYTES)) {
        waiting.failed = false;
        dropped++;
    } else {
        buffer_put_uint(&waiting, kind);
        buffer_put_int(&waiting, clock_now_ns());
        buffer_put_blob(&waiting, json, size);
    }
    pthread_mutex_unlock(&lock);
}

void notes_deliver(struct sink *sink, uint32_t process)
{
    pthread_mutex_lock(&lock);
    struct buffer taken = waiting;
    uint64_t lost = dropped;
    waiting = (struct buffer){0};
    dropped = 0;
    pthread_mutex_unlock(&lock);

    for (struct reader in = {taken.bytes, taken.size, false}; in.left > 0;) {
        struct note note = {.process = process, .kind = (enum note_kind)reader_uint(&in)};
        note.time_ns = reader_int(&in);
        note.json = reader_blob(&in);
        sink_note(sink, &note);
    }
    sink_add_count(sink, COUNTER_OVER_LIMIT, lost);
    buffer_free(&taken);
}

void notes_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    waiting = (struct buffer){0};
    dropped = 0;
}
