/* Starts the extra polling threads (the crew), and shares out work when the poller falls behind. */
#include "source/crew.h"

#include <sched.h>

enum { CORES_FOR_A_THREAD = 4, DEFAULT_MAX_THREADS = 4 };

static unsigned default_threads(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
    return (unsigned)CLAMP(count / CORES_FOR_A_THREAD, 1, DEFAULT_MAX_THREADS);
}

void crew_init(struct crew *crew, unsigned max_threads)
{
    *crew = (struct crew){
        .max_threads = max_threads ? max_threads : default_threads(),
        .started = 1,
    };

    /* By default, readers that overlap would keep a writer out for the whole round. */
    pthread_rwlockattr_t writers_first;
    pthread_rwlockattr_init(&writers_first);
    pthread_rwlockattr_setkind_np(&writers_first, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&crew->access, &writers_first);
    pthread_rwlockattr_destroy(&writers_first);
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->changed, NULL);
}

void crew_stop(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->is_stopping = true;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);

    for (unsigned thread = 1; thread < crew->started; thread++)
        pthread_join(crew->helpers[thread].thread, NULL);
    pthread_cond_destroy(&crew->changed);
    pthread_mutex_destroy(&crew->lock);
    pthread_rwlock_destroy(&crew->access);
}

static void *run_helper(void *argument)
{
    struct crew_helper *helper = argument;
    struct crew *crew = helper->crew;

    pthread_mutex_lock(&crew->lock);
    while (!crew->is_stopping) {
        if (!helper->is_wanted) {
            pthread_cond_wait(&crew->changed, &crew->lock);
            continue;
        }

        helper->is_wanted = false;
        crew->working++;
        pthread_mutex_unlock(&crew->lock);
        crew->job(crew->argument, (unsigned)(helper - crew->helpers));
        pthread_mutex_lock(&crew->lock);
        crew->working--;
        pthread_cond_broadcast(&crew->changed);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* If a thread cannot be started, the crew makes do with those that it has. */
static void start_helpers(struct crew *crew, unsigned threads)
{
    while (crew->started < MIN(threads, crew->max_threads)) {
        struct crew_helper *helper = &crew->helpers[crew->started];
        helper->crew = crew;
        if (thread_start(&helper->thread, "gputap-drain", run_helper, helper) == GT_OK)
            crew->started++;
        else
            crew->max_threads = crew->started;
    }
}

static void set_wanted(struct crew *crew, unsigned threads)
{
    for (unsigned thread = 1; thread < crew->started; thread++)
        crew->helpers[thread].is_wanted = thread < threads;
}

void crew_run(struct crew *crew, unsigned threads, crew_job *job, void *argument)
{
    start_helpers(crew, threads);

    pthread_mutex_lock(&crew->lock);
    crew->job = job;
    crew->argument = argument;
    crew->is_running = true;
    set_wanted(crew, threads);
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->changed);

    job(argument, 0);

    pthread_mutex_lock(&crew->lock);
    set_wanted(crew, 1);
    while (crew->working)
        pthread_cond_wait(&crew->changed, &crew->lock);
    crew->is_running = false;
    pthread_mutex_unlock(&crew->lock);
}

void crew_lock_shared(struct crew *crew)
{
    if (crew && crew->is_running)
        pthread_rwlock_rdlock(&crew->access);
}

void crew_unlock(struct crew *crew)
{
    if (crew && crew->is_running)
        pthread_rwlock_unlock(&crew->access);
}

void crew_begin_exclusive(struct crew *crew)
{
    crew_unlock(crew);
    if (crew && crew->is_running)
        pthread_rwlock_wrlock(&crew->access);
}

void crew_end_exclusive(struct crew *crew)
{
    crew_unlock(crew);
    crew_lock_shared(crew);
}
