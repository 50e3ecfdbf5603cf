/* The thread that writes a trace file. */
#include "format/gtap_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/vector.h"
#include "format/gtap.h"

enum { COMPRESSION_LEVEL = 1 };

struct gtap_file {
    char path[PATH_MAX];
    int descriptor;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct vector queue; /* struct buffer */
    struct gtap_file_state state;
    uint64_t appended_chunks;
    uint64_t finished_chunks;
    bool closing;

    /* The thread's own. */
    ZSTD_CCtx *compressor;
    struct buffer packed;
    uint64_t written_bytes;
    int error;
};

static void write_all(struct gtap_file *file, const uint8_t *bytes, size_t size)
{
    while (size > 0 && !file->error) {
        ssize_t done = write(file->descriptor, bytes, size);
        if (done < 0 && errno != EINTR)
            file->error = errno;
        if (done > 0) {
            bytes += done;
            size -= (size_t)done;
            file->written_bytes += (size_t)done;
        }
    }
}

static void write_header(struct gtap_file *file)
{
    uint8_t header[GTAP_HEADER_BYTES] = GTAP_MAGIC;
    gtap_put_u32(header + 8, GTAP_VERSION);
    gtap_put_u32(header + 12, gtap_checksum(header, 12));
    write_all(file, header, sizeof header);
}

static void write_chunk(struct gtap_file *file, const struct buffer *chunk)
{
    size_t most = ZSTD_compressBound(chunk->size);
    uint8_t *out = buffer_reserve(&file->packed, GTAP_CHUNK_HEADER_BYTES + most);
    size_t size = out && !chunk->failed
                      ? ZSTD_compressCCtx(file->compressor, out + GTAP_CHUNK_HEADER_BYTES, most,
                                          chunk->bytes, chunk->size, COMPRESSION_LEVEL)
                      : 0;
    if (size == 0 || ZSTD_isError(size)) {
        file->error = ENOMEM;
        return;
    }

    gtap_put_u32(out, gtap_u32((const uint8_t *)GTAP_CHUNK_MARK));
    gtap_put_u32(out + 4, (uint32_t)size);
    gtap_put_u32(out + 8, (uint32_t)chunk->size);
    gtap_put_u32(out + 12, gtap_checksum(out + GTAP_CHUNK_HEADER_BYTES, size));
    gtap_put_u32(out + 16, gtap_checksum(out, 16));
    write_all(file, out, GTAP_CHUNK_HEADER_BYTES + size);
}

/* Called, and returns, with the lock held. */
static void write_queue(struct gtap_file *file)
{
    struct vector queue = file->queue;
    file->queue = (struct vector){0};

    vector_each (&queue, struct buffer, chunk) {
        pthread_mutex_unlock(&file->lock);
        size_t size = chunk->size;
        if (!file->error)
            write_chunk(file, chunk);
        buffer_free(chunk);
        if (file->error && !file->state.failed)
            say("%s: %s; the trace ends here, and live statistics go on", file->path,
                strerror(file->error));

        pthread_mutex_lock(&file->lock);
        file->finished_chunks++;
        file->state.waiting_bytes -= size;
        file->state.written_bytes = file->written_bytes;
        file->state.failed = file->error != 0;
    }

    vector_free(&queue);
    pthread_cond_broadcast(&file->changed);
}

static void *run(void *argument)
{
    struct gtap_file *file = argument;
    write_header(file);

    pthread_mutex_lock(&file->lock);
    while (file->queue.count || !file->closing) {
        if (file->queue.count)
            write_queue(file);
        else
            pthread_cond_wait(&file->changed, &file->lock);
    }
    pthread_mutex_unlock(&file->lock);
    return NULL;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* Truncates only once the lock is held. A pipe with no reader fails rather than blocks. */
static int open_unshared(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return -1;

    struct stat about;
    bool regular = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode);
    bool taken = regular && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (taken || (regular && ftruncate(descriptor, 0) != 0) || fcntl(descriptor, F_SETFL, 0) != 0) {
        int error = errno;
        close(descriptor);
        errno = error;
        return -1;
    }
    return descriptor;
}

static gt_status open_path(struct gtap_file *file, const char *path)
{
    if (snprintf(file->path, sizeof file->path, "%s", path) >= (int)sizeof file->path)
        return FAIL(GT_ERROR_SYSTEM, "%.100s...: %s", path, strerror(ENAMETOOLONG));

    make_folders(file->path);
    file->descriptor = open_unshared(path);
    if (file->descriptor < 0 && errno == EWOULDBLOCK) {
        size_t stem = strlen(path) - (text_ends_with(path, ".gtap") ? strlen(".gtap") : 0);
        snprintf(file->path + stem, sizeof file->path - stem, ".%d.gtap", (int)getpid());
        say("another process is recording to %s, so this one uses %s", path, file->path);
        file->descriptor = open_unshared(file->path);
    }
    return file->descriptor < 0 ? FAIL(GT_ERROR_SYSTEM, "%s: %s", file->path, strerror(errno))
                                : GT_OK;
}

static void free_file(struct gtap_file *file)
{
    if (file->descriptor >= 0) {
        flock(file->descriptor, LOCK_UN); /* a forked child may still share the descriptor */
        close(file->descriptor);
    }
    pthread_cond_destroy(&file->changed);
    pthread_mutex_destroy(&file->lock);
    ZSTD_freeCCtx(file->compressor);
    buffer_free(&file->packed);
    vector_free(&file->queue);
    free(file);
}

gt_status gtap_file_open(const char *path, struct gtap_file **out)
{
    struct gtap_file *file = calloc(1, sizeof *file);
    if (!file)
        return FAIL_NO_MEMORY();

    file->descriptor = -1;
    pthread_mutex_init(&file->lock, NULL);
    pthread_cond_init(&file->changed, NULL);
    file->compressor = ZSTD_createCCtx();

    gt_status status = file->compressor ? open_path(file, path) : FAIL_NO_MEMORY();
    if (status == GT_OK)
        status = thread_start(&file->thread, "gputap-write", run, file);

    if (status == GT_OK)
        *out = file;
    else
        free_file(file);
    return status;
}

void gtap_file_append(struct gtap_file *file, struct buffer *chunk)
{
    pthread_mutex_lock(&file->lock);
    struct buffer *queued = vector_push(&file->queue, struct buffer);
    if (queued) {
        *queued = *chunk;
        *chunk = (struct buffer){0};
        file->appended_chunks++;
        file->state.waiting_bytes += queued->size;
        pthread_cond_broadcast(&file->changed);
    }
    pthread_mutex_unlock(&file->lock);

    if (!queued)
        SAY_ONCE("out of memory: the trace lacks some events");
    buffer_free(chunk);
}

struct gtap_file_state gtap_file_state(struct gtap_file *file)
{
    pthread_mutex_lock(&file->lock);
    struct gtap_file_state state = file->state;
    pthread_mutex_unlock(&file->lock);
    return state;
}

gt_status gtap_file_wait(struct gtap_file *file)
{
    pthread_mutex_lock(&file->lock);
    for (uint64_t goal = file->appended_chunks; file->finished_chunks < goal;)
        pthread_cond_wait(&file->changed, &file->lock);
    bool failed = file->state.failed;
    pthread_mutex_unlock(&file->lock);

    return failed ? FAIL(GT_ERROR_SYSTEM, "%s could not be written in full", file->path) : GT_OK;
}

void gtap_file_close(struct gtap_file *file)
{
    pthread_mutex_lock(&file->lock);
    file->closing = true;
    pthread_cond_broadcast(&file->changed);
    pthread_mutex_unlock(&file->lock);

    pthread_join(file->thread, NULL);
    free_file(file);
}
