/* Wiring a job's files to the analysis and to the exports. */
#include <string.h>

#include "analysis/collectives/alignment.h"
#include "analysis/passes/passes.h"
#include "analysis/timeline/timeline.h"
#include "analysis/timeline/type_time.h"
#include "export/prometheus/prometheus.h"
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
};

/* A timeline is held only while its file is read. */
static gt_status read_and_profile(struct job *job, size_t index, struct catalog *catalog,
                                  struct sink *sink, struct vector *profiles)
{
    struct type_time type_time;
    struct timelines timelines;
    type_time_init(&type_time, catalog, TYPE_TIME_FULL_INTERVALS);
    timelines_init(&timelines, catalog, job->request->step_name);
    type_time.sink.next = &timelines.sink;
    timelines.sink.next = sink;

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

    /* The analysis of a long timeline needs the memory. */
    type_time_free(&type_time);
    for (uint32_t process = first; status == GT_OK && process < profiles->count; process++) {
        struct profile *profile = vector_at(profiles, struct profile, process);
        timelines_analyse(&timelines, process, profile);
        if (profile->failed)
            status = FAIL_NO_MEMORY();
    }

    timelines_free(&timelines);
    return status;
}

/* A status comes first, and after a bad one its message. */
static void make_share(struct job *job, size_t index, struct buffer *share)
{
    struct catalog catalog = {0};
    struct vector profiles = {0};
    struct statistics statistics;
    struct share_writer writer;
    statistics_init(&statistics, &catalog);
    statistics.holds = true;
    share_writer_init(&writer);

    /* The file's own digests, losses and notes come out of the statistics with the rest. */
    const struct sink whole = writer.sink;
    writer.sink.digest = NULL;
    writer.sink.count = NULL;
    writer.sink.note = NULL;
    statistics.sink.next = &writer.sink;
    gt_status status = read_and_profile(job, index, &catalog, &statistics.sink, &profiles);

    writer.sink = whole;
    for (uint32_t process = 0; process < statistics.notes.count; process++)
        notes_pass(vector_at(&statistics.notes, struct notes, process), process, &writer.sink);
    statistics_move_all(&statistics, &writer.sink);
    buffer_put_uint(share, status);
    if (status != GT_OK)
        buffer_append(share, gt_last_error(), strlen(gt_last_error()) + 1);
    share_writer_finish(&writer, &catalog, &profiles, share);

    profiles_free(&profiles);
    statistics_free(&statistics);
    catalog_free(&catalog);
}

static gt_status merge_share(void *data, size_t index, const struct buffer *share)
{
    struct analysis *analysis = data;
    if (share->failed || share->size == 0)
        return FAIL_NO_MEMORY();

    struct reader in = {share->bytes, share->size, false};
    gt_status status = (gt_status)reader_uint(&in);
    if (status == GT_OK)
        status =
            share_merge(in, &analysis->catalog, &analysis->operations.sink, &analysis->profiles);
    else
        set_error("%s", (const char *)in.next);
    return job_accept(&analysis->job, index, status);
}

/* Peers that see other files, or failed to list them, each go their own way. */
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
    analysis->statistics.holds = true;
    operations_init(&analysis->operations, &analysis->catalog, OPERATIONS_FULL_HISTORY);
    analysis->operations.sink.next = &analysis->statistics.sink;
}

static gt_status read_in_turn(struct analysis *analysis)
{
    struct job *job = &analysis->job;
    gt_status status = GT_OK;
    for (size_t i = 0; i < job->files.count && status == GT_OK; i++)
        status = job_accept(job, i,
                            read_and_profile(job, i, &analysis->catalog, &analysis->operations.sink,
                                             &analysis->profiles));
    return status;
}

static gt_status conclude(struct analysis *analysis, gt_status status, gt_snapshot **snapshot)
{
    const struct job_request *request = analysis->job.request;
    status = job_close(&analysis->job, &analysis->catalog, status);
    statistics_settle(&analysis->statistics);
    if (status == GT_OK && window_is_set(&request->window) && !analysis->statistics.sites.count)
        status = FAIL(GT_ERROR_INVALID_ARGUMENT, "no event lies in that window%s",
                      window_has_steps(&request->window)
                          ? ": the report lists the steps, and --step-name says what marks them"
                          : ", which counts from each rank's first event");
    if (status == GT_OK)
        status = alignment_derive(&analysis->operations);
    if (status == GT_OK && snapshot)
        status = snapshot_take_whole(
            &analysis->statistics, &analysis->operations,
            &(struct from_files){&analysis->profiles, request->thresholds, request->window},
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
        status = job_share_out(&analysis.job, peers,
                               (struct job_sharing){make_share, merge_share, &analysis});
    else if (status == GT_OK)
        status = read_in_turn(&analysis);

    if (peers && peers->rank != 0) {
        job_close(&analysis.job, &analysis.catalog, GT_OK);
        status = GT_OK;
    } else {
        status = conclude(&analysis, status, snapshot);
    }
    end(&analysis);
    return status;
}

static gt_status export_metrics(const struct job_request *request, FILE *out)
{
    struct analysis analysis;
    struct prometheus_labels labels = {0};
    gt_snapshot *snapshot = NULL;
    start(&analysis);

    gt_status status = job_open(&analysis.job, request);
    if (status == GT_OK)
        status = read_in_turn(&analysis);
    status = conclude(&analysis, status, &snapshot);
    if (status == GT_OK)
        status = prometheus_write(snapshot, &labels, out);

    prometheus_labels_free(&labels);
    gt_snapshot_free(snapshot);
    end(&analysis);
    return status;
}

gt_status job_export(const struct job_request *request, gt_format format, FILE *out,
                     gt_snapshot **snapshot)
{
    if (format == GT_FORMAT_PROMETHEUS)
        return export_metrics(request, out);

    struct analysis analysis;
    struct exporter exporter;
    struct html_writer html;
    gt_snapshot *made = NULL;
    bool is_html = format == GT_FORMAT_HTML;
    start(&analysis);
    analysis.statistics.sink.next = is_html ? html_writer_start(&html, &analysis.catalog)
                                            : exporter_start(&exporter, &analysis.catalog);

    struct job *job = &analysis.job;
    gt_status status = job_open(job, request);
    if (status == GT_OK && is_html)
        status = read_in_turn(&analysis);
    for (size_t i = 0; !is_html && i < job->files.count && status == GT_OK; i++)
        status =
            job_accept(job, i, job_read_file(job, i, &analysis.catalog, &analysis.operations.sink));

    status = conclude(&analysis, status, is_html ? &made : NULL);
    if (status == GT_OK)
        status = is_html ? html_writer_finish(&html, made, out)
                         : exporter_finish(&exporter, (enum export_format)format, out);

    if (is_html)
        html_writer_free(&html);
    else
        exporter_free(&exporter);
    if (snapshot && status == GT_OK)
        *snapshot = made;
    else
        gt_snapshot_free(made);
    end(&analysis);
    return status;
}
