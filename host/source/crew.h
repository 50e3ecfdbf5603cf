/* The extra polling threads, which help the poller through a round when it falls behind.
 *
 * They run only within crew_run, while the poller does its own share, so everything else may still
 * take the poller to be alone. Within it, a thread has the catalog and the sinks on shared terms
 * between crew_enter and crew_leave: it may read the catalog, and use its own sink. */
#ifndef SOURCE_CREW_H
#define SOURCE_CREW_H

#include "base/thread.h"
#include "event/sink.h"

enum { CREW_MAX_THREADS = 16 };

/* Thread 0 is the poller. */
typedef void crew_job(void *argument, unsigned thread);

struct crew {
    unsigned most_threads;
    struct sink *sinks[CREW_MAX_THREADS]; /* each thread's way into the chain, within crew_run */

    pthread_rwlock_t terms;
    bool is_running;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct crew_helper {
        struct crew *crew;
        pthread_t thread;
        bool is_wanted;
    } helpers[CREW_MAX_THREADS]; /* the first is unused */
    unsigned started;            /* threads, with the poller */
    unsigned working;
    crew_job *job;
    void *argument;
    bool is_stopping;
};

/* With 0, the bound is a quarter of the cores that the process may use, and at most 4. No thread
 * starts until it is needed. */
void crew_init(struct crew *crew, unsigned most_threads);
void crew_stop(struct crew *crew);

/* Runs the job on up to that many threads. One that has not begun by the time that the poller is
 * done is called off, so each must be able to do all the work. */
void crew_run(struct crew *crew, unsigned threads, crew_job *job, void *argument);

/* These four do nothing outside crew_run, or with NULL. Between the last two, a thread that has
 * entered is the only one, and may change the catalog. */
void crew_enter(struct crew *crew);
void crew_leave(struct crew *crew);
void crew_begin_alone(struct crew *crew);
void crew_end_alone(struct crew *crew);

#endif
