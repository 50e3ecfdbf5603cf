/* Starting gputap's own threads. */
#include "base/thread.h"

#include <signal.h>
#include <string.h>

gt_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (error)
        return FAIL(GT_ERROR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));

    pthread_setname_np(*thread, name);
    return GT_OK;
}
