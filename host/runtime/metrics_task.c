/* The monitor's task that keeps the file of Prometheus metrics up to date. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file_kind.h"
#include "export/prometheus/prometheus.h"
#include "gtap/output.h"
#include "runtime/identity.h"
#include "runtime/runtime.h"
#include "runtime/tasks.h"

static struct {
    char path[PATH_MAX]; /* empty if there is none */
    int64_t interval_ns;
    int64_t due_ns;
    struct prometheus_labels labels;
} metrics;

static void forget(void)
{
    memset(&metrics, 0, sizeof metrics);
}

/* The path is made absolute at the start, since the job may change its working directory. */
static void start(const struct monitor_setup *setup)
{
    forget();
    const char *pattern = setup->settings->metrics;
    if (!pattern)
        return;

    char folder[PATH_MAX] = "";
    struct buffer path = {0};
    if (identity_expand(setup->process, pattern, "their path (GPUTAP_METRICS)", &path) != GT_OK)
        log_warning("there are no metrics: %s", gt_last_error());
    else if (*pattern == '/' || getcwd(folder, sizeof folder))
        snprintf(metrics.path, sizeof metrics.path, "%s%s%s", folder, *folder ? "/" : "",
                 buffer_text(&path));
    buffer_free(&path);
    metrics.interval_ns = (int64_t)setup->settings->metrics_interval_ms * NS_PER_MS;
}

struct copying {
    const struct runtime *runtime;
    bool is_last;
    gt_snapshot *snapshot;
};

/* This avoids gt_snapshot_take, which calls the GPU's driver and abandons unfinished joins. */
static void copy(void *argument)
{
    struct copying *copying = argument;
    struct pipeline *pipeline = copying->runtime->pipeline;
    if (copying->is_last)
        pipeline_finish_joins(pipeline);

    gt_snapshot *snapshot = copying->snapshot =
        pipeline_copy(pipeline, &copying->runtime->settings.thresholds, GT_SNAPSHOT_ALL);
    if (!snapshot || snapshot->failed)
        return;

    struct rank_row *rank = snapshot->ranks.items;
    rank->process.alive_ns = clock_now_ns();
    rank->process.unfinished = !copying->is_last;
}

/* The temporary file has another extension, so that a collector of metrics ignores it. */
static gt_status replace_file(const gt_snapshot *snapshot)
{
    struct stat about;
    if (lstat(metrics.path, &about) == 0 && !S_ISREG(about.st_mode))
        return FAIL(GT_ERROR_SYSTEM, "it is not a regular file");
    if (file_check_replaceable(metrics.path, FILE_METRICS) != GT_OK)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "it is a file of another kind, and is not replaced");

    char temporary[PATH_MAX + 64];
    snprintf(temporary, sizeof temporary, "%s.%d.%lld.tmp", metrics.path, (int)getpid(),
             (long long)clock_now_ns());
    FILE *out = fopen(temporary, "wxe");
    if (!out && errno == ENOENT) {
        gtap_path_make_folders(temporary);
        out = fopen(temporary, "wxe");
    }
    if (!out)
        return FAIL(GT_ERROR_SYSTEM, "%s", strerror(errno));

    /* The text is written unbuffered, so that a child forked meanwhile has nothing to flush. */
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    gt_status status =
        memory ? prometheus_write(snapshot, &metrics.labels, memory) : FAIL_NO_MEMORY();
    if (memory)
        fclose(memory);
    setvbuf(out, NULL, _IONBF, 0);
    bool written = status == GT_OK && fwrite(text, 1, size, out) == size;
    written &= fclose(out) == 0;
    free(text);

    if (status == GT_OK && !(written && rename(temporary, metrics.path) == 0))
        status = FAIL(GT_ERROR_SYSTEM, "%s", strerror(errno));
    if (status != GT_OK)
        unlink(temporary);
    return status;
}

static void update(bool is_last)
{
    struct copying copying = {.runtime = runtime_lock(), .is_last = is_last};
    bool running = copying.runtime->pipeline;
    if (running)
        pipeline_call_flushed(copying.runtime->pipeline, copy, &copying);
    runtime_unlock();
    if (!running || snapshot_finish(copying.snapshot, true) != GT_OK)
        return;

    if (replace_file(copying.snapshot) != GT_OK)
        LOG_WARNING_ONCE("cannot write the metrics to %s: %s", metrics.path, gt_last_error());
    gt_snapshot_free(copying.snapshot);
}

static int64_t run(int64_t now_ns)
{
    if (!*metrics.path)
        return INT64_MAX;

    if (now_ns >= metrics.due_ns) {
        update(false);
        metrics.due_ns = clock_now_ns() + metrics.interval_ns;
    }
    return metrics.due_ns;
}

static void finish(void)
{
    if (*metrics.path)
        update(true);
    prometheus_labels_free(&metrics.labels);
}

const struct monitor_task metrics_task = {start, run, finish, forget};
