/* Wraps _exit and exec, which skip the exit handlers, so as to complete the trace first. They may
 * be called after vfork and in signal handlers, so they neither allocate nor lock. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <gputap/host/types.h>

/* libgputap sets this once it is tracing. Atomic. */
GT_API void (*gt_private_before_exit)(void);

#define EXECS(X) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve)
#define POINTER(name) __typeof__(name) *(name);
#define FIND(name) \
    memcpy((void *)&next.name, (void *)&(void *){dlsym(RTLD_NEXT, #name)}, sizeof next.name);

static struct {
    EXECS(POINTER)
    POINTER(_exit)
} next;

__attribute__((constructor)) static void find_next(void)
{
    EXECS(FIND)
    FIND(_exit)
}

/* Another library's constructor may get here before ours has run. */
static void seal(void)
{
    if (!next._exit)
        find_next();

    void (*before_exit)(void) = __atomic_load_n(&gt_private_before_exit, __ATOMIC_ACQUIRE);
    if (before_exit)
        before_exit();
}

GT_API void _exit(int status)
{
    seal();
    next._exit(status);
    __builtin_unreachable();
}

GT_API void _Exit(int status)
{
    _exit(status);
}

#define DEFINE_EXEC(name, parameters, arguments) \
    GT_API int name parameters                   \
    {                                            \
        seal();                                  \
        return next.name arguments;              \
    }

DEFINE_EXEC(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
DEFINE_EXEC(execv, (const char *path, char *const argv[]), (path, argv))
DEFINE_EXEC(execvp, (const char *file, char *const argv[]), (file, argv))
DEFINE_EXEC(execvpe, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp))
DEFINE_EXEC(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))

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
