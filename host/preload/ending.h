/* How the preloaded library's wrappers reach the copies of libgputap in the process. */
#ifndef PRELOAD_ENDING_H
#define PRELOAD_ENDING_H

#include <dlfcn.h>
#include <gputap/host/types.h>
#include <signal.h>
#include <string.h>

#include "runtime/ending.h"

/* These declare, and fill in, a member of a struct `next` that leads to the wrapped function. */
#define NEXT_POINTER(name) __typeof__(name) *(name);
#define NEXT_FIND(name) \
    memcpy((void *)&next.name, (void *)&(void *){dlsym(RTLD_NEXT, #name)}, sizeof next.name);

GT_API ending_watch gt_private_watch_ending;

/* exits.c: these call each ending_watcher. They are safe in a signal handler and after vfork. */
bool ending_seal(enum ending ending, int signal_number);
bool ending_needs_this_thread(void);

/* signals.c: from now on, a signal that would kill the process completes its traces first. */
void signals_catch_fatal(void);

/* signals.c: really restores the default action, with no handler standing in for it. */
void signals_restore_default(int number);

/* death.c: the handler that stands in for a fatal default action. */
void death_by_signal(int number, siginfo_t *info, void *context);

/* death.c: does not return if another thread has taken a fatal signal, so that the process dies of
 * that signal and does not exit meanwhile. */
void death_await(void);

#endif
