/* Runs the thread that writes queued chunks to a trace file, and trims the file near its limit. */
#include "gtap/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/vector.h"
#include "gtap/output.h"
#include "gtap/trim.h"

static const int64_t STALL_NS = 5 * NS_PER_S;

struct gtap_file {
    char path[PATH_MAX];
    char whole_path[PATH_MAX];
    uint64_t limit_bytes;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_cond_t progressed;
    uint64_t stalled_at; /* finished_chunks + 1, when a wait last gave up */
    struct vector queue; /* struct buffer */
    struct gtap_file_state state;
    uint64_t appended_chunks;
    uint64_t finished_chunks;
    bool closing;

    /* Only the writing thread uses these. */
    struct gtap_output output;
    struct gtap_trim *trim; /* or NULL */
    uint64_t totals_bytes;  /* of the part that the latest trim summed up */
    bool cannot_trim;
};

/* Returns the size of the file with so many sixteenths of the timeline's room filled. That room is
 * what the totals leave of the limit, and at least an eighth of it. */
static uint64_t size_at(const struct gtap_file *file, unsigned sixteenths)
{
    uint64_t left_bytes = file->limit_bytes - MIN(file->totals_bytes, file->limit_bytes);
    return file->totals_bytes + MAX(left_bytes, file->limit_bytes / 8) / 16 * sixteenths;
}

static void check_trimming(struct gtap_file *file, gt_status status)
{
    file->cannot_trim = status != GT_OK;
    if (file->cannot_trim)
        log_warning(
            "%s cannot be trimmed (%s): at its size limit it will take statistics but no timeline",
            file->path, gt_last_error());
}

/* All but the newest 3/8 of the timeline's room is to be replaced by totals. */
static void start_trim(struct gtap_file *file)
{
    uint64_t written_bytes = file->output.written_bytes;
    uint64_t kept_bytes = size_at(file, 6) - file->totals_bytes;
    if (!file->trim && !file->cannot_trim && written_bytes > size_at(file, 7))
        check_trimming(file, gtap_trim_start(&file->output, written_bytes - kept_bytes,
                                             file->limit_bytes / 4 * 3, &file->trim));
}

static void finish_trim(struct gtap_file *file)
{
    check_trimming(file, gtap_trim_finish(file->trim, &file->output, &file->totals_bytes));
    file->trim = NULL;
    if (size_at(file, 16) > file->limit_bytes)
        LOG_WARNING_ONCE("the totals and notes in %s alone take %s, so it outgrows its size limit",
                         file->path, text_of_bytes((double)file->totals_bytes).text);
}

/* A trim usually runs beside the writing, but is waited for if a chunk might not fit without it. A
 * second one follows if the first made the totals larger. */
static void write_within_limit(struct gtap_file *file, const struct buffer *chunk)
{
    struct gtap_output *output = &file->output;
    uint64_t max_bytes = GTAP_CHUNK_HEADER_BYTES + ZSTD_compressBound(chunk->size);
    for (int trims = 0;
         trims < 2 && !output->error && output->written_bytes + max_bytes > size_at(file, 16);
         trims++) {
        start_trim(file);
        if (file->trim)
            finish_trim(file);
    }

    gtap_output_write_chunk(output, chunk);
    if (!output->error && file->trim && gtap_trim_is_ready(file->trim))
        finish_trim(file);
    else if (!output->error && output->written_bytes >= size_at(file, 12))
        start_trim(file);
}

/* Writes every queued chunk. The caller holds the lock, which is released around each write. */
static void write_queue(struct gtap_file *file)
{
    struct vector queue = file->queue;
    file->queue = (struct vector){0};

    vector_each (&queue, struct buffer, chunk) {
        pthread_mutex_unlock(&file->lock);
        size_t size = chunk->size;
        write_within_limit(file, chunk);
        buffer_free(chunk);
        if (file->output.error && !file->state.failed)
            log_warning("%s: %s; the trace ends here, and live statistics go on", file->path,
                        strerror(file->output.error));

        pthread_mutex_lock(&file->lock);
        file->finished_chunks++;
        file->state.waiting_bytes -= size;
        file->state.written_bytes = file->output.written_bytes;
        file->state.trimming = file->trim;
        file->state.full =
            file->output.written_bytes >= size_at(file, 15) && (file->trim || file->cannot_trim);
        file->state.failed = file->output.error != 0;
        pthread_cond_broadcast(&file->progressed);
    }

    vector_free(&queue);
}

static void *write_chunks(void *argument)
{
    struct gtap_file *file = argument;
    pthread_mutex_lock(&file->lock);
    while (file->queue.count || !file->closing) {
        if (file->queue.count)
            write_queue(file);
        else
            pthread_cond_wait(&file->changed, &file->lock);
    }
    pthread_mutex_unlock(&file->lock);

    if (file->trim)
        gtap_trim_cancel(file->trim);
    return NULL;
}

static void free_file(struct gtap_file *file)
{
    gtap_output_close(&file->output);
    pthread_cond_destroy(&file->changed);
    pthread_cond_destroy(&file->progressed);
    pthread_mutex_destroy(&file->lock);
    vector_free(&file->queue);
    free(file);
}

gt_status gtap_file_open(const struct gtap_target *target, uint64_t limit_bytes, uint64_t *reruns,
                         struct gtap_file **out)
{
    struct gtap_file *file = calloc(1, sizeof *file);
    if (!file)
        return FAIL_NO_MEMORY();

    int descriptor;
    gt_status status = gtap_path_open(target, file->path, &descriptor, reruns);
    if (status != GT_OK) {
        free(file);
        return status;
    }

    if (!realpath(file->path, file->whole_path))
        memcpy(file->whole_path, file->path, PATH_MAX);
    file->limit_bytes = limit_bytes;
    gtap_output_init(&file->output, descriptor, file->whole_path);
    pthread_mutex_init(&file->lock, NULL);
    pthread_cond_init(&file->changed, NULL);
    pthread_cond_init(&file->progressed, NULL);

    status = thread_start(&file->thread, "gputap-write", write_chunks, file);
    if (status == GT_OK)
        *out = file;
    else
        free_file(file);
    return status;
}

void gtap_file_path(const struct gtap_file *file, char *path)
{
    memcpy(path, file->whole_path, PATH_MAX);
}

void gtap_file_append(void *gtap_file, struct buffer *chunk)
{
    struct gtap_file *file = gtap_file;
    pthread_mutex_lock(&file->lock);
    struct buffer *queued = vector_append(&file->queue, chunk);
    if (queued) {
        *chunk = (struct buffer){0};
        file->appended_chunks++;
        file->state.waiting_bytes += queued->size;
        pthread_cond_broadcast(&file->changed);
    }
    pthread_mutex_unlock(&file->lock);

    if (!queued)
        LOG_WARNING_ONCE("out of memory: the trace lacks some events");
    buffer_free(chunk);
}

struct gtap_file_state gtap_file_state(struct gtap_file *file)
{
    pthread_mutex_lock(&file->lock);
    struct gtap_file_state state = file->state;
    pthread_mutex_unlock(&file->lock);
    return state;
}

/* Waits for the queue to be written. Returns false if the file stalls, or is still stalled. */
static bool catch_up(struct gtap_file *file)
{
    pthread_mutex_lock(&file->lock);
    uint64_t goal = file->appended_chunks;

    while (file->finished_chunks < goal && file->stalled_at != file->finished_chunks + 1) {
        uint64_t before = file->finished_chunks;
        struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + STALL_NS);
        if (pthread_cond_timedwait(&file->progressed, &file->lock, &until) &&
            file->finished_chunks == before)
            file->stalled_at = before + 1;
    }

    bool caught_up = file->finished_chunks >= goal;
    pthread_mutex_unlock(&file->lock);
    return caught_up;
}

gt_status gtap_file_wait(struct gtap_file *file)
{
    if (!catch_up(file) || gtap_file_state(file).failed)
        return FAIL(GT_ERROR_SYSTEM, "%s could not be written in full", file->path);
    return GT_OK;
}

void gtap_file_close(struct gtap_file *file)
{
    bool caught_up = catch_up(file);

    pthread_mutex_lock(&file->lock);
    file->closing = true;
    pthread_cond_broadcast(&file->changed);
    pthread_mutex_unlock(&file->lock);

    /* A thread that is stuck in a write keeps its memory, and is left to finish if it ever can. */
    if (!caught_up) {
        log_warning("%s takes no more data, so the trace lacks its end", file->path);
        pthread_detach(file->thread);
        return;
    }

    pthread_join(file->thread, NULL);
    gtap_path_remember(file->output.descriptor);
    free_file(file);
}
