/* Distributes a job's files among threads or MPI ranks, and merges their results in file order. */
#include <sched.h>
#include <stdlib.h>

#include "base/thread.h"
#include "job/job.h"

/* Each thread may hold a whole timeline, so they work only a few files ahead of the merging. */
enum { MAX_THREADS = 64, AHEAD_FOR_EACH = 4 };

struct pool {
    struct job *job;
    struct job_work work;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t max_ahead;

    size_t taken;
    size_t merged;
    bool stopping;
    struct slot {
        struct buffer result;
        bool ready;
    } *slots;
};

/* Makes the next file's result, or returns false if none is due. The caller holds the lock. */
static bool make_one(struct pool *pool)
{
    if (pool->taken == pool->job->files.count || pool->taken - pool->merged >= pool->max_ahead)
        return false;

    size_t index = pool->taken++;
    pthread_mutex_unlock(&pool->lock);
    pool->work.make(pool->job, index, &pool->slots[index].result);
    pthread_mutex_lock(&pool->lock);
    pool->slots[index].ready = true;
    pthread_cond_broadcast(&pool->changed);
    return true;
}

static void *run_worker(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping)
        if (!make_one(pool))
            pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* The merging thread makes results too, so the work is done even if no other thread starts. */
static gt_status merge_all(struct pool *pool)
{
    gt_status status = GT_OK;
    pthread_mutex_lock(&pool->lock);
    while (status == GT_OK && pool->merged < pool->job->files.count) {
        struct slot *slot = &pool->slots[pool->merged];
        if (!slot->ready) {
            if (!make_one(pool))
                pthread_cond_wait(&pool->changed, &pool->lock);
            continue;
        }

        pthread_mutex_unlock(&pool->lock);
        status = pool->work.merge(pool->work.data, pool->merged, &slot->result);
        buffer_free(&slot->result);
        pthread_mutex_lock(&pool->lock);
        pool->merged++;
        pthread_cond_broadcast(&pool->changed);
    }

    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

static gt_status among_threads(struct job *job, struct job_work work)
{
    cpu_set_t allowed;
    size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                                       : MAX_THREADS;
    cores = MIN(MIN(cores, MAX_THREADS), job->files.count);

    struct pool pool = {.job = job,
                        .work = work,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .max_ahead = AHEAD_FOR_EACH * cores,
                        .slots = calloc(job->files.count, sizeof *pool.slots)};
    if (!pool.slots)
        return FAIL_NO_MEMORY();

    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < cores &&
           thread_start(&threads[started], "reader", run_worker, &pool) == GT_OK)
        started++;

    gt_status status = merge_all(&pool);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    for (size_t i = 0; i < job->files.count; i++)
        buffer_free(&pool.slots[i].result);
    free(pool.slots);
    return status;
}

/* After a failure the other results are still received, since their senders are waiting. */
static gt_status among_peers(struct job *job, const struct job_peers *peers, struct job_work work)
{
    gt_status status = GT_OK;
    for (size_t index = 0; index < job->files.count; index++) {
        uint32_t maker = (uint32_t)(index % peers->ranks);
        struct buffer result = {0};
        if (maker == peers->rank && status == GT_OK)
            work.make(job, index, &result);

        if (maker == peers->rank && maker != 0)
            peers->send(&result);
        else if (maker != peers->rank && peers->rank == 0)
            peers->receive(maker, &result);

        if (peers->rank == 0 && status == GT_OK)
            status = work.merge(work.data, index, &result);
        buffer_free(&result);
    }
    return status;
}

gt_status job_distribute(struct job *job, const struct job_peers *peers, struct job_work work)
{
    return peers ? among_peers(job, peers, work) : among_threads(job, work);
}
