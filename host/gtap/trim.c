/* Makes a shorter copy of a trace on a thread of its own, and renames it over the trace. */
#include "gtap/trim.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/io/file_kind.h"
#include "base/thread.h"

struct gtap_trim {
    const char *path;
    char spare_path[PATH_MAX + 32];
    bool has_name;
    pthread_t thread;
    bool ready; /* atomic */

    struct gtap_prefix old; /* the part to sum up; its end then follows the copying */
    uint64_t max_totals_bytes;
    uint64_t totals_bytes;
    struct gtap_output copy;
    uint8_t block[1 << 18];
};

static void copy_rest(struct gtap_trim *trim)
{
    int source = open(trim->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = source < 0 ? -1 : 1;
    while (size > 0 && !trim->copy.error && !gtap_prefix_is_cancelled(&trim->old)) {
        size = pread(source, trim->block, sizeof trim->block, (off_t)trim->old.end_bytes);
        gtap_output_write(&trim->copy, trim->block, (size_t)MAX(size, 0));
        trim->old.end_bytes += (size_t)MAX(size, 0);
    }

    if (size < 0)
        trim->copy.error = errno;
    if (source >= 0)
        close(source);
}

/* The copy is on the disk before it replaces anything. What the trace gained meanwhile is copied
 * here too, so that little is left for its writer. */
static void *make_copy(void *argument)
{
    struct gtap_trim *trim = argument;
    if (gtap_sum_up(trim->path, &trim->old, trim->max_totals_bytes, &trim->copy) != GT_OK &&
        !trim->copy.error)
        trim->copy.error = EIO;
    trim->totals_bytes = trim->copy.written_bytes;
    copy_rest(trim);
    if (!gtap_prefix_is_cancelled(&trim->old))
        fdatasync(trim->copy.descriptor);
    copy_rest(trim);

    __atomic_store_n(&trim->ready, true, __ATOMIC_RELEASE);
    return NULL;
}

/* Opens the copy, with no name if possible, so that a killed job leaves no extra file behind. */
static int open_spare(struct gtap_trim *trim)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", trim->path);
    snprintf(trim->spare_path, sizeof trim->spare_path, "%s.part", trim->path);
    if (file_check_replaceable(trim->spare_path, FILE_GTAP) == GT_OK)
        unlink(trim->spare_path);
    else
        snprintf(trim->spare_path, sizeof trim->spare_path, "%s.%d.part", trim->path,
                 (int)getpid());

    int descriptor = open(dirname(folder), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    trim->has_name = descriptor < 0;
    return descriptor < 0 ? open(trim->spare_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                          : descriptor;
}

static void discard(struct gtap_trim *trim)
{
    if (trim->has_name)
        unlink(trim->spare_path);
    gtap_output_close(&trim->copy);
    free(trim);
}

static bool is_in_place(const struct gtap_output *trace)
{
    struct stat about;
    return stat(trace->path, &about) == 0 && S_ISREG(about.st_mode) &&
           gtap_output_is(trace, &about);
}

gt_status gtap_trim_start(const struct gtap_output *trace, uint64_t old_bytes,
                          uint64_t max_totals_bytes, struct gtap_trim **out)
{
    if (!is_in_place(trace))
        return FAIL(GT_ERROR_SYSTEM, "it is no plain file, or has been moved");

    struct gtap_trim *trim = calloc(1, sizeof *trim);
    if (!trim)
        return FAIL_NO_MEMORY();
    trim->path = trace->path;
    trim->old.end_bytes = old_bytes;
    trim->max_totals_bytes = max_totals_bytes;

    int descriptor = open_spare(trim);
    if (descriptor < 0) {
        gt_status status = FAIL(GT_ERROR_SYSTEM, "%s: %s", trim->spare_path, strerror(errno));
        free(trim);
        return status;
    }

    fchmod(descriptor, trace->about.st_mode & ACCESSPERMS);
    flock(descriptor, LOCK_EX | LOCK_NB);
    gtap_output_init(&trim->copy, descriptor, trace->path);
    gt_status status = thread_start(&trim->thread, "gputap-trim", make_copy, trim);
    if (status == GT_OK)
        *out = trim;
    else
        discard(trim);
    return status;
}

bool gtap_trim_is_ready(const struct gtap_trim *trim)
{
    return __atomic_load_n(&trim->ready, __ATOMIC_ACQUIRE);
}

static bool take_name(struct gtap_trim *trim)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", trim->copy.descriptor);
    trim->has_name = trim->has_name ||
                     linkat(AT_FDCWD, link, AT_FDCWD, trim->spare_path, AT_SYMLINK_FOLLOW) == 0;
    return trim->has_name && rename(trim->spare_path, trim->path) == 0;
}

gt_status gtap_trim_finish(struct gtap_trim *trim, struct gtap_output *trace,
                           uint64_t *totals_bytes)
{
    pthread_join(trim->thread, NULL);
    copy_rest(trim);

    int error = trim->copy.error;
    if (!error && (trim->old.end_bytes != trace->written_bytes || !is_in_place(trace)))
        error = ESTALE;
    if (!error && !take_name(trim))
        error = errno;
    if (error) {
        discard(trim);
        return FAIL(GT_ERROR_SYSTEM, "%s", strerror(error));
    }

    gtap_output_close(trace);
    *trace = trim->copy;
    *totals_bytes = trim->totals_bytes;
    free(trim);
    return GT_OK;
}

void gtap_trim_cancel(struct gtap_trim *trim)
{
    __atomic_store_n(&trim->old.cancelled, true, __ATOMIC_RELAXED);
    pthread_join(trim->thread, NULL);
    discard(trim);
}
