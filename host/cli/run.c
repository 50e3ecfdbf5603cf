/* `gputap run`: traces a program that was not changed. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io/file_kind.h"
#include "cli/common/command.h"
#include "cli/run/run.h"
#include "runtime/identity.h"
#include "runtime/settings.h"
#include "runtime/sources.h"

static const char PRELOAD[] = "libgputap-preload.so";

/* Adds an item to the start or the end of a variable that is a list with colons. */
static void add_to_list(const char *name, const char *item, bool first)
{
    const char *rest = text_of_variable(name);
    char *list;
    if (asprintf(&list, "%s%s%s", first || !rest ? item : rest, rest ? ":" : "",
                 !rest ? "" : (first ? rest : item)) < 0)
        return;
    setenv(name, list, true);
    free(list);
}

/* Makes an id that no other `gputap run` has. */
static void make_id(char *id, size_t size)
{
    char now[32];
    strftime(now, sizeof now, "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    snprintf(id, size, "%s-%d", now, (int)getpid());
}

/* Names the default folder. Ranks that a launcher started, each under its own gputap, must all get
 * the same name. Returns whether this process is such a rank. */
static bool name_run(char *run, size_t size)
{
    const char *job = text_of_variable("PMIX_NAMESPACE");
    const char *step = NULL;
    char agent[32];
    snprintf(agent, sizeof agent, "%d", (int)getppid());

    if (text_of_variable("TORCHELASTIC_RUN_ID")) {
        job = text_of_variable("TORCHELASTIC_RUN_ID");
        step = strcmp(job, "none") == 0 ? agent : text_of_variable("TORCHELASTIC_RESTART_COUNT");
    } else if (!job && text_of_variable("SLURM_STEP_ID")) {
        job = text_of_variable("SLURM_JOB_ID");
        step = text_of_variable("SLURM_STEP_ID");
    }

    /* The launchers of MPICH and Intel MPI give a job no id. */
    job = !job && text_of_variable("PMI_SIZE") ? "mpi" : job;

    /* A Slurm allocation's shell has these variables too, although its commands are not ranks. */
    if (!job || identity_launcher_ranks() < 2) {
        make_id(run, size);
        return false;
    }

    snprintf(run, size, "%.64s%s%.16s", job, step ? "." : "", step ? step : "");
    for (char *next = run; *next; next++)
        if (!strchr("._-", *next) && !isalnum((unsigned char)*next))
            *next = '-';
    return true;
}

/* Fails for a bad pattern, or if this rank's trace would land on a file of another kind. */
static gt_status check_pattern(const char *pattern, int64_t rank)
{
    struct catalog catalog = {0};
    struct process process = {0};
    struct buffer path = {0};
    identity_fill(&process, &catalog, rank);

    gt_status status = identity_expand(&process, pattern, TRACE_PATH_LABEL, &path);
    if (status == GT_OK)
        status = file_check_replaceable(buffer_text(&path), FILE_GTAP);
    buffer_free(&path);
    catalog_free(&catalog);
    return status;
}

/* Makes the pattern of the trace path. It is absolute, since the job may change its folder. */
static gt_status make_pattern(const char *path, int64_t rank, struct buffer *pattern)
{
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return FAIL(GT_ERROR_SYSTEM, "cannot tell the current folder: %s", strerror(errno));

    for (const char *next = folder; *next; next++)
        buffer_append(pattern, *next == '%' ? "%%" : next, *next == '%' ? 2 : 1);
    buffer_append(pattern, "/", *folder && strcmp(folder, "/") != 0);
    buffer_append(pattern, path, strlen(path));

    struct stat about;
    if (text_ends_with(path, "/") || (stat(path, &about) == 0 && S_ISDIR(about.st_mode))) {
        const char *file = &RUN_FILE_IN_FOLDER[text_ends_with(path, "/")];
        buffer_append(pattern, file, strlen(file));
    }
    buffer_terminate(pattern);

    return pattern->failed ? FAIL_NO_MEMORY() : check_pattern(buffer_text(pattern), rank);
}

/* Has each Python process run the sitecustomize.py in that folder, which waits for Triton. */
static void inject_into_python(const char *modules, const char *kernels)
{
    char folder[PATH_MAX + sizeof "/python"];
    snprintf(folder, sizeof folder, "%s/python", modules);
    add_to_list("PYTHONPATH", folder, true);
    setenv("_GPUTAP_KERNELS", kernels, true);
}

/* Sets the variables that load gputap's libraries into the program. */
static gt_status inject(unsigned sources, const char *kernels)
{
    char modules[PATH_MAX];
    char preload[PATH_MAX + sizeof PRELOAD];
    cli_module_path("", modules, sizeof modules);
    char resolved[PATH_MAX];
    char *folder = realpath(modules, resolved);
    snprintf(preload, sizeof preload, "%s/%s", folder ? folder : modules, PRELOAD);
    if (!folder || access(preload, R_OK) != 0)
        return FAIL(GT_ERROR_UNAVAILABLE, "%s is missing: gputap is not fully installed", preload);

    /* LD_PRELOAD has no way to quote a space. */
    if (strchr(folder, ' '))
        add_to_list("LD_LIBRARY_PATH", folder, false);
    add_to_list("LD_PRELOAD", strchr(folder, ' ') ? PRELOAD : preload, false);

    /* AddressSanitizer would refuse to start behind a preloaded library. */
    add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);

    if (kernels)
        inject_into_python(folder, kernels);

    *strrchr(folder, '/') = '\0';
    sources_set_variables(sources, folder);
    return GT_OK;
}

/* Bad settings are refused before the job starts, rather than by each of its processes. */
static gt_status prepare(const char *output, const char *kernels, const char *name, const char *id,
                         struct buffer *pattern, bool *enabled)
{
    struct settings settings;
    gt_status status = settings_load(&settings, NULL);
    if (status != GT_OK)
        return status;

    char folder[256];
    snprintf(folder, sizeof folder, "gputap-%s/", name);
    output = output ? output : settings.values.trace;
    *enabled = settings.values.enable != GT_OFF;
    const char *sources = settings.values.sources;

    status = make_pattern(output ? output : folder, (int64_t)settings.values.rank, pattern);
    if (status == GT_OK && *enabled) {
        setenv("GPUTAP_TRACE", buffer_text(pattern), true);
        setenv("GPUTAP_RUN", id, true);
        setenv("GPUTAP_SOURCES", sources ? sources : "all", true);
        status = inject(sources ? settings.sources : ALL_SOURCES, kernels);
    }
    settings_free(&settings);
    return status;
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"sources", required_argument, NULL, 's'},
        {"kernels", required_argument, NULL, 'k'},
        {"quiet", no_argument, NULL, 'q'},
        {0},
    };

    const char *output = NULL;
    const char *kernels = NULL;
    bool quiet = false;
    for (int letter; (letter = cli_next_option(command, argc, argv, "+o:q", options)) != -1;) {
        if (letter == 'o')
            output = optarg;
        else if (letter == 'k' && kernels)
            return cli_bad_usage(command, "--kernels is given twice: put commas between patterns");
        else if (letter == 'k')
            kernels = optarg;
        else if (letter == 'q')
            quiet = true;
        else if (sources_parse(optarg, "--sources", &(unsigned){0}) == GT_OK)
            setenv("GPUTAP_SOURCES", optarg, true);
        else
            return cli_bad_usage(command, "%s", gt_last_error());
    }
    if (output && !*output)
        return cli_bad_usage(command, "-o is empty");
    if (kernels && !kernels[strspn(kernels, ",")])
        return cli_bad_usage(command, "--kernels is empty");
    if (optind == argc)
        return cli_bad_usage(command, "no command is named");

    char name[128];
    bool is_rank = name_run(name, sizeof name);

    char id[64];
    make_id(id, sizeof id);

    bool enabled = false;
    struct buffer pattern = {0};
    if (prepare(output, kernels, name, id, &pattern, &enabled) != GT_OK) {
        buffer_free(&pattern);
        return cli_failed();
    }

    int status = child_run(argv + optind);
    if (enabled && !quiet && (!is_rank || identity_launcher_rank() == 0))
        run_summary(buffer_text(&pattern), id, is_rank);
    buffer_free(&pattern);
    child_exit_as(status);
}

static void print_details(void)
{
    printf("Each process that uses CUDA, HIP, NVTX, NCCL, MPI or gputap gets a trace.\n\n"
           "  -o TRACE        A file, or a folder/ for one of each rank; by default a new folder.\n"
           "                  %%r is the rank, %%p the process id and %%h the host.\n"
           "  --sources LIST  Only some of %s; -mpi is all but that.\n"
           "  --kernels GLOB  Also time each block and each of Proton's scopes, in the Triton\n"
           "                  kernels whose names match. Commas separate several patterns.\n"
           "  -q              Print no summary.\n",
           sources_list(" and ").text);
}

const struct command run_command = {
    .name = "run",
    .arguments = "[-o TRACE] [--sources LIST] [--kernels GLOB] [-q] -- COMMAND...",
    .summary = "Traces a program that was not changed.",
    .print_details = print_details,
    .run = run,
};
