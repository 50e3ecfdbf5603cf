/* Reads a job's trace files through the analysis, to make a snapshot or an export. */
#include <string.h>

#include "analysis/collectives/ranks.h"
#include "analysis/passes/passes.h"
#include "analysis/replay/replay.h"
#include "analysis/timeline/timeline.h"
#include "analysis/timeline/type_time.h"
#include "export/prometheus/prometheus.h"
#include "export/table/table.h"
#include "export/timeline/export.h"
#include "job/job.h"
#include "job/partial_result.h"
#include "job/traces.h"
#include "report/html/writer.h"

struct analysis {
    struct job job;
    struct catalog catalog;
    struct operations operations; /* the first sink, followed by the statistics */
    struct statistics statistics;
    struct vector profiles;
    struct html_writer *html; /* or NULL */
};

/* Reads one file into `sink`, and adds a profile for each of its processes. The file's timeline is
 * in memory only during this call. */
static gt_status read_and_profile(struct job *job, size_t index, struct catalog *catalog,
                                  struct sink *sink, struct vector *profiles)
{
    struct type_time type_time;
    struct timelines timelines;
    struct excerpts excerpts;
    type_time_init(&type_time, catalog, TYPE_TIME_FULL_INTERVALS);
    timelines_init(&timelines, catalog, job->request->step_name);
    timelines.is_cut_short = job->request->window.to_ns || job->request->window.last_step;
    excerpts_init(&excerpts, catalog, EXCERPTS_FOR_VERDICT);
    type_time.sink.next = &timelines.sink;
    timelines.sink.next = &excerpts.sink;
    excerpts.sink.next = sink;

    gt_status status = job_read_file(job, index, catalog, &type_time.sink);
    uint32_t first = (uint32_t)profiles->count;
    while (status == GT_OK && profiles->count < table_count(&catalog->processes)) {
        struct profile *profile = vector_push(profiles, struct profile);
        if (profile && timelines.sampled)
            profile->figures.timeline = TIMELINE_SAMPLED;
        if (profile)
            type_time_measure(&type_time, (uint32_t)profiles->count - 1, profile);
        else
            status = FAIL_NO_MEMORY();
    }

    /* Free this first, because the analysis of a long timeline needs the memory. */
    type_time_free(&type_time);
    for (uint32_t process = first; status == GT_OK && process < profiles->count; process++) {
        struct profile *profile = vector_at(profiles, struct profile, process);
        timelines_analyse(&timelines, process, profile);
        replay_process(&excerpts, process, &job->request->what_if, profile);
        if (profile->failed)
            status = FAIL_NO_MEMORY();
    }

    excerpts_clear(&excerpts);
    timelines_free(&timelines);
    return status;
}

/* Analyses one file. The result starts with a status and, after a bad one, its message. */
static void make_partial_result(struct job *job, size_t index, struct buffer *result)
{
    struct catalog catalog = {0};
    struct vector profiles = {0};
    struct statistics statistics;
    struct partial_result_writer writer;
    statistics_init(&statistics, &catalog);
    statistics.defers = true;
    partial_result_start(&writer);

    /* Digests, counters and notes are merged by the statistics first, and written afterwards. */
    struct sink *items = &writer.items.sink;
    items->digest = NULL;
    items->count = NULL;
    items->note = NULL;
    statistics.sink.next = items;
    gt_status status = read_and_profile(job, index, &catalog, &statistics.sink, &profiles);

    *items = gtap_item_callbacks();
    for (uint32_t process = 0; process < statistics.notes.count; process++)
        notes_pass(vector_at(&statistics.notes, struct notes, process), process, items);
    statistics_move_all(&statistics, items);
    buffer_put_uint(result, status);
    if (status != GT_OK)
        buffer_append(result, gt_last_error(), strlen(gt_last_error()) + 1);
    partial_result_finish(&writer, &catalog, &profiles, result);

    profiles_free(&profiles);
    statistics_free(&statistics);
    catalog_free(&catalog);
}

static gt_status merge_partial_result(void *data, size_t index, const struct buffer *result)
{
    struct analysis *analysis = data;
    if (result->failed || result->size == 0)
        return FAIL_NO_MEMORY();

    struct reader in = {result->bytes, result->size, false};
    gt_status status = (gt_status)reader_uint(&in);
    if (status == GT_OK)
        status = partial_result_merge(in, &analysis->catalog, &analysis->operations.sink,
                                      &analysis->profiles);
    else
        set_error("%s", (const char *)in.next);
    return job_accept(&analysis->job, index, status);
}

/* Returns the peers if all of them listed the same files. Otherwise each reads its own, alone. */
static const struct job_peers *agreeing_peers(const struct job *job, gt_status status)
{
    const struct job_peers *peers = job->request->peers;
    uint64_t hash = status;
    vector_each (&job->files, const struct trace_file, file)
        hash = hash * 31 + hash_bytes(file->path, strlen(file->path));
    return peers && peers->all_have(hash) ? peers : NULL;
}

static void start(struct analysis *analysis)
{
    *analysis = (struct analysis){0};
    statistics_init(&analysis->statistics, &analysis->catalog);
    analysis->statistics.defers = true;
    operations_init(&analysis->operations, &analysis->catalog, OPERATIONS_FULL_HISTORY);
    analysis->operations.sink.next = &analysis->statistics.sink;
}

/* Reads the files on this thread. Only a snapshot needs their profiles. */
static gt_status read_in_turn(struct analysis *analysis, bool wants_profiles)
{
    struct job *job = &analysis->job;
    struct catalog *catalog = &analysis->catalog;
    struct sink *sink = &analysis->operations.sink;

    gt_status status = GT_OK;
    for (size_t i = 0; i < job->files.count && status == GT_OK; i++) {
        status = wants_profiles ? read_and_profile(job, i, catalog, sink, &analysis->profiles)
                                : job_read_file(job, i, catalog, sink);
        status = job_accept(job, i, status);
        if (status == GT_OK && analysis->html)
            html_writer_end_file(analysis->html, job->files.count);
    }
    return status;
}

/* Closes the job, aligns its ranks' clocks and, unless `snapshot` is NULL, takes the snapshot. */
static gt_status conclude(struct analysis *analysis, gt_status status, gt_snapshot **snapshot)
{
    const struct job_request *request = analysis->job.request;
    status = job_close(&analysis->job, &analysis->catalog, status);
    statistics_flush(&analysis->statistics);
    if (status == GT_OK && window_is_set(&request->window) && !analysis->statistics.sites.count)
        status = FAIL(GT_ERROR_INVALID_ARGUMENT, "no event lies in that window%s",
                      window_has_steps(&request->window)
                          ? ": the report lists the steps, and --step-name says what marks them"
                          : ", which counts from each rank's first event");
    for (uint32_t process = 0; status == GT_OK && process < analysis->profiles.count; process++)
        catalog_process(&analysis->catalog, process)->import.gpu_shift_ns =
            vector_at(&analysis->profiles, struct profile, process)->figures.clock.shift_ns;
    if (status == GT_OK)
        status = alignment_derive(&analysis->operations);
    if (status == GT_OK && snapshot)
        status =
            snapshot_take_whole(&analysis->statistics, &analysis->operations,
                                &(struct file_results){&analysis->profiles, request->thresholds,
                                                       request->window, &request->what_if, NULL},
                                snapshot);
    return status;
}

static void end(struct analysis *analysis)
{
    profiles_free(&analysis->profiles);
    operations_free(&analysis->operations);
    statistics_free(&analysis->statistics);
    catalog_free(&analysis->catalog);
}

gt_status job_analyse(const struct job_request *request, gt_snapshot **snapshot)
{
    struct analysis analysis;
    start(&analysis);
    *snapshot = NULL;

    gt_status status = job_open(&analysis.job, request);
    const struct job_peers *peers = agreeing_peers(&analysis.job, status);
    if (status == GT_OK && (peers || analysis.job.files.count > 1))
        status =
            job_distribute(&analysis.job, peers,
                           (struct job_work){make_partial_result, merge_partial_result, &analysis});
    else if (status == GT_OK)
        status = read_in_turn(&analysis, true);

    if (peers && peers->rank != 0) {
        job_close(&analysis.job, &analysis.catalog, GT_OK);
        status = GT_OK;
    } else {
        status = conclude(&analysis, status, snapshot);
    }
    end(&analysis);
    return status;
}

gt_status job_tabulate(const struct job_request *request, gt_event_table **table)
{
    if (!(*table = event_table_new()))
        return FAIL_NO_MEMORY();

    struct analysis analysis;
    start(&analysis);
    analysis.statistics.sink.next = &(*table)->store.sink;
    gt_status status = job_open(&analysis.job, request);
    if (status == GT_OK)
        status = read_in_turn(&analysis, false);
    status = conclude(&analysis, status, NULL);

    /* The table takes the catalog over. */
    (*table)->catalog = analysis.catalog;
    analysis.catalog = (struct catalog){0};
    end(&analysis);
    if (status == GT_OK)
        status = event_table_finish(*table);
    if (status != GT_OK) {
        gt_event_table_free(*table);
        *table = NULL;
    }
    return status;
}

gt_status job_export(const struct job_request *request, gt_format format, FILE *out,
                     gt_snapshot **snapshot)
{
    bool is_html = format == GT_FORMAT_HTML;
    bool is_timeline = !is_html && format != GT_FORMAT_PROMETHEUS;
    struct analysis analysis;
    struct exporter exporter;
    struct html_writer html;
    start(&analysis);
    analysis.html = is_html ? &html : NULL;
    if (is_html)
        analysis.statistics.sink.next = html_writer_start(&html, &analysis.catalog);
    if (is_timeline)
        analysis.statistics.sink.next = exporter_start(&exporter, &analysis.catalog);

    gt_snapshot *made = NULL;
    gt_status status = job_open(&analysis.job, request);
    if (status == GT_OK)
        status = read_in_turn(&analysis, !is_timeline);
    status = conclude(&analysis, status, is_timeline ? NULL : &made);

    if (is_html) {
        status = status == GT_OK ? html_writer_finish(&html, made, out) : status;
        html_writer_free(&html);
    } else if (is_timeline) {
        status = status == GT_OK ? exporter_finish(&exporter, format, out) : status;
        exporter_free(&exporter);
    } else if (status == GT_OK) {
        struct prometheus_labels labels = {0};
        status = prometheus_write(made, &labels, out);
        prometheus_labels_free(&labels);
    }

    if (snapshot && status == GT_OK)
        *snapshot = made;
    else
        gt_snapshot_free(made);
    end(&analysis);
    return status;
}
