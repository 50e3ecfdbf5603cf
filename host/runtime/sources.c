/* Chooses, starts, flushes and stops the optional sources of events, which one table lists. */
#include "runtime/sources.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/hooks.h"
#include "source/cupti/cupti.h"
#include "source/gpu/work.h"
#include "source/hip/hip.h"
#include "source/nccl/nccl.h"
#include "source/thread/threads.h"

static const char INJECTED[] = "gputap/libgputap-inject.so";

static const struct source_type table[] = {
    /* This unnamed row handles the GPU's work, which the CUDA and HIP sources both write. */
    {.flush = collectors_run, .after_fork = collectors_forget, .handler = &gpu_work_handler},
    {.name = "cuda",
     .variable = "CUDA_INJECTION64_PATH",
     .library = INJECTED,
     .start = gt_private_start_cupti,
     .stop = cupti_stop,
     .after_fork = cupti_forget},
    {.name = "nvtx", .variable = "NVTX_INJECTION64_PATH", .library = INJECTED},
    {.name = "hip", .start = hip_warn_if_not_wrapped},
    {.name = "nccl",
     .variable = "NCCL_PROFILER_PLUGIN",
     .library = "libnccl-profiler-gputap.so",
     .handler = &nccl_handler},
    {.name = "mpi"},
};
_Static_assert(COUNT_OF(table) <= 32, "a set of sources has a bit for each row");

#define EACH_SOURCE(row) \
    for (const struct source_type *row = table; (row) < table + COUNT_OF(table); (row)++)

static unsigned wanted_by_run;
static unsigned wanted_by_init; /* atomic */

static unsigned bit_of(const struct source_type *row)
{
    return 1U << (row - table);
}

static unsigned bits_named(const char *word, size_t length)
{
    EACH_SOURCE (row)
        if (row->name && strlen(row->name) == length && !strncasecmp(word, row->name, length))
            return bit_of(row);
    return length == strlen("all") && !strncasecmp(word, "all", length) ? ALL_SOURCES : 0;
}

unsigned sources_named(const char *name)
{
    return bits_named(name, strlen(name));
}

struct phrase sources_list(const char *before_last)
{
    struct phrase list = {""};
    EACH_SOURCE (row) {
        const char *separator = row == table + COUNT_OF(table) - 1 ? before_last : ", ";
        if (row->name)
            list = phrase_of("%s%s%s", list.text, *list.text ? separator : "", row->name);
    }
    return list;
}

gt_status sources_parse(const char *list, const char *label, unsigned *sources)
{
    static const char separators[] = ", ";
    unsigned wanted = 0;
    unsigned unwanted = 0;

    for (const char *word = list ? list : ""; *(word += strspn(word, separators));) {
        bool negated = *word == '-';
        size_t length = strcspn(word, separators);
        unsigned bits = bits_named(word + negated, length - negated);
        if (!bits)
            return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s has \"%.*s\": expected %s or all", label,
                        (int)MIN(length, 100), word, sources_list(", ").text);
        *(negated ? &unwanted : &wanted) |= bits;
        word += length;
    }

    *sources = (unwanted && !wanted ? ALL_SOURCES : wanted) & ~unwanted;
    return GT_OK;
}

/* A bad list is reported where the settings are loaded. */
static void read_wanted_by_run(void)
{
    if (getenv("GPUTAP_RUN") &&
        sources_parse(getenv("GPUTAP_SOURCES"), "", &wanted_by_run) != GT_OK)
        wanted_by_run = ALL_SOURCES;
}

unsigned sources_wanted(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_wanted_by_run);
    return wanted_by_run | __atomic_load_n(&wanted_by_init, __ATOMIC_RELAXED);
}

bool sources_names_other_tool(const char *value)
{
    const char *file = value ? strrchr(value, '/') : NULL;
    return value && *value && !strstr(file ? file : value, "gputap");
}

bool sources_is_list_with_gputap(const char *value)
{
    char list[2 * PATH_MAX];
    snprintf(list, sizeof list, "%s", value && strchr(value, ',') ? value : "");
    bool found = false;
    for (char *rest = list, *name; (name = strsep(&rest, ","));)
        found |= *name && !sources_names_other_tool(name);
    return found;
}

/* From 2.32.6, NCCL takes a list of plugins. Ours is given its path, and the others stay. */
static void complete_list(const char *variable, const char *value, const char *path)
{
    char list[2 * PATH_MAX];
    struct buffer completed = {0};
    snprintf(list, sizeof list, "%s", value);
    for (char *rest = list; rest;) {
        const char *name = strsep(&rest, ",");
        name = *name && !sources_names_other_tool(name) ? path : name;
        buffer_append(&completed, name, strlen(name));
        buffer_append(&completed, rest ? "," : "", 1);
    }
    if (!completed.failed)
        setenv(variable, (const char *)completed.bytes, true);
    buffer_free(&completed);
}

void sources_set_variables(unsigned sources, const char *folder)
{
    EACH_SOURCE (row) {
        if (!row->variable || !(sources & bit_of(row)))
            continue;

        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, row->library);
        const char *taken = getenv(row->variable);
        bool takes_list = row->handler == &nccl_handler;
        if (takes_list && sources_is_list_with_gputap(taken))
            complete_list(row->variable, taken, path);
        else if (sources_names_other_tool(taken))
            log_warning("%s is not traced: %s names another tool, %s%s", row->name, row->variable,
                        taken,
                        takes_list ? ". From NCCL 2.32.6, you can add \",gputap\" to it" : "");
        else if (access(path, R_OK) != 0)
            log_warning("%s is not traced: %s is missing", row->name, path);
        else if (text_compare(taken, path) != 0)
            setenv(row->variable, path, true);
    }
}

void sources_start(unsigned sources)
{
    __atomic_store_n(&wanted_by_init, sources, __ATOMIC_RELAXED);

    Dl_info self;
    char path[PATH_MAX];
    const char *folder =
        sources && dladdr(table, &self) && realpath(self.dli_fname, path) ? dirname(path) : NULL;
    EACH_SOURCE (row)
        if (folder && !row->start)
            sources_set_variables(sources & bit_of(row), folder);

    EACH_SOURCE (row)
        if (row->start && (sources & bit_of(row)))
            row->start();
}

void sources_stop(void)
{
    sources_flush(FLUSH_ALL);
    EACH_SOURCE (row)
        if (row->stop)
            row->stop();
    __atomic_store_n(&wanted_by_init, 0, __ATOMIC_RELAXED);
}

void sources_flush(enum flush_depth depth)
{
    EACH_SOURCE (row)
        if (row->flush)
            row->flush(depth);
}

void sources_after_fork(void)
{
    EACH_SOURCE (row)
        if (row->after_fork)
            row->after_fork();
}

gt_status sources_add_handlers(struct host_threads *threads)
{
    gt_status status = GT_OK;
    EACH_SOURCE (row)
        if (status == GT_OK && row->handler)
            status = host_threads_add_handler(threads, row->handler);
    return status;
}
