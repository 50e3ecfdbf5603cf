/* Follows each task (a collective, send or receive) until it has finished. NCCL's stop only says
 * that it was queued, so the end is inferred from its children: channels and proxy operations. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/nccl/state.h"

enum { MAX_TASKS = 1 << 17, LISTED_OPEN = 64 };

/* If a task's children cannot be counted, it has finished once they are quiet for this long. */
static const int64_t QUIET_NS = 50 * NS_PER_MS;
static const int64_t LONGEST_QUEUE_NS = 10 * NS_PER_S;

struct peer_count {
    int32_t key[2]; /* the peer, and whether these are sends */
    uint64_t count;
};

/* The first number in the name is the type's bits. uint8, which NCCL does not name, gives 1. */
static uint64_t element_bytes(const char *datatype)
{
    uint64_t bits = strtoull(datatype + strcspn(datatype, "0123456789"), NULL, 10);
    return MAX(bits / 8, 1);
}

/* Numbers a send or receive from 1. Returns 0 once some may have been lost or masked out. */
static uint64_t next_sequence(struct nccl *nccl, struct comm *comm, const struct nccl_task *call)
{
    int32_t key[] = {call->peer, strcmp(call->function.name, "Send") == 0};
    struct table *counts = &comm->peer_counts;
    struct peer_count *row = table_row(counts, table_intern(counts, key, sizeof key, sizeof *row));
    bool has_all = !nccl->lost_until_ns && !nccl->sends_switched && !comm->has_unseen_sends;
    return row && has_all ? ++row->count : 0;
}

static void join_call(struct nccl *nccl, struct task *task, uint64_t parent)
{
    struct recent_call *call = nccl_recent_call(nccl, parent);
    if (!parent || call->handle != parent)
        return;

    task->operation.id = parent;
    task->called_ns = call->start_ns;
    if (call->group && call->group == task->comm->launch_group)
        task->operation.launch_ns = task->comm->launch_ns;
    call->handle = 0;
}

static void describe(struct nccl *nccl, struct task *task)
{
    const struct nccl_task *call = &task->call;
    const struct function *function = function_named(call->function.name);
    task->operation = (struct operation){
        OPERATION_UNMEASURED,
        .process = nccl->threads->process,
        .member = task->comm->member,
        .peer = function->synchronizes ? -1 : call->peer,
        .id = task->handle,
        .datatype = text_intern(&nccl->catalog->names, call->datatype),
        .count = call->count,
        .bytes = call->count * element_bytes(call->datatype),
    };

    /* NCCL gives a number to a graph's replay only if it was asked for the channels. */
    if (task->type != NCCL_P2P && (task->handle & NCCL_FLAGS) != NCCL_FLAGS)
        task->operation.sequence = call->sequence + 1;
    task->awaits_number = task->type == NCCL_P2P;
}

/* The handle has what the mask said of channels at the call, if NCCL told of one. In a graph, a
 * symmetric kernel has no channel events whatever the mask says. */
static int mask_of(const struct task *task, uint64_t parent)
{
    int mask = task->comm->mask;
    if (task->type == NCCL_CE_COLL)
        mask = NCCL_BIT(NCCL_KERNEL_CH);
    else if (task->comm->setup.version >= 5 && parent)
        mask |= NCCL_BIT(NCCL_KERNEL_CH);

    bool untimed =
        task->handle & NCCL_UNTIMED || (task->handle & NCCL_CAPTURED && task->call.is_symmetric);
    return untimed ? mask & ~NCCL_BIT(NCCL_KERNEL_CH) : mask;
}

static bool has_channels(const struct task *task)
{
    return task->comm->setup.version >= 3 && (task->mask & NCCL_BIT(NCCL_KERNEL_CH));
}

/* Keeps the tasks sorted by queueing time, since threads' rings are not drained in that order. */
static void insert(struct comm *comm, struct task *task)
{
    struct task *older = TAILQ_LAST(&comm->tasks, task_list);
    while (older && older->queued_at_ns > task->queued_at_ns)
        older = TAILQ_PREV(older, task_list, link);

    if (older)
        TAILQ_INSERT_AFTER(&comm->tasks, older, task, link);
    else
        TAILQ_INSERT_HEAD(&comm->tasks, task, link);
}

static void unlist(struct nccl *nccl, struct task *task)
{
    TAILQ_REMOVE(&task->comm->tasks, task, link);
    id_map_take(&nccl->tasks, task->handle);
}

static void forget(struct nccl *nccl, struct task *task)
{
    unlist(nccl, task);
    nccl_discard(task);
}

/* Whether `channels` is known. It is only a maximum before version 4, and 0 for CollNet, for NVLS
 * across nodes, and when there are 256. */
static bool is_counted(const struct task *task)
{
    return task->comm->setup.version >= 4 && task->call.channels > 0;
}

static bool all_channels_ended(const struct task *task)
{
    return task->ended_channels >= (is_counted(task) ? task->call.channels : 1U) &&
           task->open_children == 0;
}

/* A send or receive does not report a channel that has no data, although it counts it. */
static bool may_have_ended(const struct task *task)
{
    return all_channels_ended(task) ||
           (task->type == NCCL_P2P && task->ended_channels > 0 && task->open_children == 0);
}

static bool may_lack_records(const struct nccl *nccl, const struct task *task)
{
    return task->queued_at_ns <= nccl->lost_until_ns;
}

/* NCCL reads the mask at the API call, which for a graph's replays was at the capture. So once
 * channels were switched, only a task whose call is known to be later is sure to have them. Once
 * NCCL miscounts, it may report a task's channels only when a later one runs. */
static bool may_lack_channels(const struct nccl *nccl, const struct task *task)
{
    bool called_since = task->operation.id != task->handle &&
                        task->called_ns > nccl->channels_switched_ns + QUIET_NS;
    return ((nccl->channels_switched_ns && !called_since) || task->comm->miscounts_from_ns) &&
           task->open_children == 0 && task->type != NCCL_CE_COLL;
}

static bool count_is_exact(const struct task *task)
{
    return task->type == NCCL_CE_COLL ||
           (task->type == NCCL_COLL && is_counted(task) && !task->comm->setup.is_rccl);
}

static void finish(struct nccl *nccl, struct task *task)
{
    if (task->never_runs) {
        forget(nccl, task);
        return;
    }

    /* A loss of records has been counted already. */
    bool is_whole = count_is_exact(task) || !may_lack_records(nccl, task);
    task->is_timed = has_channels(task) && may_have_ended(task) && is_whole;
    bool wants_times =
        has_channels(task) || (task->type == NCCL_CE_COLL && task->comm->device != NONE);
    task->has_bad_stamps |=
        wants_times && !task->is_timed && !nccl_is_to_self(task) && !may_lack_records(nccl, task);
    unlist(nccl, task);
    nccl_hand_over(nccl, task);
}

static struct task *add_task(struct nccl *nccl, struct comm *comm, const struct host_record *record)
{
    struct task *task = malloc(sizeof *task);
    if (!task)
        return NULL;

    *task = (struct task){.handle = record->id,
                          .type = nccl_type_of(record->id),
                          .comm = comm,
                          .number = comm->task_count++,
                          .call = *(const struct nccl_task *)(record + 1),
                          .called_ns = record->time_ns,
                          .queued_at_ns = record->time_ns,
                          .enqueue_ns = -1,
                          .latest_ns = record->time_ns,
                          .time = {.start_ns = INT64_MAX, .end_ns = INT64_MIN}};
    task->mask = mask_of(task, record->parent);
    insert(comm, task);
    if (id_map_add(&nccl->tasks, record->id, task) && nccl_join_launch(nccl, task))
        return task;

    unlist(nccl, task);
    free(task);
    return NULL;
}

void nccl_start_task(struct nccl *nccl, const struct host_record *record)
{
    if (nccl_recent_call(nccl, record->parent)->handle != record->parent)
        host_threads_catch_up(nccl->threads, record->parent);

    struct comm *comm = id_map_find(&nccl->comms, record->amount);
    if (comm && !TAILQ_EMPTY(&comm->tasks) && nccl->tasks.count >= MAX_TASKS)
        finish(nccl, TAILQ_FIRST(&comm->tasks));

    struct task *task = comm ? add_task(nccl, comm, record) : NULL;
    if (!task) {
        sink_add_count(nccl->sink, comm ? COUNTER_OVER_LIMIT : COUNTER_INVALID, 1);
        return;
    }

    nccl_identify(nccl, comm, task->call.comm_hash, (uint32_t)task->call.rank);
    describe(nccl, task);
    join_call(nccl, task, record->parent);
    nccl_count_task(nccl, task, record->parent);
    nccl_stamps_see_task(nccl, task);
}

/* Finishes the task only if nothing more can come: a network step can start after its channel. */
static void finish_if_sure(struct nccl *nccl, struct task *task)
{
    if (task->enqueue_ns < 0 || task->awaits_number)
        return;

    bool has_network = task->mask & NCCL_NETWORK_BITS;
    if (!has_network && (!has_channels(task) || (count_is_exact(task) && all_channels_ended(task))))
        finish(nccl, task);
}

void nccl_stop_task(struct nccl *nccl, const struct host_record *record)
{
    struct task *task = nccl_find(nccl, &nccl->tasks, record->id);
    if (!task) {
        sink_add_count(nccl->sink, COUNTER_UNPAIRED, 1);
        return;
    }

    if (!nccl_is_stop(record)) {
        nccl_time_copies(nccl, task, record);
        return;
    }

    task->enqueue_ns = MAX(record->time_ns - task->queued_at_ns, 0);
    task->latest_ns = MAX(task->latest_ns, record->time_ns);
    finish_if_sure(nccl, task);
}

struct task *nccl_add_child(struct nccl *nccl, struct span *child, const struct host_record *start)
{
    struct task *task = nccl_find(nccl, &nccl->tasks, start->parent);
    bool is_channel = nccl_type_of(start->id) == NCCL_KERNEL_CH;
    if (!task || task->type == NCCL_CE_COLL ||
        (is_channel && count_is_exact(task) && task->started_channels == task->call.channels))
        return NULL;

    child->task = start->parent;
    child->id = task->operation.id;
    child->context = task->comm->setup.context;
    task->open_children++;
    task->started_channels += is_channel;
    task->has_proxy_ops |= !is_channel;
    task->comm->uses_network |= !is_channel;
    return task;
}

void nccl_child_ended(struct nccl *nccl, struct task *task, int64_t now_ns)
{
    if (task->comm->was_settled)
        nccl_unsettle(nccl, task->comm);
    task->open_children--;
    task->latest_ns = MAX(task->latest_ns, now_ns);
    /* The copy engines' times come by another way, and say nothing of how far NCCL's proxy is. */
    if (task->type != NCCL_CE_COLL && (all_channels_ended(task) || !has_channels(task)))
        task->comm->passed_ns = MAX(task->comm->passed_ns, task->queued_at_ns);
    finish_if_sure(nccl, task);
}

/* A communicator's launches run in order, but within a launch the proxy may report any task first.
 * So a task that a later one has passed is done only after a long wait. It is done even if some of
 * its channels never came: up to 2.30, NCCL skips a channel that starts and ends while its proxy
 * thread is between two reads. */
static bool has_finished(const struct nccl *nccl, const struct task *task, int64_t now_ns)
{
    bool passed = task->queued_at_ns < task->comm->passed_ns;
    if (!has_channels(task))
        return task->open_children == 0 || may_lack_records(nccl, task);
    if (all_channels_ended(task) || (may_lack_records(nccl, task) && passed))
        return true;

    bool long_quiet = task->latest_ns <= now_ns - LONGEST_QUEUE_NS;
    if (may_lack_channels(nccl, task) && (passed || long_quiet))
        return true;
    if (task->open_children > 0)
        return false;
    return (passed && nccl_is_to_self(task)) || (long_quiet && (passed || task->ended_channels));
}

/* Without channel events, a quiet task may still be queued, so its network events are awaited. */
static bool awaits_network(struct task *task, int64_t now_ns)
{
    struct comm *comm = task->comm;
    bool expected = comm->uses_network || (comm->setup.nodes != 1 && !comm->awaited_network);
    if (has_channels(task) || task->has_proxy_ops || !expected ||
        task->queued_at_ns < comm->passed_ns)
        return false;

    bool in_time = task->latest_ns > now_ns - LONGEST_QUEUE_NS;
    comm->awaited_network |= !in_time;
    return in_time;
}

/* From version 7, a task that ran with no channel events shows a mask that we could not see. */
static bool ran_unreported(const struct nccl *nccl, struct task *task, int64_t now_ns)
{
    if (task->comm->setup.version < 7 || task->type != NCCL_COLL || !has_channels(task) ||
        task->started_channels || may_lack_records(nccl, task) ||
        task->queued_at_ns >= task->comm->passed_ns)
        return false;

    task->passed_seen_ns = task->passed_seen_ns ? task->passed_seen_ns : now_ns;
    return task->passed_seen_ns <= now_ns - 4 * QUIET_NS;
}

void nccl_finish_quiet_tasks(struct nccl *nccl, struct comm *comm, int64_t now_ns)
{
    for (struct task *task = TAILQ_FIRST(&comm->tasks), *newer; task; task = newer) {
        newer = TAILQ_NEXT(task, link);
        if (task->awaits_number && task->queued_at_ns <= now_ns) {
            task->operation.sequence = next_sequence(nccl, comm, &task->call);
            task->awaits_number = false;
        }

        if (ran_unreported(nccl, task, now_ns))
            nccl_stamps_distrust(comm, task->launch->queued_ns);

        bool is_queued = task->enqueue_ns >= 0 || may_lack_records(nccl, task);
        if (is_queued && task->latest_ns <= now_ns - QUIET_NS && has_finished(nccl, task, now_ns) &&
            !awaits_network(task, now_ns))
            finish(nccl, task);
    }
}

static bool is_stuck(const struct nccl *nccl, const struct task *task)
{
    bool never_started = has_channels(task) && !nccl_is_to_self(task) &&
                         task->queued_at_ns < clock_now_ns() - NS_PER_S;
    return (task->running_since_ns || never_started) && !may_lack_records(nccl, task) &&
           !may_lack_channels(nccl, task);
}

/* Tasks queued behind a stuck one stay open with it. The others are counted, without a duration. */
void nccl_end_tasks(struct nccl *nccl, struct comm *comm)
{
    bool behind_stuck = false;
    for (struct task *task = TAILQ_FIRST(&comm->tasks), *newer; task; task = newer) {
        newer = TAILQ_NEXT(task, link);
        behind_stuck |= is_stuck(nccl, task);
        (behind_stuck ? forget : finish)(nccl, task);
    }
}

void nccl_list_tasks(struct nccl *nccl, struct comm *comm, bool only_stuck,
                     struct vector *operations, struct vector *spans)
{
    int64_t now_ns = clock_now_ns();
    bool behind_stuck = false;
    int listed = 0;

    for (const struct task *task = TAILQ_FIRST(&comm->tasks); task && listed < LISTED_OPEN;
         task = TAILQ_NEXT(task, link)) {
        if (task->awaits_number || may_lack_records(nccl, task) ||
            has_finished(nccl, task, INT64_MAX))
            continue;
        behind_stuck |= is_stuck(nccl, task);
        if (only_stuck && !behind_stuck)
            continue;

        struct operation operation = task->operation;
        operation.site = nccl_task_site(nccl, task, task->running_since_ns);
        operation.timing = task->running_since_ns ? TIMING_PROXY : TIMING_NONE;
        operation.start_ns = task->running_since_ns ? task->running_since_ns : task->called_ns;
        operation.duration_ns = MAX(now_ns - operation.start_ns, 0);
        operations_add(operations, &operation);
        listed++;

        if (task->running_since_ns)
            instances_add(spans, &(struct instance){.time_ns = operation.start_ns,
                                                    .duration_ns = operation.duration_ns,
                                                    .value = operation.sequence - 1,
                                                    .has_value = operation.sequence != 0,
                                                    .place = NOWHERE,
                                                    .site = operation.site,
                                                    .track = nccl_track(nccl, comm, TRACK_GPU)});
    }
}
