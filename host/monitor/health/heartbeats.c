/* Finds which ranks are alive, from their traces in this process's trace folder. Each file is
 * opened anew, which makes an NFS client ask the server instead of its cache. */
#include "monitor/health/state.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/liveness.h"
#include "gtap/peek.h"

enum { ALL_WATCH_UP_TO = 64, WATCHERS = 4, MAX_RANKS = 1 << 20 };

struct seen {
    bool has_trace;
    enum tracer_state state;
    int64_t pid;
};

struct scan {
    const struct heartbeats *heartbeats;
    ZSTD_DCtx *decompressor;
    struct gtap_author own;
    int64_t own_mtime_ns;
    struct seen *ranks;
    int64_t size;
};

static int64_t mtime_of(const struct stat *about)
{
    return CLAMP(about->st_mtim.tv_sec, 0, INT64_MAX / NS_PER_S - 1) * NS_PER_S +
           about->st_mtim.tv_nsec;
}

int64_t heartbeats_mtime_ns(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) ? mtime_of(&about) : -1;
}

bool heartbeats_is_watcher(int64_t rank, int64_t size)
{
    return size <= ALL_WATCH_UP_TO || rank % ((size + WATCHERS - 1) / WATCHERS) == 0;
}

static enum trace_lock probe_lock(int descriptor)
{
    if (flock(descriptor, LOCK_SH | LOCK_NB) == 0 && flock(descriptor, LOCK_UN) == 0)
        return TRACE_LOCK_FREE;
    return errno == EWOULDBLOCK ? TRACE_LOCK_HELD : TRACE_LOCK_UNKNOWN;
}

static enum tracer_state judge(const struct scan *scan, int descriptor, struct stat *about,
                               bool same_host)
{
    bool has_end = gtap_peek_ended(descriptor, scan->decompressor, about->st_size);
    bool is_growing = scan->own_mtime_ns - mtime_of(about) < scan->heartbeats->timeout_ns;
    enum trace_lock lock = same_host && !has_end ? probe_lock(descriptor) : TRACE_LOCK_UNKNOWN;

    /* The rank may have finished, and released its lock, since its end was read. */
    if (liveness_judge(has_end, is_growing, lock) == TRACER_GONE && fstat(descriptor, about) == 0)
        has_end = gtap_peek_ended(descriptor, scan->decompressor, about->st_size);
    return liveness_judge(has_end, is_growing, lock);
}

/* A launcher may start a `gputap run` for each rank or host, and each has an id of its own. */
static bool is_same_job(const struct gtap_author *a, const struct gtap_author *b)
{
    return !strcmp(a->job, b->job) &&
           (!strcmp(a->run, b->run) || (*a->run && *b->run && a->ranks > 1 &&
                                        a->ranks == b->ranks && !strcmp(a->launcher, b->launcher)));
}

static void scan_trace(struct scan *scan, int descriptor)
{
    struct stat about;
    struct gtap_author writer;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode) ||
        mtime_of(&about) < scan->heartbeats->began_ns ||
        !gtap_peek_author(descriptor, scan->decompressor, &writer) || writer.rank < 0 ||
        writer.rank >= scan->size || !is_same_job(&writer, &scan->own))
        return;

    struct seen *seen = &scan->ranks[writer.rank];
    if (seen->state == TRACER_WRITING)
        return;

    /* A rank's child processes share its number and may be killed when it ends, so unless one is
     * still writing, the process with the lowest id decides. */
    enum tracer_state state = judge(scan, descriptor, &about, !strcmp(writer.host, scan->own.host));
    if (state == TRACER_WRITING || !seen->has_trace || writer.pid < seen->pid)
        *seen = (struct seen){true, state, writer.pid};
}

static bool scan_folder(struct scan *scan)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", scan->heartbeats->trace);
    char *name = strrchr(path, '/');
    if (!name)
        return false;

    /* The other ranks' files are assumed to have the same extension as this one. */
    const char *ending = text_ends_with(path, ".gtap") ? ".gtap" : "";
    name[1] = '\0';
    DIR *folder = opendir(path);
    if (!folder)
        return false;

    int at = dirfd(folder);
    for (const struct dirent *entry; at >= 0 && (entry = readdir(folder));) {
        bool may_be_trace =
            (entry->d_type == DT_REG || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) &&
            text_ends_with(entry->d_name, ending);
        int descriptor =
            may_be_trace ? openat(at, entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                         : -1;
        if (descriptor >= 0) {
            scan_trace(scan, descriptor);
            close(descriptor);
        }
    }
    closedir(folder);
    return true;
}

static bool read_own_trace(struct scan *scan)
{
    scan->own_mtime_ns = heartbeats_mtime_ns(scan->heartbeats->trace);
    int descriptor =
        scan->own_mtime_ns < 0 ? -1 : open(scan->heartbeats->trace, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;

    bool is_trace = gtap_peek_author(descriptor, scan->decompressor, &scan->own);
    close(descriptor);
    return is_trace;
}

static void count_ranks(const struct seen *ranks, struct gt_group_state *group)
{
    group->active = group->missing.count = group->finished.count = group->failed.count = 0;

    for (int32_t rank = 0; rank < group->size; rank++) {
        if (ranks[rank].state == TRACER_WRITING) {
            group->active++;
            continue;
        }

        struct gt_rank_list *list = !ranks[rank].has_trace                 ? &group->missing
                                    : ranks[rank].state == TRACER_FINISHED ? &group->finished
                                                                           : &group->failed;
        if (list->count < GT_STATE_RANKS)
            list->ranks[list->count] = rank;
        list->count++;
    }
}

void heartbeats_check(const struct heartbeats *heartbeats, struct gt_group_state *group)
{
    if (group->rank < 0 || group->rank >= group->size || group->size > MAX_RANKS)
        return;

    struct scan scan = {
        .heartbeats = heartbeats,
        .decompressor = ZSTD_createDCtx(),
        .ranks = calloc((size_t)group->size, sizeof *scan.ranks),
        .size = group->size,
    };
    if (scan.decompressor && scan.ranks && read_own_trace(&scan)) {
        scan.ranks[group->rank].state = TRACER_WRITING;
        if (scan_folder(&scan))
            count_ranks(scan.ranks, group);
    }

    free(scan.ranks);
    ZSTD_freeDCtx(scan.decompressor);
}
