/* Groups tasks by the kernel that runs them, and holds finished ones until their times are sure. */
#include <stdlib.h>

#include "base/clock.h"
#include "source/nccl/state.h"

/* How long a finished task waits for the rest of its launch, or for signs of an overrun. */
static const int64_t HOLD_NS = 100 * NS_PER_MS;

/* NCCL starts all of a kernel's tasks, on one thread, before it stops any of them. */
static struct launch *open_launch(const struct nccl *nccl, const struct task *task)
{
    const struct task *before = TAILQ_PREV(task, task_list, link);
    return before && before->enqueue_ns < 0 && before->queued_at_ns > nccl->lost_until_ns &&
                   nccl_same_thread(before->handle, task->handle)
               ? before->launch
               : NULL;
}

static struct launch *new_launch(const struct task *task)
{
    struct comm *comm = task->comm;
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return NULL;

    bool follows = nccl_same_thread(comm->latest_handle, task->handle);
    *launch = (struct launch){.queued_ns = task->queued_at_ns,
                              .previous_ns = follows ? comm->latest_launch_ns : 0,
                              .counted_until_ns = {INT64_MIN, INT64_MIN}};
    TAILQ_INIT(&launch->finished);
    comm->has_two_callers |= comm->latest_handle && !follows;
    comm->latest_handle = task->handle;
    comm->latest_launch_ns = task->queued_at_ns;
    return launch;
}

bool nccl_join_launch(const struct nccl *nccl, struct task *task)
{
    struct launch *launch = open_launch(nccl, task);
    task->launch = launch ? launch : new_launch(task);
    if (task->launch)
        task->launch->unfinished++;
    return task->launch != NULL;
}

static void move(struct launch *launch, struct launch_list *list)
{
    if (launch->list)
        TAILQ_REMOVE(launch->list, launch, link);
    launch->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, launch, link);
}

static void free_task(struct task *task)
{
    struct task **slot = &task->comm->recent[task->number % NCCL_STAMPS_KEPT];
    if (*slot == task)
        *slot = NULL;
    vector_free(&task->channels);
    free(task);
}

void nccl_discard(struct task *task)
{
    if (--task->launch->unfinished == 0 && !task->launch->list)
        free(task->launch);
    free_task(task);
}

void nccl_hand_over(struct nccl *nccl, struct task *task)
{
    struct launch *launch = task->launch;
    TAILQ_INSERT_TAIL(&launch->finished, task, link);
    launch->unfinished--;
    launch->round = nccl->round;
    move(launch, &task->comm->ended);
}

/* A task that shared a channel with an untimed one has some of that one's time in its own. */
static void check_stamps(struct launch *launch)
{
    bool is_spoiled[NCCL_CHANNELS] = {0};
    struct task *task;
    TAILQ_FOREACH (task, &launch->finished, link) {
        task->has_bad_stamps |= !nccl_stamps_are_its_own(task);
        if (task->has_bad_stamps)
            vector_each (&task->channels, const struct channel_time, reported)
                is_spoiled[reported->channel] = true;
    }

    TAILQ_FOREACH (task, &launch->finished, link) {
        vector_each (&task->channels, const struct channel_time, reported)
            task->has_bad_stamps |= is_spoiled[reported->channel];
        task->is_timed &= !task->has_bad_stamps;
    }
}

static void emit(struct nccl *nccl, struct launch *launch)
{
    check_stamps(launch);
    nccl_share_time(nccl, launch);
    for (struct task *task = TAILQ_FIRST(&launch->finished), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        nccl_emit_task(nccl, task);
        free_task(task);
    }

    TAILQ_INIT(&launch->finished);
    move(launch, NULL);
    if (!launch->unfinished)
        free(launch);
}

static bool must_wait(const struct launch *launch, int64_t now_ns)
{
    bool is_unsure = launch->unfinished > 0;
    int64_t latest_ns = 0;
    const struct task *task;
    TAILQ_FOREACH (task, &launch->finished, link) {
        is_unsure |= nccl_stamps_at_risk(task);
        latest_ns = MAX(latest_ns, task->latest_ns);
    }
    return is_unsure && latest_ns > now_ns - HOLD_NS;
}

/* Whether a task was at risk is known only once the calling thread's ring has been read up to the
 * task's end, which takes another drain. */
void nccl_emit_launches(struct nccl *nccl, struct comm *comm, int64_t now_ns)
{
    for (struct launch *launch = TAILQ_FIRST(&comm->waiting), *next; launch && now_ns;
         launch = next) {
        next = TAILQ_NEXT(launch, link);
        if (!must_wait(launch, now_ns))
            emit(nccl, launch);
    }

    for (struct launch *launch = TAILQ_FIRST(&comm->ended), *next; launch; launch = next) {
        next = TAILQ_NEXT(launch, link);
        if (launch->round == nccl->round &&
            TAILQ_LAST(&launch->finished, task_list)->latest_ns > now_ns)
            continue;

        if (must_wait(launch, now_ns))
            move(launch, &comm->waiting);
        else
            emit(nccl, launch);
    }
}
