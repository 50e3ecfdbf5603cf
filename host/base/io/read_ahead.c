/* Passes blocks of a gzip file through a ring, from the thread that inflates to the parser. */
#include "base/io/input.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

enum { BLOCKS = 8 };

struct block {
    size_t size;
    uint64_t packed_bytes;
    uint8_t bytes[READ_AHEAD_BLOCK_BYTES];
};

struct read_ahead {
    struct byte_stream *file;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed; /* the ring is never both full and empty, so only one side waits */
    uint64_t filled;
    uint64_t taken;
    bool stopping;
    struct block blocks[BLOCKS];
};

static void advance(struct read_ahead *ahead, uint64_t *count)
{
    pthread_mutex_lock(&ahead->lock);
    ++*count;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->changed);
}

static bool wait_for_room(struct read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->stopping && ahead->filled - ahead->taken == BLOCKS)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool goes_on = !ahead->stopping;
    pthread_mutex_unlock(&ahead->lock);
    return goes_on;
}

static void *inflate_blocks(void *argument)
{
    struct read_ahead *ahead = argument;
    for (size_t got = 1; got > 0 && wait_for_room(ahead);) {
        struct block *block = &ahead->blocks[ahead->filled % BLOCKS];
        got = block->size = byte_stream_read(ahead->file, block->bytes, sizeof block->bytes);
        block->packed_bytes = ahead->file->packed_bytes;
        advance(ahead, &ahead->filled);
    }
    return NULL;
}

static void release(struct read_ahead *ahead)
{
    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

struct read_ahead *read_ahead_start(struct byte_stream *file)
{
    struct read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead)
        return NULL;

    ahead->file = file;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    if (thread_start(&ahead->thread, "gputap-inflate", inflate_blocks, ahead) == GT_OK)
        return ahead;

    release(ahead);
    return NULL;
}

size_t read_ahead_take(struct read_ahead *ahead, uint8_t *out, uint64_t *packed_bytes)
{
    pthread_mutex_lock(&ahead->lock);
    while (ahead->filled == ahead->taken)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);

    const struct block *block = &ahead->blocks[ahead->taken % BLOCKS];
    size_t size = block->size;
    *packed_bytes = block->packed_bytes;
    memcpy(out, block->bytes, size);
    advance(ahead, &ahead->taken);
    return size;
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;

    pthread_mutex_lock(&ahead->lock);
    ahead->stopping = true;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->changed);

    pthread_join(ahead->thread, NULL);
    release(ahead);
}
