/* Choosing sources from their table, and starting and stopping them. */
#include "runtime/sources.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/hooks.h"
#include "runtime/runtime.h"
#include "source/cupti/cupti.h"

static const struct {
    const char *name;
    const char *variable; /* that names `file`, or NULL */
    const char *file;
} table[SOURCES] = {
    [SOURCE_CUDA] = {"cuda", "CUDA_INJECTION64_PATH", "gputap/libgputap-inject.so"},
    [SOURCE_NVTX] = {"nvtx", "NVTX_INJECTION64_PATH", "gputap/libgputap-inject.so"},
    [SOURCE_HIP] = {"hip", NULL, NULL},
    [SOURCE_NCCL] = {"nccl", "NCCL_PROFILER_PLUGIN", "libnccl-profiler-gputap.so"},
    [SOURCE_MPI] = {"mpi", NULL, NULL},
};

static unsigned bits_of(const char *word, size_t length)
{
    for (int source = 0; source < SOURCES; source++)
        if (strlen(table[source].name) == length && !strncasecmp(word, table[source].name, length))
            return 1U << source;
    return length == strlen("all") && !strncasecmp(word, "all", length) ? ALL_SOURCES : 0;
}

gt_status sources_parse(const char *list, const char *label, unsigned *sources)
{
    static const char separators[] = ", ";
    unsigned wanted = 0;
    unsigned unwanted = 0;

    for (const char *word = list ? list : ""; *(word += strspn(word, separators));) {
        bool negated = *word == '-';
        size_t length = strcspn(word, separators);
        unsigned bits = bits_of(word + negated, length - negated);
        if (!bits)
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "%s has \"%.*s\": expected cuda, nvtx, hip, nccl, mpi or all", label,
                        (int)MIN(length, 100), word);
        *(negated ? &unwanted : &wanted) |= bits;
        word += length;
    }

    *sources = (unwanted && !wanted ? ALL_SOURCES : wanted) & ~unwanted;
    return GT_OK;
}

bool sources_names_other_tool(const char *value)
{
    const char *file = value ? strrchr(value, '/') : NULL;
    return value && *value && !strstr(file ? file : value, "gputap");
}

void sources_set_variables(unsigned sources, const char *folder)
{
    for (int source = 0; source < SOURCES; source++) {
        const char *variable = table[source].variable;
        if (!variable || !(sources >> source & 1))
            continue;

        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, table[source].file);
        const char *taken = getenv(variable);
        if (sources_names_other_tool(taken))
            say("%s is not traced: %s names another tool, %s", table[source].name, variable, taken);
        else if (access(path, R_OK) != 0)
            say("%s is not traced: %s is missing", table[source].name, path);
        else if (text_compare(taken, path) != 0)
            setenv(variable, path, true);
    }
}

void gt_private_start_cupti(void)
{
    static pthread_once_t after_driver = PTHREAD_ONCE_INIT;
    if (cupti_start() == GT_OK)
        pthread_once(&after_driver, runtime_end_at_exit);
    else
        SAY_ONCE("CUDA's calls, kernels and copies are not traced: %s", gt_last_error());
}

void sources_start(unsigned sources)
{
    hooks_start(sources);

    Dl_info self;
    char path[PATH_MAX];
    if (sources && dladdr(table, &self) && realpath(self.dli_fname, path))
        sources_set_variables(sources & ~(1U << SOURCE_CUDA), dirname(path));

    if (sources >> SOURCE_CUDA & 1)
        gt_private_start_cupti();
}

void sources_stop(void)
{
    cupti_stop();
    hooks_stop();
}
