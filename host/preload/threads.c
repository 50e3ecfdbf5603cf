/* Under `gputap run`, makes sure that a handler can run when any thread crashes. The kernel kills a
 * process at once if the thread has blocked the signal, or has no stack left for a handler.
 *
 * Threads may start before the trace does, so this applies from the start of the process. It makes
 * bare system calls, since a sanitizer's wrappers fail on a thread that it has not yet seen. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "preload/ending.h"

/* The program's handlers with SA_ONSTACK run on it too. Only the pages in use take memory. */
enum { STACK_BYTES = 256 << 10 };

#define WRAPPED(X) X(sigprocmask) X(pthread_sigmask) X(pthread_create)

static struct {
    WRAPPED(NEXT_POINTER)
} next;

static bool is_under_run;
static pthread_key_t stack_key;

/* A new thread finds this at the bottom of its signal stack. */
struct start {
    void *(*run)(void *);
    void *argument;
};

static void *map_stack(void)
{
    long address = syscall(SYS_mmap, NULL, (size_t)STACK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0L);
    return address == -1 ? NULL : (void *)address;
}

/* A stack that the program or a sanitizer has given the thread is kept. */
static void use_stack(void *stack)
{
    stack_t present;
    if (syscall(SYS_sigaltstack, NULL, &present) == 0 && present.ss_flags & SS_DISABLE)
        syscall(SYS_sigaltstack, &(stack_t){.ss_sp = stack, .ss_size = STACK_BYTES}, NULL);
}

static void unmap_stack(void *stack)
{
    stack_t present;
    bool is_in_use = syscall(SYS_sigaltstack, NULL, &present) != 0 || present.ss_sp == stack;
    if (!is_in_use || syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        syscall(SYS_munmap, stack, (size_t)STACK_BYTES);
}

static void find_next(void)
{
    WRAPPED(NEXT_FIND)
}

__attribute__((constructor)) static void prepare_main_thread(void)
{
    find_next();
    is_under_run = getenv("GPUTAP_RUN") && pthread_key_create(&stack_key, unmap_stack) == 0;
    void *stack = is_under_run ? map_stack() : NULL;
    if (stack)
        use_stack(stack);
}

static void *run_with_stack(void *stack)
{
    struct start start = *(struct start *)stack;
    pthread_setspecific(stack_key, stack);
    use_stack(stack);
    return start.run(start.argument);
}

GT_API int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                          void *(*start_routine)(void *), void *arg)
{
    if (!next.pthread_create)
        find_next();

    struct start *stack = is_under_run ? map_stack() : NULL;
    if (!stack)
        return next.pthread_create(newthread, attr, start_routine, arg);

    *stack = (struct start){start_routine, arg};
    int error = next.pthread_create(newthread, attr, run_with_stack, stack);
    if (error)
        syscall(SYS_munmap, stack, (size_t)STACK_BYTES);
    return error;
}

/* Blocking these signals never held off a fault, so no program relies on it. */
static int set_mask(__typeof__(sigprocmask) *const *set, int how, const sigset_t *mask,
                    sigset_t *old)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    if (!*set)
        find_next();
    if (!is_under_run || !mask || how == SIG_UNBLOCK)
        return (*set)(how, mask, old);

    sigset_t without_faults = *mask;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&without_faults, faults[i]);
    return (*set)(how, &without_faults, old);
}

GT_API int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    return set_mask(&next.sigprocmask, how, set, oset);
}

GT_API int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    return set_mask(&next.pthread_sigmask, how, newmask, oldmask);
}
