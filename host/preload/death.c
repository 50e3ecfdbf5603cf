/* Handles a fatal signal: completes the trace, and then lets the signal kill the process. */
#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "preload/ending.h"

enum { MAX_DELAYS = 40, DELAY_NS = 200000 };

/* These are atomic. A forked child inherits them, so the first is an id and not a flag. */
static pid_t dying_process;
static unsigned delays;

/* The wait has an end, since a debugger can withhold the signal. */
void death_await(void)
{
    for (int waited_ms = 0; waited_ms < 10000; waited_ms++) {
        pid_t dying = __atomic_load_n(&dying_process, __ATOMIC_RELAXED);
        if (!dying || dying != getpid())
            return;
        usleep(1000);
    }
}

__attribute__((destructor)) static void before_exit(void)
{
    death_await();
}

static bool has_interrupted_a_system_call(const ucontext_t *context)
{
#if defined __x86_64__
    return context->uc_mcontext.gregs[REG_RAX] == -EINTR;
#elif defined __aarch64__
    return (long)context->uc_mcontext.regs[0] == -EINTR;
#else
    return context != NULL;
#endif
}

/* A signal from elsewhere might as well have come a moment later. That is not so of a fault, of a
 * signal that the process raised, or of one that the program would notice as EINTR. */
static bool can_wait(int number, const siginfo_t *info, const ucontext_t *context)
{
    bool is_from_elsewhere =
        info->si_code == SI_USER || info->si_code == SI_QUEUE
            ? info->si_pid != getpid()
            : info->si_code == SI_TIMER || (info->si_code == SI_KERNEL && number != SIGSEGV &&
                                            number != SIGBUS && number != SIGTRAP);
    return is_from_elsewhere && !has_interrupted_a_system_call(context) &&
           __atomic_fetch_add(&delays, 1, __ATOMIC_RELAXED) < MAX_DELAYS;
}

/* These are bare system calls, since the C library's timer_create may allocate. */
static bool send_again_soon(int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec soon = {.it_value.tv_nsec = DELAY_NS};
    int timer;
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &soon, NULL) == 0;
}

/* The signal is sent again with its own details, and arrives as the handler returns. So a core file
 * has the address of the fault and the registers of the code that was interrupted. */
static void die_on_return(int number, siginfo_t *info, ucontext_t *context)
{
    signals_restore_default(number);
    for (int other = 1; other < NSIG; other++)
        sigaddset(&context->uc_sigmask, other);
    sigdelset(&context->uc_sigmask, number);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0)
        raise(number);
}

/* If the trace needs a lock that the interrupted code holds, such as malloc's, that code is let run
 * a little further. */
static void seal_and_die(int number, siginfo_t *info, ucontext_t *context)
{
    if (__atomic_exchange_n(&dying_process, getpid(), __ATOMIC_RELAXED) == getpid())
        death_await();

    enum ending ending = can_wait(number, info, context) ? ENDING_PATIENT : ENDING_CERTAIN;
    bool is_put_off = !ending_seal(ending, number);
    if (is_put_off && send_again_soon(number)) {
        __atomic_store_n(&dying_process, 0, __ATOMIC_RELAXED);
    } else {
        if (is_put_off)
            ending_seal(ENDING_CERTAIN, number);
        die_on_return(number, info, context);
    }
}

/* gputap's threads leave the signals of faults open. If one was sent to the whole process, they
 * pass it on to a thread of the job's. */
void death_by_signal(int number, siginfo_t *info, void *context)
{
    int callers_errno = errno;
    bool is_for_any_thread =
        info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TIMER;
    if (is_for_any_thread && ending_needs_this_thread()) {
        sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
        kill(getpid(), number);
    } else {
        seal_and_die(number, info, context);
    }
    errno = callers_errno;
}
