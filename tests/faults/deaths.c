/* Ends a process in each way that it can end by itself. */
#include "faults/deaths.h"

#include <dirent.h>
#include <gputap/gputap.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

enum { STATUS = 9 };

static volatile int *volatile nowhere;
static void (*volatile release)(void *) = free;

static void say(const char *line)
{
    if (write(STDOUT_FILENO, line, strlen(line)) < 0)
        _exit(1);
}

static void fault(void)
{
    *nowhere = 1;
}

static int descend(volatile const char *above) // NOLINT(misc-no-recursion)
{
    volatile char frame[512] = {*above};
    return nowhere ? 0 : descend(frame) + frame[1];
}

static void overflow(void)
{
    descend("");
}

/* The C library notices, and aborts with its heap locked. */
static void free_twice(void)
{
    void *block = malloc(4000);
    void *after = malloc(4000);
    release(block);
    release(block);
    release(after);
}

static void fault_with_signals_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    fault();
}

static void *call(void *function)
{
    (*(void (**)(void))function)();
    return NULL;
}

static void on_a_thread(void (*function)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, call, (void *)&function);
    pthread_join(thread, NULL);
}

static void overflow_on_a_thread(void)
{
    on_a_thread(overflow);
}

static void fault_on_a_thread_with_signals_blocked(void)
{
    on_a_thread(fault_with_signals_blocked);
}

static void note_and_return(int number)
{
    (void)number;
    say("handled\n");
}

static void note_with_info(int number, siginfo_t *info, void *context)
{
    (void)context;
    say(info->si_signo == number && !info->si_addr ? "handled at NULL\n" : "wrong details\n");
}

static void note_and_raise(int number)
{
    say(signal(number, SIG_DFL) == note_and_raise ? "handled\n" : "not my handler\n");
    raise(number);
}

static void note_and_exit(int number)
{
    note_and_return(number);
    _exit(STATUS);
}

/* Python and Open MPI install a handler only where they find the default action. */
static void handle_and_raise(void)
{
    struct sigaction old;
    sigaction(SIGTERM, NULL, &old);
    if (old.sa_handler == SIG_DFL && signal(SIGTERM, note_and_raise) == SIG_DFL)
        raise(SIGTERM);
}

static void handle_and_exit(void)
{
    signal(SIGTERM, note_and_exit);
    raise(SIGTERM);
}

static void handle_a_fault_once(void)
{
    struct sigaction once = {.sa_sigaction = note_with_info,
                             .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    sigaction(SIGSEGV, &once, NULL);
    sigaction(SIGSEGV, NULL, &once);
    if (once.sa_sigaction == note_with_info)
        fault();
}

static void handle_abort(void)
{
    signal(SIGABRT, note_and_return);
    abort();
}

static void survive_signals(void)
{
    signal(SIGTERM, SIG_IGN);
    signal(SIGABRT, note_and_return);
    raise(SIGTERM);
    raise(SIGABRT);
    raise(SIGCHLD);
    exit(STATUS);
}

static void faulty_diagnostic(struct gt_diagnostic *result, void *unused)
{
    (void)result, (void)unused;
    fault();
}

static void fault_in_a_callback(void)
{
    gt_diagnostic_add(&(struct gt_diagnostic_options){
        .size = sizeof(struct gt_diagnostic_options), .name = "faulty", .run = faulty_diagnostic});
    sleep(100);
}

static void fault_on_the_polling_thread(void)
{
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        char text[300];
        snprintf(text, sizeof text, "/proc/self/task/%s/comm", entry->d_name);
        FILE *name = fopen(text, "r");
        if (name && fgets(text, sizeof text, name) && strcmp(text, "gputap-poll\n") == 0)
            syscall(SYS_tgkill, getpid(), strtol(entry->d_name, NULL, 10), SIGSEGV);
        if (name)
            fclose(name);
    }
    if (threads)
        closedir(threads);
    sleep(2);
}

static void flood_the_log(void)
{
    for (int i = 0; i < 5000; i++)
        GT_LOG_ERROR("flood", "error %d", i);
    GT_LOG_CRITICAL("flood", "last words");
    abort();
}

static void exit_normally(void)
{
    exit(STATUS);
}

static void exit_at_once(void)
{
    _exit(STATUS);
}

static void exit_quickly(void)
{
    quick_exit(STATUS);
}

static void become_a_shell(void)
{
    execlp("sh", "sh", "-c", "exit 9", (char *)NULL);
}

void die(const char *way)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"exit", exit_normally},
        {"_exit", exit_at_once},
        {"quick_exit", exit_quickly},
        {"exec", become_a_shell},
        {"abort", abort},
        {"fault", fault},
        {"double free", free_twice},
        {"overflow", overflow},
        {"overflow on a thread", overflow_on_a_thread},
        {"fault with signals blocked", fault_on_a_thread_with_signals_blocked},
        {"fault in a callback", fault_in_a_callback},
        {"fault on the polling thread", fault_on_the_polling_thread},
        {"handler raises", handle_and_raise},
        {"handler exits", handle_and_exit},
        {"handler for one fault", handle_a_fault_once},
        {"handler of abort", handle_abort},
        {"floods the log", flood_the_log},
        {"survives", survive_signals},
    };

    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (strcmp(way, ways[i].name) == 0)
            ways[i].run();
    raise((int)strtol(way, NULL, 10));
}
