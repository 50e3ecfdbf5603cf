/* Starts gputap's threads, and keeps a list of them to tell them from the job's. */
#include "base/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* gputap's threads, each as pid << 32 | tid, so that a forked child sees every slot as free. */
static uint64_t own_threads[64]; /* atomic */

struct start {
    void *(*run)(void *);
    void *argument;
};

static uint64_t thread_key(long thread)
{
    return (uint64_t)getpid() << 32 | (uint32_t)thread;
}

static void *run_listed(void *argument)
{
    struct start start = *(struct start *)argument;
    free(argument);

    /* Under `gputap run`, this call leaves the signals of faults open, so that a crash is seen. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);

    uint64_t key = thread_key(syscall(SYS_gettid));
    uint64_t *slot = own_threads;
    for (; slot < own_threads + COUNT_OF(own_threads); slot++) {
        uint64_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
        if (old >> 32 != key >> 32 &&
            __atomic_compare_exchange_n(slot, &old, key, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
    }

    void *result = start.run(start.argument);
    if (slot < own_threads + COUNT_OF(own_threads))
        __atomic_store_n(slot, 0, __ATOMIC_RELAXED);
    return result;
}

/* These are bare system calls, so that they really block every signal. */
sigset_t signals_block_all(void)
{
    sigset_t all;
    sigset_t before = {0};
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, (size_t)NSIG / CHAR_BIT);
    return before;
}

void signals_restore(const sigset_t *before)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, before, NULL, (size_t)NSIG / CHAR_BIT);
}

gt_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return FAIL_NO_MEMORY();
    *start = (struct start){run, argument};

    sigset_t before = signals_block_all();
    int error = pthread_create(thread, NULL, run_listed, start);
    signals_restore(&before);

    if (error) {
        free(start);
        return FAIL(GT_ERROR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
    }

    pthread_setname_np(*thread, name);
    return GT_OK;
}

/* Reads the main thread's line in /proc, which is "ID (NAME) STATE ...". */
static bool main_thread_has_ended(void)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", (int)getpid());
    int descriptor = open(text, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, text, sizeof text - 1);
    close(descriptor);

    text[MAX(size, 0)] = '\0';
    const char *end = strrchr(text, ')');
    return end && strncmp(end, ") Z", 3) == 0;
}

static bool is_ours_or_main(long thread)
{
    bool found = thread == getpid();
    for (size_t i = 0; i < COUNT_OF(own_threads); i++)
        found |= __atomic_load_n(&own_threads[i], __ATOMIC_RELAXED) == thread_key(thread);
    return found;
}

static void *call_exit(void *unused)
{
    (void)unused;
    exit(EXIT_SUCCESS);
}

void threads_exit_if_alone(void)
{
    static bool exiting;
    DIR *threads = !exiting && main_thread_has_ended() ? opendir("/proc/self/task") : NULL;
    if (!threads)
        return;

    bool alone = true;
    for (const struct dirent *entry; alone && (entry = readdir(threads));)
        alone = entry->d_name[0] == '.' || is_ours_or_main(strtol(entry->d_name, NULL, 10));
    closedir(threads);

    /* A new thread calls exit, because exit handlers wait for this one. */
    pthread_t thread;
    exiting = alone && thread_start(&thread, "exit", call_exit, NULL) == GT_OK;
}
