/* Finds what the ends of a file show about the run that it is of. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io/file_kind.h"
#include "base/phrase.h"
#include "base/text.h"
#include "gtap/peek.h"
#include "import/imports.h"
#include "job/runs.h"

/* An idle process writes once a second, so one without an end may have run this much longer. */
static const int64_t UNWRITTEN_NS = 3 * NS_PER_S / 2;

enum { JSON_START_BYTES = 1 << 16 };

static const char *keep(struct runs *runs, const char *text)
{
    return *text ? text_intern(&runs->texts, text) : NULL;
}

static bool add_rank(struct run *run, int64_t rank)
{
    struct run_rank *row = rank < 0 ? NULL : table_put(&run->ranks, &rank, struct run_rank);
    if (row)
        row->reruns = run->reruns;
    return row || rank < 0;
}

static bool describe_recording(struct runs *runs, const char *path, struct run *run)
{
    struct gtap_author author;
    struct gtap_lifetime lifetime = gtap_peek_lifetime(path, runs->decompressor, &author);
    if (!lifetime.is_trace)
        return true;

    run->origin = RUN_RECORDED;
    run->ended_ns = lifetime.last_ns ? lifetime.last_ns : run->ended_ns;
    run->began_ns = lifetime.first_ns ? lifetime.first_ns : run->ended_ns;
    run->ended_ns = MAX(run->ended_ns, run->began_ns) + (lifetime.has_ended ? 0 : UNWRITTEN_NS);
    run->id = keep(runs, author.run);
    run->launcher = keep(runs, author.launcher);
    run->job = keep(runs, author.job);
    run->launched_ranks = author.ranks > 1 ? author.ranks : 0;
    run->reruns = author.reruns;
    if (author.began_ns)
        run->process = keep(runs, phrase_of("%" PRId64 " %" PRId64 " %.64s", author.began_ns,
                                            author.pid, author.host)
                                      .text);
    return add_rank(run, author.rank);
}

/* Returns the number after the next key "rank" that comes before `end`, or -1. */
static int64_t next_rank(const char **text, const char *end)
{
    static const char key[] = "\"rank\"";
    const char *found = strstr(*text, key);
    if (!found || (end && found > end))
        return -1;

    *text = found + strlen(key) + strspn(found + strlen(key), ": \t\r\n");
    return isdigit((unsigned char)**text) ? strtoll(*text, NULL, 10) : -1;
}

/* An export's catalog lists its processes first. */
static bool describe_export(struct runs *runs, const char *path, const char *start, struct run *run)
{
    run->origin = RUN_EXPORTED;
    run->id = keep(runs, path);

    const char *end = strstr(start, "\"devices\"");
    bool added = true;
    for (int64_t rank; added && (rank = next_rank(&start, end)) >= 0;)
        added = add_rank(run, rank);
    return added;
}

/* PyTorch's tensorboard_trace_handler names a file WORKER.TIME.pt.trace.json, where the worker is
 * by default the host and the process id. Nothing tells apart the runs of other files. */
static void describe_worker(struct runs *runs, const char *path, struct run *run)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *ending = strstr(name, ".pt.trace.json");
    const char *dot = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
    char *end = NULL;
    int64_t time = dot && isdigit((unsigned char)dot[1]) ? strtoll(dot + 1, &end, 10) : 0;

    run->id = keep(runs, "/");
    if (dot && end == ending) {
        run->id = text_intern_sized(&runs->texts, name, (size_t)(dot - name));
        /* Older releases give milliseconds. */
        run->began_ns = run->ended_ns = time < INT64_MAX / NS_PER_MS ? time * NS_PER_MS : time;
    }
}

static bool describe_json(struct runs *runs, const char *path, struct run *run)
{
    char *start = malloc(JSON_START_BYTES);
    if (!start)
        return false;
    file_read_start(path, start, JSON_START_BYTES);

    bool added = true;
    if (file_kind_of(path) == FILE_CHROME_EXPORT) {
        added = describe_export(runs, path, start, run);
    } else if (strstr(start, "\"traceEvents\"") || strstr(start, "\"ph\"")) {
        const char *info = strstr(start, "\"distributedInfo\"");
        int64_t rank = info ? next_rank(&info, strchr(info, '}')) : -1;
        run->origin = RUN_IMPORTED;
        describe_worker(runs, path, run);
        added = add_rank(run, rank >= 0 ? rank : imports_rank_in_name(path));
    }
    free(start);
    return added;
}

struct run *runs_add_file(struct runs *runs, const char *path, size_t number)
{
    runs->decompressor = runs->decompressor ? runs->decompressor : ZSTD_createDCtx();
    struct run *run = runs->decompressor ? vector_push(&runs->all, struct run) : NULL;
    if (!run || !vector_append(&run->files, &number))
        return NULL;

    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return run;

    run->began_ns = run->ended_ns =
        CLAMP(about.st_mtim.tv_sec, 0, INT64_MAX / NS_PER_S / 2) * NS_PER_S + about.st_mtim.tv_nsec;
    bool described = describe_recording(runs, path, run);
    if (described && run->origin == RUN_UNKNOWN)
        described = describe_json(runs, path, run);
    return described ? run : NULL;
}
