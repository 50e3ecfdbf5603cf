/* The parts of `gputap run`: running the command, and summing up its traces. */
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include <stdbool.h>

/* What is added to a trace path that names a folder. */
#define RUN_FILE_IN_FOLDER "/rank-%r.gtap"

/* Runs the command on this process's stdin, stdout and stderr, passes signals on, and returns its
 * wait status. If it cannot be run, this says why and exits as a shell would. */
int child_run(char **command);

/* Exits with the child's status, or dies of the same signal. */
_Noreturn void child_exit_as(int status);

/* Prints on stderr a summary of the traces that match `pattern` and have the run id `run`. */
void run_summary(const char *pattern, const char *run, bool other_ranks_running);

#endif
