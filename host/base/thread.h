/* gputap's own threads, which neither take the job's signals nor keep its process alive. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "base/status.h"

/* On the calling thread. The second takes what the first returned. */
sigset_t signals_block_all(void);
void signals_restore(const sigset_t *before);

/* The thread blocks every signal, so that the job's handlers never run on it. */
gt_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* A process whose main thread called pthread_exit ends with its last thread, which ours must not
 * put off. */
void threads_exit_if_alone(void);

#endif
