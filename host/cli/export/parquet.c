/* Writes the table of events as Parquet. That is the work of pyarrow, so this starts Python. */
#include "cli/export/tables.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/phrase.h"
#include "cli/common/command.h"

/* Python would otherwise import any file of the current folder that has a module's name. */
static const char SCRIPT[] =
    "import sys; sys.path = list(filter(None, sys.path))\n"
    "try: from gputap import _parquet\n"
    "except ImportError as error: sys.exit(f'gputap: {sys.executable}: {error}')\n"
    "_parquet.main()";

static void run_python(const char **arguments, const struct output *output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(fileno(output->stream), STDOUT_FILENO);
    execvp(arguments[0], (char *const *)arguments);
    log_warning("%s: %s", arguments[0], strerror(errno));
    _exit(EXIT_FAILURE);
}

gt_status parquet_export(const struct job_request *request, const struct output *output)
{
    const struct window *window = &request->window;
    struct phrase numbers =
        phrase_of("%" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64, window->from_ns, window->to_ns,
                  window->first_step, window->last_step);
    const char *python = text_of_variable("GPUTAP_PYTHON");
    const char *first[] = {python ? python : "python3", "-c", SCRIPT, numbers.text,
                           text_or_empty(request->step_name)};

    const char **arguments =
        (const char **)calloc(COUNT_OF(first) + request->path_count + 1, sizeof(char *));
    if (!arguments)
        return FAIL_NO_MEMORY();
    memcpy((void *)arguments, (const void *)first, sizeof first);
    for (size_t i = 0; i < request->path_count; i++)
        arguments[COUNT_OF(first) + i] = request->paths[i];

    /* An ignored SIGCHLD is inherited, and would hide how Python ended. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0)
        run_python(arguments, output);
    free((void *)arguments);

    int ending;
    if (child < 0 || waitpid(child, &ending, 0) < 0)
        return FAIL(GT_ERROR_SYSTEM, "cannot run Python: %s", strerror(errno));
    if (ending == 0)
        return GT_OK;

    bool is_missing = WIFEXITED(ending) && WEXITSTATUS(ending) == EXIT_FAILURE;
    return FAIL(GT_ERROR_UNAVAILABLE, "%s is not written%s", output->path,
                is_missing ? ": Parquet needs the Python packages gputap and pyarrow" : "");
}
