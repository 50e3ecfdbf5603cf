/* Watches a job through its traces as they appear, grow and are replaced, for `gputap top`. */
#ifndef JOB_WATCH_H
#define JOB_WATCH_H

#include "analysis/recent.h"
#include "analysis/snapshot/snapshot.h"
#include "gtap/follower.h"

enum rank_state { RANK_RUNNING, RANK_SILENT, RANK_ENDED, RANK_STATES };

/* One watched file. It has sums of its own, so that it can start again without the others. */
struct watched {
    struct watch *watch;
    char *path;
    bool is_imported; /* not a .gtap file, and so read just once */
    struct gtap_follower follower;
    struct recent recent; /* the first sink, followed by the next two */
    struct excerpts excerpts;
    struct statistics statistics;

    enum rank_state state;
    int64_t grew_ns; /* on this machine's clock */
    char *complaint; /* why it cannot be read, or NULL */
};

struct watch {
    const char *path;
    bool is_folder;
    struct thresholds thresholds;
    struct catalog catalog;
    struct operations operations; /* of all ranks, for matching them */
    struct vector files;          /* struct watched *, by rank */
    struct table paths;
    char *notice; /* lines about what else the folder holds, or NULL */
    uint64_t folder_hash;
    bool is_listed; /* no trace has begun or been replaced since the folder had that hash */

    uint64_t unread_bytes;
    bool changed; /* since the snapshot */
    gt_snapshot *snapshot;
    int64_t next_snapshot_ns;
};

/* The watch must not move in memory afterwards. Close it even if this fails. */
gt_status watch_open(struct watch *watch, const char *path, struct thresholds thresholds);
void watch_close(struct watch *watch);

/* Turns to a folder's later run if there is one, which frees every struct watched. Then it reads
 * what is new, and leaves the rest for the next call once it is `until_ns`. */
void watch_read(struct watch *watch, int64_t until_ns);

/* Brings the snapshot and its findings up to date. Unless `now` is set, it skips updates so that
 * they take at most a tenth of the time. */
void watch_analyse(struct watch *watch, bool now);

const struct process *watched_process(const struct watched *file);
const struct notes *watched_notes(const struct watched *file);

/* The latest time that the trace tells of, on its own clock. */
int64_t watched_now_ns(const struct watched *file);

/* Loops over the files of which something has been read. */
#define EACH_WATCHED(watch, file)                                              \
    vector_each (&(watch)->files, struct watched *, file##_listed)             \
        for (const struct watched *file = *file##_listed, *file##_once = file; \
             file##_once == file && file->follower.has_begun; file##_once = file + 1)

#endif
