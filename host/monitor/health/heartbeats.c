/* Judging each trace in the folder by its end, its lock and its stamp. Each is opened anew, which
 * makes an NFS client ask the server instead of its cache. */
#include "monitor/health/heartbeats.h"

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
#include "gtap/peek.h"

enum { ALL_WATCH_UP_TO = 64, WATCHERS = 4, MAX_RANKS = 1 << 20 };

enum life { MISSING, FINISHED, FAILED, ACTIVE };

struct seen {
    enum life life;
    int64_t pid;
};

struct look {
    const struct heartbeats *heartbeats;
    ZSTD_DCtx *decompressor;
    struct gtap_author own;
    int64_t own_stamp_ns;
    struct seen *ranks;
    int64_t size;
};

static int64_t stamp_of(const struct stat *about)
{
    return CLAMP(about->st_mtim.tv_sec, 0, INT64_MAX / NS_PER_S - 1) * NS_PER_S +
           about->st_mtim.tv_nsec;
}

int64_t heartbeats_stamp_ns(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) ? stamp_of(&about) : -1;
}

bool heartbeats_is_watcher(int64_t rank, int64_t size)
{
    return size <= ALL_WATCH_UP_TO || rank % ((size + WATCHERS - 1) / WATCHERS) == 0;
}

static bool is_unlocked(int descriptor)
{
    return flock(descriptor, LOCK_SH | LOCK_NB) == 0 && flock(descriptor, LOCK_UN) == 0;
}

/* Another host's lock may not show here, so a free one proves nothing. A held one proves nothing
 * either, since a forked child keeps it. */
static enum life judge(const struct look *look, int descriptor, struct stat *about, bool same_host)
{
    if (gtap_peek_ended(descriptor, look->decompressor, about->st_size))
        return FINISHED;
    if (look->own_stamp_ns - stamp_of(about) < look->heartbeats->timeout_ns &&
        !(same_host && is_unlocked(descriptor)))
        return ACTIVE;

    /* It may have finished since the first look. */
    bool ended = fstat(descriptor, about) == 0 &&
                 gtap_peek_ended(descriptor, look->decompressor, about->st_size);
    return ended ? FINISHED : FAILED;
}

static void look_at(struct look *look, int descriptor)
{
    struct stat about;
    struct gtap_author writer;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode) ||
        stamp_of(&about) < look->heartbeats->began_ns ||
        !gtap_peek_author(descriptor, look->decompressor, &writer) || writer.rank < 0 ||
        writer.rank >= look->size || strcmp(writer.run, look->own.run) != 0 ||
        strcmp(writer.job, look->own.job) != 0)
        return;

    struct seen *seen = &look->ranks[writer.rank];
    if (seen->life == ACTIVE)
        return;

    /* A rank's helpers have its rank too, and may be killed when it ends. They start after it. */
    enum life life = judge(look, descriptor, &about, !strcmp(writer.host, look->own.host));
    if (life == ACTIVE || seen->life == MISSING || writer.pid < seen->pid)
        *seen = (struct seen){life, writer.pid};
}

static bool look_at_folder(struct look *look)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", look->heartbeats->trace);
    char *name = strrchr(path, '/');
    if (!name)
        return false;

    /* Whatever the ranks' files are called, they end as this one does. */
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
            look_at(look, descriptor);
            close(descriptor);
        }
    }
    closedir(folder);
    return true;
}

static bool look_at_own(struct look *look)
{
    look->own_stamp_ns = heartbeats_stamp_ns(look->heartbeats->trace);
    int descriptor =
        look->own_stamp_ns < 0 ? -1 : open(look->heartbeats->trace, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;

    bool is_trace = gtap_peek_author(descriptor, look->decompressor, &look->own);
    close(descriptor);
    return is_trace;
}

static void count_ranks(const struct seen *ranks, struct gt_group_state *group)
{
    struct gt_rank_list *lists[] = {
        [MISSING] = &group->missing, [FINISHED] = &group->finished, [FAILED] = &group->failed};
    group->active = group->missing.count = group->finished.count = group->failed.count = 0;

    for (int32_t rank = 0; rank < group->size; rank++) {
        if (ranks[rank].life == ACTIVE) {
            group->active++;
            continue;
        }

        struct gt_rank_list *list = lists[ranks[rank].life];
        if (list->count < GT_STATE_RANKS)
            list->ranks[list->count] = rank;
        list->count++;
    }
}

void heartbeats_look(const struct heartbeats *heartbeats, struct gt_group_state *group)
{
    if (group->rank < 0 || group->rank >= group->size || group->size > MAX_RANKS)
        return;

    struct look look = {
        .heartbeats = heartbeats,
        .decompressor = ZSTD_createDCtx(),
        .ranks = calloc((size_t)group->size, sizeof *look.ranks),
        .size = group->size,
    };
    if (look.decompressor && look.ranks && look_at_own(&look)) {
        look.ranks[group->rank].life = ACTIVE;
        if (look_at_folder(&look))
            count_ranks(look.ranks, group);
    }

    free(look.ranks);
    ZSTD_freeDCtx(look.decompressor);
}
