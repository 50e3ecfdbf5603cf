/* Finds a running job's trace files, reads each as it grows, and merges them for the findings. */
#include "job/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/passes/passes.h"
#include "base/clock.h"
#include "event/liveness.h"
#include "gtap/format.h"
#include "import/imports.h"
#include "job/folder.h"
#include "job/traces.h"

/* A running process adds to its trace every second. */
static const int64_t SILENCE_NS = 5 * NS_PER_S;

const struct process *watched_process(const struct watched *file)
{
    return catalog_process(&file->watch->catalog, file->follower.process);
}

const struct notes *watched_notes(const struct watched *file)
{
    static const struct notes none;
    const struct notes *notes =
        vector_get(&file->statistics.notes, struct notes, file->follower.process);
    return notes ? notes : &none;
}

int64_t watched_now_ns(const struct watched *file)
{
    return MAX(watched_process(file)->alive_ns, file->recent.last_ns);
}

static void start_sums(struct watched *file)
{
    recent_init(&file->recent, &file->watch->catalog);
    statistics_init(&file->statistics, &file->watch->catalog);
    excerpts_init(&file->excerpts, &file->watch->catalog, EXCERPTS_FOR_VERDICT);
    file->recent.sink.next = &file->excerpts.sink;
    file->excerpts.sink.next = &file->statistics.sink;
    file->statistics.sink.next = &file->watch->operations.sink;
}

static void restart(struct gtap_follower *follower)
{
    struct watched *file = CONTAINER_OF(follower, struct watched, follower);
    recent_free(&file->recent);
    excerpts_clear(&file->excerpts);
    statistics_free(&file->statistics);
    start_sums(file);

    operations_forget(&file->watch->operations, follower->process);
    *catalog_process(follower->catalog, follower->process) = (struct process){0};
    file->watch->changed = true;
    file->watch->is_listed = false;
}

static struct watched *add_file(struct watch *watch, const char *path)
{
    struct watched *file = calloc(1, sizeof *file);
    char *copy = strdup(path);
    struct watched **listed = file && copy ? vector_push(&watch->files, struct watched *) : NULL;
    if (!listed) {
        free(file);
        free(copy);
        return NULL;
    }

    *listed = file;
    file->watch = watch;
    file->path = copy;
    file->follower = (struct gtap_follower){
        .path = copy, .catalog = &watch->catalog, .sink = &file->recent.sink, .restart = restart};
    start_sums(file);
    return file;
}

static void follow_file(struct watch *watch, const char *path)
{
    uint32_t known = table_count(&watch->paths);
    if (table_intern(&watch->paths, path, strlen(path), strlen(path)) != known)
        return;

    uint32_t process = catalog_add_process(&watch->catalog);
    struct watched *file = process == NONE ? NULL : add_file(watch, path);
    if (file)
        file->follower.process = process;
}

static void start_empty(struct watch *watch, const char *path, struct thresholds thresholds)
{
    *watch = (struct watch){.path = path,
                            .is_folder = folder_length_in(path),
                            .thresholds = thresholds,
                            .changed = true};
    operations_init(&watch->operations, &watch->catalog, OPERATIONS_LIVE_HISTORY);
}

void watch_close(struct watch *watch)
{
    vector_each (&watch->files, struct watched *, each) {
        struct watched *file = *each;
        gtap_follower_free(&file->follower);
        recent_free(&file->recent);
        excerpts_clear(&file->excerpts);
        statistics_free(&file->statistics);
        free(file->complaint);
        free(file->path);
        free(file);
    }
    vector_free(&watch->files);
    table_free(&watch->paths);
    gt_snapshot_free(watch->snapshot);
    operations_free(&watch->operations);
    catalog_free(&watch->catalog);
    free(watch->notice);
}

/* Whether some file that is being followed is there still, but is no longer of the chosen run. */
static bool has_other_run(const struct watch *watch, const struct vector *listed)
{
    struct table paths = {0};
    vector_each (listed, const struct trace_file, file)
        table_intern(&paths, file->path, strlen(file->path), strlen(file->path));

    bool found = false;
    vector_each (&watch->files, struct watched *, file)
        found |= table_find(&paths, (*file)->path, strlen((*file)->path)) == NONE &&
                 access((*file)->path, F_OK) == 0;
    table_free(&paths);
    return found;
}

/* Listing reads the ends of every file, so it is done only if some file has come, gone or begun. */
static void look_in_folder(struct watch *watch)
{
    uint64_t folder_hash = folder_hash_of(watch->path);
    if (watch->is_listed && folder_hash == watch->folder_hash)
        return;

    struct vector files = {0};
    if (traces_list(watch->path, &files) == GT_OK && has_other_run(watch, &files)) {
        watch_close(watch);
        start_empty(watch, watch->path, watch->thresholds);
    }

    vector_each (&files, struct trace_file, file) {
        if (file->folder_length && text_ends_with(file->path, ".gtap"))
            follow_file(watch, file->path);
        if (file->ends_folder) {
            free(watch->notice);
            watch->notice = file->notice;
            file->notice = NULL;
        }
    }
    traces_free_list(&files);
    watch->folder_hash = folder_hash;
    watch->is_listed = true;
}

static gt_status import_file(struct watch *watch, const struct trace_file *listed)
{
    if (listed->is_skipped)
        return GT_OK;

    struct watched *file = add_file(watch, listed->path);
    if (!file)
        return FAIL_NO_MEMORY();

    file->is_imported = true;
    file->state = RANK_ENDED;
    file->follower.process = table_count(&watch->catalog.processes);
    gt_status status = traces_read(listed, &watch->catalog, &file->recent.sink);
    file->follower.has_begun = status == GT_OK && watched_process(file);
    return status;
}

/* Reads other tools' traces. An empty folder is no error, since a trace may yet appear in it. */
static gt_status import_all(struct watch *watch)
{
    struct vector files = {0};
    gt_status status = traces_list_all(&watch->path, 1, &files);
    if (status == GT_ERROR_FORMAT)
        status = GT_OK;
    for (size_t i = 0; i < files.count && status == GT_OK; i++)
        status =
            traces_accept(&files, i, import_file(watch, vector_at(&files, struct trace_file, i)));

    traces_free_list(&files);
    if (status == GT_OK)
        imports_finish(&watch->catalog);
    return status;
}

static bool is_recording(const char *path)
{
    char start[sizeof GTAP_MAGIC] = "";
    FILE *file = fopen(path, "re");
    bool has_magic = file && fread(start, sizeof start - 1, 1, file) && !strcmp(start, GTAP_MAGIC);
    if (file)
        fclose(file);
    return has_magic || text_ends_with(path, ".gtap");
}

gt_status watch_open(struct watch *watch, const char *path, struct thresholds thresholds)
{
    start_empty(watch, path, thresholds);

    struct stat about;
    if (!watch->is_folder && stat(path, &about) != 0)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));

    if (watch->is_folder)
        look_in_folder(watch);
    else if (S_ISREG(about.st_mode) && is_recording(path))
        follow_file(watch, path);
    return watch->files.count ? GT_OK : import_all(watch);
}

/* Another host's stamp is trusted only until the file has been seen to grow. */
static void read_file(struct watched *file, int64_t until_ns)
{
    struct gtap_follower *follower = &file->follower;
    uint64_t size = follower->size;
    uint64_t read_bytes = follower->read_bytes;
    bool had_begun = follower->has_begun;
    gt_status status = gtap_follow(follower, until_ns);
    file->watch->is_listed &= had_begun == follower->has_begun;

    free(file->complaint);
    file->complaint = NULL;
    if (status == GT_OK && !follower->has_begun && follower->read_bytes)
        status = FAIL(GT_ERROR_FORMAT, "%s: the trace has no sound chunk", file->path);
    if (status != GT_OK)
        file->complaint = strdup(gt_last_error());

    int64_t now_ns = clock_now_ns();
    if (size == 0)
        file->grew_ns = now_ns - MAX(clock_read_ns(CLOCK_REALTIME) - follower->modified_ns, 0);
    else if (follower->size != size)
        file->grew_ns = now_ns;

    enum tracer_state state = liveness_judge(
        process_has_finished(watched_process(file)), now_ns - file->grew_ns < SILENCE_NS,
        watched_process(file)->signal ? TRACE_LOCK_FREE : TRACE_LOCK_UNKNOWN);
    file->state = state == TRACER_FINISHED  ? RANK_ENDED
                  : state == TRACER_WRITING ? RANK_RUNNING
                                            : RANK_SILENT;
    file->watch->changed |= follower->read_bytes != read_bytes;
    file->watch->unread_bytes += follower->size - follower->read_bytes;
}

static int by_rank(const void *left, const void *right)
{
    const struct watched *a = *(struct watched *const *)left;
    const struct watched *b = *(struct watched *const *)right;
    int order = a->follower.has_begun && b->follower.has_begun
                    ? COMPARE(watched_process(a)->rank, watched_process(b)->rank)
                    : b->follower.has_begun - a->follower.has_begun;
    return order ? order : strverscmp(a->path, b->path);
}

void watch_read(struct watch *watch, int64_t until_ns)
{
    if (watch->is_folder)
        look_in_folder(watch);

    watch->unread_bytes = 0;
    vector_each (&watch->files, struct watched *, file)
        if (!(*file)->is_imported)
            read_file(*file, until_ns);
    vector_sort(&watch->files, struct watched *, by_rank);
}

/* Ranks that are read to different points would seem to wait for each other, so all must be
 * read. */
void watch_analyse(struct watch *watch, bool now)
{
    int64_t began_ns = clock_now_ns();
    if (!watch->changed || watch->unread_bytes || (!now && began_ns < watch->next_snapshot_ns))
        return;

    struct statistics merged;
    statistics_init(&merged, &watch->catalog);
    struct vector excerpts = {0};
    EACH_WATCHED (watch, file) {
        statistics_pass(&file->statistics, &merged.sink);
        const struct excerpts **own =
            vector_reach(&excerpts, const struct excerpts *, file->follower.process);
        if (own)
            *own = &file->excerpts;
    }

    gt_snapshot_free(watch->snapshot);
    snapshot_take_whole(
        &merged, &watch->operations,
        &(struct file_results){.thresholds = watch->thresholds, .excerpts = &excerpts},
        &watch->snapshot);
    statistics_free(&merged);
    vector_free(&excerpts);

    watch->changed = false;
    watch->next_snapshot_ns = began_ns + 10 * (clock_now_ns() - began_ns);
}
