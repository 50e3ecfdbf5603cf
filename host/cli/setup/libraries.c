/* Checks that gputap's own files, NCCL and MPI load, and that their versions fit. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/phrase.h"
#include "cli/common/command.h"
#include "cli/setup/checks.h"
#include "runtime/sources.h"
#include "source/nccl/interface.h"

/* Versions, as ncclGetVersion gives them. */
enum { NCCL_WITH_PROFILER = 22300, NCCL_WITH_CHANNELS = 22600 };

static const char REINSTALL[] = "Install gputap again, and keep its bin and lib folders together.";

/* Opens a file relative to lib/gputap. On a failure, it sets the check and returns NULL. */
static void *open_own(struct check *check, const char *file, const char *remedy)
{
    char path[PATH_MAX];
    cli_module_path(file, path, sizeof path);
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        check_set(check, CHECK_FAILED, access(path, F_OK) == 0 ? remedy : REINSTALL, "%s.",
                  dlerror());
    return library;
}

void probe_files(struct check *check)
{
    void *library = open_own(check, "../libgputap.so.0", REINSTALL);
    if (!library || !open_own(check, "libgputap-inject.so", REINSTALL) ||
        !open_own(check, "libgputap-preload.so", REINSTALL))
        return;

    const char *(*version)(void);
    const char *file = check_find(library, "gt_version", (void *)&version);
    char path[PATH_MAX];
    if (!file || strcmp(version(), gt_version()) != 0)
        check_set(check, CHECK_FAILED, REINSTALL, "This program is version %s, and its library %s.",
                  gt_version(), file ? version() : "has none");
    else
        check_set(check, CHECK_OK, NULL, "gputap %s, with %s and the modules of gputap run.",
                  gt_version(), realpath(file, path) ? path : file);
}

static void check_collectives(struct check *check, const char *name, const char *file)
{
    char remedy[256];
    void *library = dlopen(file, RTLD_NOW);
    if (!library) {
        const char *error = dlerror();
        snprintf(remedy, sizeof remedy,
                 "If the job has its own %s, as PyTorch does, put its folder on "
                 "LD_LIBRARY_PATH to check it.",
                 name);
        if (check_is_not_installed(error, file))
            check_set(check, CHECK_ABSENT, remedy, "%s is not on the library path.", file);
        else
            check_set(check, CHECK_FAILED, "Reinstall it, with what it depends on.", "%s.", error);
        return;
    }

    int (*get_version)(int *version);
    int version = 0;
    const char *path = check_find(library, "ncclGetVersion", (void *)&get_version);
    snprintf(remedy, sizeof remedy, "Use %s 2.27 or later.", name);
    if (!path || get_version(&version) != 0) {
        check_set(check, CHECK_FAILED, remedy, "%s does not give its version.", file);
        return;
    }

    /* Up to 2.8, the major version is counted in thousands. */
    int major = version < 10000 ? 1000 : 10000;
    enum outcome outcome = CHECK_OK;
    const char *verdict = "has the profiler interface";
    if (version < NCCL_WITH_PROFILER) {
        outcome = CHECK_FAILED;
        verdict = "has no profiler interface, which came in 2.23";
    } else if (version < NCCL_WITH_CHANNELS) {
        outcome = CHECK_WARNING;
        verdict = "lets collectives be counted, but not timed";
    }
    check_set(check, outcome, outcome == CHECK_OK ? NULL : remedy, "%s %d.%d.%d, in %s, %s.", name,
              version / major, version % major / 100, version % 100, path, verdict);
}

void probe_nccl(struct check *check)
{
    check_collectives(check, "NCCL", "libnccl.so.2");
}

void probe_rccl(struct check *check)
{
    check_collectives(check, "RCCL", "librccl.so.1");
}

void probe_plugin(struct check *check)
{
    void *plugin = open_own(check, "../libnccl-profiler-gputap.so", REINSTALL);
    if (!plugin || !open_own(check, "../librccl-profiler-gputap.so", REINSTALL))
        return;

    for (int version = 1; version <= NCCL_NEWEST_VERSION; version++) {
        struct phrase name = phrase_of("ncclProfiler_v%d", version);
        if (!dlsym(plugin, name.text)) {
            check_set(check, CHECK_FAILED, REINSTALL, "The plugin has no %s.", name.text);
            return;
        }
    }

    const char *named = getenv("NCCL_PROFILER_PLUGIN");
    bool is_listed = sources_is_list_with_gputap(named);
    if (!is_listed && sources_names_other_tool(named))
        check_set(check, CHECK_WARNING, "Unset it, or from NCCL 2.32.6 add \",gputap\" to it.",
                  "NCCL_PROFILER_PLUGIN names another tool, %s.", named);
    else if (!is_listed && named && strchr(named, '/') && !dlopen(named, RTLD_NOW))
        check_set(check, CHECK_FAILED, "Correct it, or unset it and use gputap run.",
                  "NCCL_PROFILER_PLUGIN does not load: %s.", dlerror());
    else
        check_set(check, CHECK_OK, NULL,
                  "The plugin for NCCL and RCCL loads, with versions 1 to %d of the interface.",
                  NCCL_NEWEST_VERSION);
}

#ifdef GPUTAP_MPI_SONAME

/* Reads the first line of `mpirun --version`. It leaves `text` empty if there is no mpirun. */
static void ask_launcher(char *text, size_t size)
{
    int ends[2];
    *text = '\0';
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawnp(&(pid_t){0}, "mpirun", &actions, NULL, (char *[]){"mpirun", "--version", NULL},
                 environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    ssize_t got = read(ends[0], text, size - 1);
    text[MAX(got, 0)] = '\0';
    text[strcspn(text, "\n")] = '\0';
    close(ends[0]);
}

static bool is_open_mpi(const char *version)
{
    return strstr(version, "Open MPI") || strstr(version, "OpenRTE");
}

void probe_mpi(struct check *check)
{
    static const char rebuild[] =
        "Put the MPI that has " GPUTAP_MPI_SONAME " on PATH and "
        "LD_LIBRARY_PATH, or build gputap with the one that the job uses.";
    void *tracer = open_own(check, "../libgputap-mpi.so", rebuild);
    if (!tracer && check_is_not_installed(check->detail, GPUTAP_MPI_SONAME))
        check->outcome = CHECK_ABSENT;
    if (!tracer || !open_own(check, "report-mpi.so", rebuild))
        return;

    /* MPICH's version text can be this long. The standard allows this call before MPI_Init. */
    char version[8192] = "";
    int (*get_version)(char *version, int *length);
    if (!check_find(tracer, "PMPI_Get_library_version", (void *)&get_version) ||
        get_version(version, &(int){0}) != 0) {
        check_set(check, CHECK_FAILED, rebuild, GPUTAP_MPI_SONAME " does not give its version.");
        return;
    }
    version[strcspn(version, ",\n")] = '\0';

    char launcher[256];
    ask_launcher(launcher, sizeof launcher);
    if (*launcher && is_open_mpi(launcher) != is_open_mpi(version))
        check_set(check, CHECK_WARNING, rebuild,
                  "gputap was built for %.200s, but the mpirun here says \"%s\".", version,
                  launcher);
    else
        check_set(check, CHECK_OK, NULL, "gputap was built for %s, which here is %.200s.",
                  GPUTAP_MPI_SONAME, version);
}

#else

void probe_mpi(struct check *check)
{
    check_set(check, CHECK_ABSENT, "To trace MPI's calls, build gputap with the job's MPI.",
              "gputap was built for no shared MPI library.");
}

#endif
