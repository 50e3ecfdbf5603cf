/* Finds out whether an MPI launcher started this process, and if so loads the MPI module. */
#include "cli/common/command.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/phrase.h"
#include "runtime/identity.h"

static const struct peers_module *module;

/* A script that mpirun started may run gputap on one rank only, and MPI would then wait for ever
 * for the rest. In that case the parent process has the launcher's variables too. */
static bool parent_is_a_rank(void)
{
    FILE *file = fopen(phrase_of("/proc/%d/environ", (int)getppid()).text, "re");
    if (!file)
        return false;

    char *entry = NULL;
    size_t size = 0;
    bool found = false;
    while (!found && getdelim(&entry, &size, '\0', file) > 0)
        found = !strncmp(entry, "PMIX_RANK=", strlen("PMIX_RANK="));
    free(entry);
    fclose(file);
    return found;
}

const struct job_peers *peers_join(void)
{
    static struct job_peers peers;
    if (!getenv("PMIX_RANK") || identity_launcher_ranks() < 2 || parent_is_a_rank())
        return NULL;

    char path[PATH_MAX];
    cli_module_path("report-mpi.so", path, sizeof path);
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    module = library ? dlsym(library, "gputap_peers") : NULL;
    if (module && module->join(&peers))
        return &peers;

    log_warning("each rank reads all the files by itself: %s",
                module ? "MPI did not start" : dlerror());
    module = NULL;
    return NULL;
}

void peers_leave(void)
{
    if (module)
        module->leave();
}
