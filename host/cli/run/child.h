/* Running a command as if nothing stood between it and the caller. */
#ifndef CLI_RUN_CHILD_H
#define CLI_RUN_CHILD_H

/* Runs it with this process's streams, passes signals on, and returns its wait status. If it cannot
 * be run, this says why and exits as a shell would. */
int child_run(char **command);

/* Exits with that status, or dies of the same signal. */
_Noreturn void child_end_alike(int status);

#endif
