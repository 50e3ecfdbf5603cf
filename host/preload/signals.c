/* Under `gputap run`, completes the trace before a signal kills the process.
 *
 * A handler stands in for each default action that is fatal. The functions that set actions are
 * wrapped, so the program sees only its own, and gets the stand-in back when it restores the
 * default. Its own handlers run as they would untraced. Nothing here allocates or locks. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/macros.h"
#include "preload/ending.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* sigset */

typedef void info_handler(int, siginfo_t *, void *);

#define SETTERS(X) X(signal) X(sysv_signal) X(sigset)

static struct {
    SETTERS(NEXT_POINTER)
    NEXT_POINTER(sigaction)
} next;

/* These are atomic. */
static bool is_catching;
static sighandler_t relayed[NSIG];
static info_handler *relayed_with_info[NSIG];

__attribute__((constructor)) static void find_next(void)
{
    SETTERS(NEXT_FIND)
    NEXT_FIND(sigaction)
}

static bool is_fatal(int number)
{
    static const int others[] = {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
                                 SIGCONT, SIGCHLD, SIGURG,  SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (number == others[i])
            return false;
    return number > 0 && number < NSIG;
}

static void adopt(int number);

/* When a handler of SIGABRT returns, abort restores the default action past the wrappers. */
static void after_relay(int number)
{
    int callers_errno = errno;
    if (number == SIGABRT)
        ending_seal(ENDING_POSSIBLE, number);
    errno = callers_errno;
}

/* These two call a handler of the program's. With SA_RESETHAND, the kernel has just restored the
 * default action. */
static void relay(int number)
{
    adopt(number);
    __atomic_load_n(&relayed[number], __ATOMIC_RELAXED)(number);
    after_relay(number);
}

static void relay_with_info(int number, siginfo_t *info, void *context)
{
    adopt(number);
    __atomic_load_n(&relayed_with_info[number], __ATOMIC_RELAXED)(number, info, context);
    after_relay(number);
}

/* Turns an action that the kernel has into the one that the program set. */
static void disguise(int number, struct sigaction *action)
{
    if (action->sa_sigaction == death_by_signal)
        *action = (struct sigaction){.sa_handler = SIG_DFL};
    else if (action->sa_handler == relay)
        action->sa_handler = __atomic_load_n(&relayed[number], __ATOMIC_RELAXED);
    else if (action->sa_sigaction == relay_with_info)
        action->sa_sigaction = __atomic_load_n(&relayed_with_info[number], __ATOMIC_RELAXED);
}

/* Does the reverse. Returns false if the action needs no change. */
static bool stand_in(int number, struct sigaction *action)
{
    if (action->sa_handler == SIG_DFL) {
        *action = (struct sigaction){.sa_sigaction = death_by_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigfillset(&action->sa_mask);
        return true;
    }

    bool default_may_return = number == SIGABRT || action->sa_flags & SA_RESETHAND;
    if (!default_may_return || action->sa_handler == SIG_IGN || action->sa_handler == relay ||
        action->sa_sigaction == relay_with_info || action->sa_sigaction == death_by_signal)
        return false;

    if (action->sa_flags & SA_SIGINFO) {
        __atomic_store_n(&relayed_with_info[number], action->sa_sigaction, __ATOMIC_RELAXED);
        action->sa_sigaction = relay_with_info;
    } else {
        __atomic_store_n(&relayed[number], action->sa_handler, __ATOMIC_RELAXED);
        action->sa_handler = relay;
    }
    return true;
}

/* Replaces the signal's present action, if need be. The first process of a PID namespace is left
 * alone, since default actions do not kill it. */
static void adopt(int number)
{
    struct sigaction seen;
    if (!__atomic_load_n(&is_catching, __ATOMIC_RELAXED) || !is_fatal(number) || getpid() == 1)
        return;

    int callers_errno = errno;
    if (next.sigaction(number, NULL, &seen) == 0) {
        struct sigaction ours = seen;
        struct sigaction replaced;
        if (stand_in(number, &ours) && next.sigaction(number, &ours, &replaced) == 0 &&
            replaced.sa_handler != seen.sa_handler)
            next.sigaction(number, &replaced, NULL); /* another thread has just set it */
    }
    errno = callers_errno;
}

void signals_restore_default(int number)
{
    next.sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

void signals_catch_fatal(void)
{
    if (!next.sigaction)
        find_next();
    __atomic_store_n(&is_catching, true, __ATOMIC_RELAXED);
    for (int number = 1; number < NSIG; number++)
        adopt(number);
}

/* Another library's constructor may get to these before ours has run. */
GT_API int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    if (!next.sigaction)
        find_next();

    int result = next.sigaction(sig, act, oact);
    if (result == 0 && oact)
        disguise(sig, oact);
    if (result == 0 && act)
        adopt(sig);
    return result;
}

static sighandler_t set_handler(__typeof__(signal) *const *setter, int number, sighandler_t handler)
{
    if (!next.sigaction)
        find_next();

    struct sigaction old = {.sa_handler = (*setter)(number, handler)};
    if (old.sa_handler != SIG_ERR) {
        disguise(number, &old);
        adopt(number);
    }
    return old.sa_handler;
}

#define DEFINE_SETTER(name, real)                                      \
    GT_API sighandler_t wrap_##name(int, sighandler_t) __asm__(#name); \
    sighandler_t wrap_##name(int number, sighandler_t handler)         \
    {                                                                  \
        return set_handler(&next.real, number, handler);               \
    }

DEFINE_SETTER(signal, signal)
DEFINE_SETTER(bsd_signal, signal)
DEFINE_SETTER(sysv_signal, sysv_signal)
DEFINE_SETTER(__sysv_signal, sysv_signal) /* what `signal` is in strict ISO C */
DEFINE_SETTER(sigset, sigset)
