/* Runs the command of `gputap run` as a child, and passes each signal on to it exactly once. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"
#include "cli/run/run.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static _Noreturn void give_up(const char *command)
{
    int error = errno;
    log_warning("cannot run %s: %s", command, strerror(error));
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* The child dies with this process, so that SIGKILL is passed on too. */
static pid_t fork_dependent(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(EXIT_CANNOT_RUN);
    return child;
}

/* Renames the witness. If `pkill -f` matched it, the signal would seem sent to the whole group. */
static void rename_witness(char **command)
{
    static const char name[] = "signal-witness";
    prctl(PR_SET_NAME, name);
    while (command[1])
        command++;

    size_t size = (size_t)(*command + strlen(*command) - program_invocation_name);
    memset(program_invocation_name, 0, size);
    snprintf(program_invocation_name, size, "%s", name);
}

/* Terminals and launchers signal the whole process group, and a second SIGINT would cut a job's
 * clean-up short. A signal does not say who else got it, so an idle member of the group, the
 * witness, is asked whether it did. Returns the socket to the witness, or -1. */
static int start_witness(char **command, pid_t *witness)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;

    *witness = fork_dependent();
    close(ends[*witness == 0 ? 0 : 1]);
    if (*witness != 0)
        return ends[0];

    rename_witness(command);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (stream != ends[1])
            close(stream);

    for (unsigned char number; read(ends[1], &number, 1) == 1;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        struct timespec timeout = clock_timespec(20 * NS_PER_MS);
        bool got = sigtimedwait(&one, NULL, &timeout) == number;
        send(ends[1], &got, 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static bool group_got(int witness, int number)
{
    bool got = false;
    return witness >= 0 &&
           send(witness, &(unsigned char){(unsigned char)number}, 1, MSG_NOSIGNAL) == 1 &&
           read(witness, &got, 1) == 1 && got;
}

/* The pipe closes if the exec succeeds, and otherwise carries its errno. */
static pid_t start_child(char **command, const sigset_t *mask, const struct sigaction *on_child)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork_dependent() : -1;
    if (child < 0)
        give_up(command[0]);

    if (child == 0) {
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(command[0], command);
        _exit(write(ends[1], &errno, sizeof errno) < 0);
    }

    int error;
    close(ends[1]);
    if (read(ends[0], &error, sizeof error) == sizeof error) {
        errno = error;
        give_up(command[0]);
    }
    close(ends[0]);
    return child;
}

/* Closes our stdin and stdout, so that the other end of a pipe sees when the child closes them. */
static void release_streams(void)
{
    int nothing = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; nothing > STDERR_FILENO && stream <= STDOUT_FILENO; stream++)
        dup2(nothing, stream);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

/* Job control's signals are not passed on, since they stop the whole group, this process too. */
int child_run(char **command)
{
    sigset_t passed;
    sigset_t before;
    struct sigaction on_child;
    sigfillset(&passed);
    sigdelset(&passed, SIGTSTP);
    sigdelset(&passed, SIGTTIN);
    sigdelset(&passed, SIGTTOU);
    sigprocmask(SIG_BLOCK, &passed, &before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    pid_t child = start_child(command, &before, &on_child);
    release_streams();
    pid_t witness = -1;
    int to_witness = start_witness(command, &witness);

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(&passed, NULL);
        if (number > 0 && number != SIGCHLD &&
            (!group_got(to_witness, number) || getpgid(child) != getpgrp()))
            kill(child, number);
    }

    close(to_witness);
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);

    /* What is still pending was meant for the child. From here, only its status counts. */
    while (sigtimedwait(&passed, NULL, &(struct timespec){0}) > 0)
        continue;
    sigaddset(&before, SIGPIPE);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

void child_exit_as(int status)
{
    if (!WIFSIGNALED(status))
        exit(WEXITSTATUS(status));

    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0); /* the child's core is the one that matters */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(WTERMSIG(status));
    exit(128 + WTERMSIG(status));
}
