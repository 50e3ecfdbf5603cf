/* Wraps _exit and exec, which skip the exit handlers, so as to complete the trace first. They may
 * be called after vfork and in signal handlers, so they neither allocate nor lock. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/ending.h"

/* A library that was built for an older glibc may be loaded with a newer one, which has this. */
#if !__GLIBC_PREREQ(2, 34)
int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);
#endif

#define EXECS(X) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat)

static struct {
    EXECS(NEXT_POINTER)
    NEXT_POINTER(daemon)
    NEXT_POINTER(_exit)
} next;

static struct ending_watcher *watchers; /* atomic */

void gt_private_watch_ending(struct ending_watcher *watcher)
{
    /* Pairs with the acquire in ending_seal. */
    watcher->next = __atomic_load_n(&watchers, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&watchers, &watcher->next, watcher, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    if (getenv("GPUTAP_RUN"))
        signals_catch_fatal();
}

bool ending_seal(enum ending ending, int signal_number)
{
    int callers_errno = errno;
    const struct ending_watcher *first = __atomic_load_n(&watchers, __ATOMIC_ACQUIRE);
    const struct ending_watcher *refuser = first;
    while (refuser && refuser->seal(ending, signal_number))
        refuser = refuser->next;
    for (; refuser && first != refuser; first = first->next)
        first->seal(ENDING_AVERTED, 0);

    errno = callers_errno;
    return !refuser;
}

bool ending_needs_this_thread(void)
{
    const struct ending_watcher *watcher = __atomic_load_n(&watchers, __ATOMIC_ACQUIRE);
    while (watcher && !watcher->needs_this_thread())
        watcher = watcher->next;
    return watcher;
}

static int bare_execveat(int fd, const char *path, char *const argv[], char *const envp[],
                         int flags)
{
    return (int)syscall(SYS_execveat, fd, path, argv, envp, flags);
}

static void find_next(void)
{
    EXECS(NEXT_FIND)
    next.execveat = next.execveat ? next.execveat : bare_execveat;
    NEXT_FIND(daemon)
    NEXT_FIND(_exit)
}

/* Another library's constructor may get here before ours has run. */
static void seal(enum ending ending)
{
    if (!next._exit)
        find_next();
    death_await();
    ending_seal(ending, 0);
    death_await();
}

static void seal_for_good(void)
{
    seal(ENDING_CERTAIN);
}

/* This handler is registered before the program's, and so runs after them. */
__attribute__((constructor)) static void start(void)
{
    find_next();
    at_quick_exit(seal_for_good);
}

GT_API void _exit(int status)
{
    seal_for_good();
    next._exit(status);
    __builtin_unreachable();
}

/* The parent leaves through the C library's own _exit. */
GT_API int daemon(int nochdir, int noclose)
{
    seal(ENDING_POSSIBLE);
    return next.daemon(nochdir, noclose);
}

GT_API void _Exit(int status)
{
    _exit(status);
}

#define DEFINE_EXEC(name, parameters, arguments) \
    GT_API int name parameters                   \
    {                                            \
        seal(ENDING_EXEC);                       \
        int result = next.name arguments;        \
        ending_seal(ENDING_AVERTED, 0);          \
        return result;                           \
    }

DEFINE_EXEC(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
DEFINE_EXEC(execv, (const char *path, char *const argv[]), (path, argv))
DEFINE_EXEC(execvp, (const char *file, char *const argv[]), (file, argv))
DEFINE_EXEC(execvpe, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp))
DEFINE_EXEC(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))
DEFINE_EXEC(execveat, (int fd, const char *path, char *const argv[], char *const envp[], int flags),
            (fd, path, argv, envp, flags))

static int exec_list(__typeof__(execve) *exec, bool has_environment, const char *file,
                     const char *first, va_list rest)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char *argv[count];
    argv[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(file, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_EXEC(name, first, exec, has_environment)             \
    GT_API int name(const char *first, const char *arg, ...)             \
    {                                                                    \
        va_list rest;                                                    \
        va_start(rest, arg);                                             \
        int result = exec_list(exec, has_environment, first, arg, rest); \
        va_end(rest);                                                    \
        return result;                                                   \
    }

DEFINE_LIST_EXEC(execl, path, execve, false)
DEFINE_LIST_EXEC(execle, path, execve, true)
DEFINE_LIST_EXEC(execlp, file, execvpe, false)
