/* Starts gputap's own threads, which neither take the job's signals nor keep its process alive. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "base/status.h"

/* These set the calling thread's signal mask. The second takes what the first returned. */
sigset_t signals_block_all(void);
void signals_restore(const sigset_t *before);

/* The thread blocks every signal, so that the job's handlers never run on it. */
gt_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Exits if the job's main thread has called pthread_exit and only gputap's threads are left.
 * Otherwise they would keep the process alive. */
void threads_exit_if_alone(void);

#endif
