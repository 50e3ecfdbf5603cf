/* The crew: extra polling threads, which help the poller through a round when it falls behind.
 *
 * They run only within crew_run, so all other code may assume that the poller is the only thread. A
 * thread with shared access may read the catalog and use its own sink. To change the catalog, it
 * needs exclusive access. */
#ifndef SOURCE_CREW_H
#define SOURCE_CREW_H

#include "base/thread.h"
#include "event/sink.h"

enum { CREW_MAX_THREADS = 16 };

/* Thread 0 is the poller. */
typedef void crew_job(void *argument, unsigned thread);

struct crew {
    unsigned max_threads;
    struct sink *sinks[CREW_MAX_THREADS]; /* where each thread sends its batches, within crew_run */

    pthread_rwlock_t access;
    bool is_running;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct crew_helper {
        struct crew *crew;
        pthread_t thread;
        bool is_wanted;
    } helpers[CREW_MAX_THREADS]; /* the first is unused */
    unsigned started;            /* the number of threads, including the poller */
    unsigned working;
    crew_job *job;
    void *argument;
    bool is_stopping;
};

/* With 0, the bound is a quarter of the cores that the process may use, and at most 4. No thread
 * starts until it is needed. */
void crew_init(struct crew *crew, unsigned max_threads);
void crew_stop(struct crew *crew);

/* Runs the job on up to `threads` threads, including the caller. A helper that has not begun when
 * the caller finishes is cancelled, so any one thread must be able to do all the work. */
void crew_run(struct crew *crew, unsigned threads, crew_job *job, void *argument);

/* These do nothing outside crew_run, or if `crew` is NULL. The last two trade shared access for
 * exclusive access and back again, and other threads may run during either trade. */
void crew_lock_shared(struct crew *crew);
void crew_unlock(struct crew *crew);
void crew_begin_exclusive(struct crew *crew);
void crew_end_exclusive(struct crew *crew);

#endif
