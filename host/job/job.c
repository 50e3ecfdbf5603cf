/* Lists a job's files, reads each through the request's window, and shows progress and warnings. */
#include "job/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "import/imports.h"
#include "job/traces.h"

static const int64_t FIRST_PROGRESS_NS = 500 * NS_PER_MS;
static const int64_t PROGRESS_NS = 100 * NS_PER_MS;

/* The first sink of a reading. It shows progress and warns of damage, before any window filters. */
struct progress_sink {
    struct sink sink;
    struct job *job;
    const char *path; /* NULL in a pass that gives no warnings */
};

static void show_progress(struct sink *sink, const struct batch *batch)
{
    struct job *job = CONTAINER_OF(sink, struct progress_sink, sink)->job;
    uint64_t events = __atomic_add_fetch(&job->events, batch->count, __ATOMIC_RELAXED);
    if ((events - batch->count) >> 14 == events >> 14)
        return;

    int64_t now_ns = clock_now_ns();
    int64_t due_ns = __atomic_load_n(&job->next_progress_ns, __ATOMIC_RELAXED);
    if (now_ns < due_ns ||
        !__atomic_compare_exchange_n(&job->next_progress_ns, &due_ns, now_ns + PROGRESS_NS, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return;

    /* The cursor goes back, so that a warning overwrites the line. */
    __atomic_store_n(&job->showed_progress, true, __ATOMIC_RELAXED);
    fprintf(stderr, "%" PRIu64 " of %zu files, %s events\033[K\r",
            __atomic_load_n(&job->files_done, __ATOMIC_RELAXED), job->files.count,
            text_of_count(events).text);
}

static void warn_of_damage(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    const char *path = CONTAINER_OF(sink, struct progress_sink, sink)->path;
    if (counter == COUNTER_DAMAGED_CHUNKS && path)
        log_warning("%s: %" PRIu64 " damaged chunk%s left out", path, amount,
                    amount == 1 ? " is" : "s are");
}

static struct progress_sink progress_sink_of(struct job *job, const char *path, struct sink *next)
{
    return (struct progress_sink){{.events = job->request->shows_progress ? show_progress : NULL,
                                   .count = warn_of_damage,
                                   .takes_columns = true,
                                   .next = next},
                                  job,
                                  path};
}

/* Reads the file several times: the first passes find the window's bounds, and the last filters. */
static gt_status read_window(struct job *job, const struct trace_file *file,
                             struct catalog *catalog, struct sink *sink)
{
    const char *path = file->path;
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s: a window needs a file that can be read twice",
                    path);

    struct window_filter *filter = malloc(sizeof *filter);
    if (!filter)
        return FAIL_NO_MEMORY();
    window_filter_init(filter, job->request->window, job->request->step_name);

    gt_status status = GT_OK;
    for (bool last = false; status == GT_OK && !last; window_filter_advance(filter)) {
        struct catalog scratch = {.communication = catalog->communication};
        last = filter->pass == WINDOW_FILTERS;
        struct progress_sink first = progress_sink_of(
            job, last ? path : NULL,
            window_filter_start(filter, last ? catalog : &scratch, last ? sink : NULL));
        status = traces_read(file, last ? catalog : &scratch, &first.sink);
        catalog_free(&scratch);
    }

    window_filter_free(filter);
    free(filter);
    return status;
}

gt_status job_read_file(struct job *job, size_t index, struct catalog *catalog, struct sink *sink)
{
    const struct trace_file *file = vector_at(&job->files, struct trace_file, index);
    catalog->communication = job->request->communication;
    if (window_is_set(&job->request->window))
        return read_window(job, file, catalog, sink);

    struct progress_sink first = progress_sink_of(job, file->path, sink);
    return traces_read(file, catalog, &first.sink);
}

gt_status job_open(struct job *job, const struct job_request *request)
{
    *job = (struct job){.request = request,
                        .opened_ns = clock_read_ns(CLOCK_REALTIME),
                        .next_progress_ns = clock_now_ns() + FIRST_PROGRESS_NS};
    gt_status status = traces_list_all(request->paths, request->path_count, &job->files);
    if (status == GT_OK && (!request->peers || request->peers->rank == 0))
        traces_give_notices(&job->files);
    return status;
}

gt_status job_accept(struct job *job, size_t index, gt_status status)
{
    __atomic_store_n(&job->files_done, index + 1, __ATOMIC_RELAXED);
    return traces_accept(&job->files, index, status);
}

/* Finds whether a trace is still being written. Not every shared file system passes locks between
 * hosts, so its time is checked too. A time in the future is ignored, as the clocks disagree. */
static void look_for_writer(const struct job *job, struct process *process)
{
    int descriptor = open(process->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;

    struct stat about;
    if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode)) {
        int128 written_ns = (int128)about.st_mtim.tv_sec * NS_PER_S + about.st_mtim.tv_nsec;
        process->is_growing =
            written_ns > job->opened_ns && written_ns <= clock_read_ns(CLOCK_REALTIME);
        process->is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    }
    close(descriptor);
}

gt_status job_close(struct job *job, struct catalog *catalog, gt_status status)
{
    if (job->showed_progress)
        fputs("\033[K", stderr);
    traces_free_list(&job->files);
    if (status != GT_OK)
        return status;

    imports_finish(catalog);
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++) {
        struct process *process = catalog_process(catalog, number);
        process->unfinished &= !job->request->is_own;
        if (process->unfinished && process->alive_ns)
            look_for_writer(job, process);
        if (process->unfinished && !job->request->expects_no_end)
            log_warning("%s has no end: it is read as far as it goes", process->file);
    }
    return GT_OK;
}

gt_status job_read(const struct job_request *request, struct catalog *catalog, struct sink *sink)
{
    struct job job;
    gt_status status = job_open(&job, request);
    for (size_t i = 0; i < job.files.count && status == GT_OK; i++)
        status = job_accept(&job, i, job_read_file(&job, i, catalog, sink));
    return job_close(&job, catalog, status);
}
