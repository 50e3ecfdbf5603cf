/* Time, memory and size of each export and of the HTML report, for 10 million generated events:
 * once on one GPU's lanes, and once on the threads and streams of 1,024 ranks.
 * Leaves the pages in the folder that it is given, for views_page.py. */
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/passes/passes.h"
#include "export/timeline/export.h"
#include "report/html/writer.h"

enum { EVENTS = 10000000, STAGES = 8, RUN_EVENTS = 64 };

static const struct job {
    const char *name;
    uint32_t ranks;
    uint32_t tracks; /* of each rank */
    bool has_lanes;
} jobs[] = {{"lanes", 1, 132, true}, {"ranks", 1024, 4, false}};

static enum origin origin_of(const struct job *job, uint32_t track)
{
    if (job->has_lanes)
        return ORIGIN_DEVICE;
    return track % 2 ? ORIGIN_GPU : ORIGIN_HOST;
}

static void describe(const struct job *job, struct catalog *catalog)
{
    char name[32];
    for (uint32_t site = 0; site < ORIGINS * STAGES; site++) {
        uint8_t origin = (uint8_t)(site / STAGES);
        uint8_t activity = site % STAGES ? ACTIVITY_COMPUTE : ACTIVITY_COMMUNICATION;
        snprintf(name, sizeof name, "stage %u", site % STAGES);
        catalog_add_site(catalog, (struct site){.name = name,
                                                .group = "worker",
                                                .origin = origin,
                                                .activity = origin == ORIGIN_GPU ? activity : 0});
    }

    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        catalog_process(catalog, catalog_add_process(catalog))->rank = rank;
        for (uint32_t number = 0; number < job->tracks; number++) {
            snprintf(name, sizeof name, "%s %u", number % 2 ? "stream" : "thread", number / 2);
            catalog_add_track(catalog, (struct track){.name = job->has_lanes ? "worker" : name,
                                                      .number = number,
                                                      .process = rank,
                                                      .device = NONE,
                                                      .origin = origin_of(job, number)});
        }
    }
}

/* Tracks take turns, as in a recording. Each call on a thread has its kernel on the next track. */
static void generate(const struct job *job, struct sink *sink)
{
    uint32_t tracks = job->ranks * job->tracks;
    struct event events[RUN_EVENTS];
    for (uint64_t run = 0; run < EVENTS / RUN_EVENTS; run++) {
        uint32_t track = (uint32_t)(run % tracks);
        for (uint64_t i = 0; i < RUN_EVENTS; i++) {
            uint64_t step = run / tracks * RUN_EVENTS + i;
            uint64_t noise = hash_bytes((uint64_t[]){run, i}, 2 * sizeof(uint64_t));
            events[i] = (struct event){
                .time_ns = (int64_t)(step * 20000 + track % 2 * UINT64_C(1000)),
                .duration_ns = (int64_t)(2000 + step % STAGES * 1500 + noise % 6000),
                .id = job->has_lanes ? 0 : 1 + step * tracks + track / 2,
                .site = origin_of(job, track) * STAGES + (uint32_t)(step % STAGES),
            };
        }
        struct place place = job->has_lanes ? (struct place){track, 0, (int32_t)track} : NOWHERE;
        sink_events(
            sink,
            &(struct batch){.events = events, .count = RUN_EVENTS, .track = track, .place = place});
    }
}

static gt_status write_page(const struct job *job, const struct catalog *catalog, FILE *out)
{
    struct html_writer writer;
    struct statistics statistics;
    statistics_init(&statistics, catalog);
    statistics.sink.next = html_writer_start(&writer, catalog);
    generate(job, &statistics.sink);

    gt_snapshot *snapshot;
    gt_status status = snapshot_take_whole(&statistics, NULL, NULL, &snapshot);
    return status == GT_OK ? html_writer_finish(&writer, snapshot, out) : status;
}

/* In a process of its own, whose exit frees everything. */
static gt_status write_view(const struct job *job, gt_format format, const char *path)
{
    struct catalog catalog = {0};
    describe(job, &catalog);
    FILE *out = fopen(path, "w");
    if (!out)
        return FAIL(GT_ERROR_SYSTEM, "cannot write %s", path);

    gt_status status;
    if (format == GT_FORMAT_HTML) {
        status = write_page(job, &catalog, out);
    } else {
        struct exporter exporter;
        generate(job, exporter_start(&exporter, &catalog));
        status = exporter_finish(&exporter, format, out);
    }
    fclose(out);
    return status;
}

static bool measure(const struct job *job, gt_format format, const char *folder)
{
    static const char *const words[] = {"chrome", "perfetto"};
    const char *word = format == GT_FORMAT_HTML ? "html" : words[format];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.%s", folder, job->name, word);

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        gt_status status = write_view(job, format, path);
        if (status != GT_OK)
            log_warning("%s", gt_last_error());
        _exit(status != GT_OK);
    }

    int status;
    struct rusage usage;
    struct stat about;
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status || stat(path, &about) != 0)
        return false;

    double seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    printf("%-6s %-9s %5.1f CPU s %5ld MiB of memory %7.1f MB written\n", job->name, word, seconds,
           usage.ru_maxrss >> 10, (double)about.st_size / 1e6);
    return format == GT_FORMAT_HTML || unlink(path) == 0;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: bench_views FOLDER\n");
        return 2;
    }

    for (size_t job = 0; job < COUNT_OF(jobs); job++)
        for (gt_format format = 0; format <= GT_FORMAT_HTML; format++)
            if (!measure(&jobs[job], format, argv[1]))
                return 1;
    return 0;
}
