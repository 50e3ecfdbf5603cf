/* Follows each task (a collective, send or receive) until it has finished. NCCL's stop only says
 * that it was queued, so the end is inferred from its children: channels and proxy operations. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "event/details.h"
#include "event/words.h"
#include "source/nccl/state.h"

enum { MAX_TASKS = 1 << 17, LISTED_OPEN = 64 };

/* If a task's children cannot be counted, it has finished once they are quiet for this long. */
static const int64_t QUIET_NS = 50 * NS_PER_MS;
static const int64_t STAMP_SLACK_NS = 10 * NS_PER_US;
static const int64_t LONGEST_QUEUE_NS = 10 * NS_PER_S;

static const int NETWORK_BITS =
    NCCL_BIT(NCCL_PROXY_OP) | NCCL_BIT(NCCL_PROXY_STEP) | NCCL_BIT(NCCL_NET_PLUGIN);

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
    return row && !nccl->lost_until_ns && !nccl->sends_switched ? ++row->count : 0;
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

static bool is_to_self(const struct task *task)
{
    return task->type == NCCL_P2P && task->call.peer == (int32_t)task->comm->setup.rank;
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

    if (task->type == NCCL_COLL)
        task->operation.sequence = call->sequence + 1;
    task->awaits_number = task->type == NCCL_P2P;
    task->comm->has_sent_to_self |= is_to_self(task) && task->comm->setup.ranks > 1;
}

static bool has_channels(const struct task *task)
{
    const struct nccl_comm_setup *setup = &task->comm->setup;
    return setup->version >= 3 && (task->mask & NCCL_BIT(NCCL_KERNEL_CH)) &&
           task->type != NCCL_CE_COLL;
}

static uint32_t site_of(struct nccl *nccl, const struct task *task, bool on_gpu)
{
    const char *category = task->type == NCCL_P2P ? "P2P" : "COLL";
    return catalog_add_site(
        nccl->catalog, (struct site){.name = task->call.function.name,
                                     .group = task->type == NCCL_CE_COLL ? "CE_COLL" : category,
                                     .type = operation_words[GT_OPERATION_COLLECTIVE],
                                     .origin = on_gpu ? ORIGIN_GPU : ORIGIN_HOST});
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

static void forget(struct nccl *nccl, struct task *task)
{
    TAILQ_REMOVE(&task->comm->tasks, task, link);
    id_map_take(&nccl->tasks, task->handle);
    vector_free(&task->parts);
    free(task);
}

static void emit_event(struct nccl *nccl, const struct task *task)
{
    const struct operation *operation = &task->operation;
    const struct nccl_task *call = &task->call;
    struct buffer *details = &nccl->details;

    if (task->type != NCCL_P2P)
        details_put_uint(details, "SeqNum", call->sequence);
    details_put_uint(details, "CommHash", task->comm->setup.hash);
    details_put_uint(details, "Rank", task->comm->setup.rank);
    if (operation->peer >= 0)
        details_put_uint(details, task->type == NCCL_P2P ? "Peer" : "Root", (uint64_t)call->peer);
    details_put_uint(details, "Count", call->count);
    details_put_string(details, "Datatype", call->datatype);
    if (task->type == NCCL_COLL) {
        details_put_string(details, "Algorithm", call->algorithm);
        details_put_string(details, "Protocol", call->protocol);
    }
    details_put_uint(details, "nChannels", MAX(call->channels, task->ended_channels));

    bool timed = operation->timing != TIMING_NONE;
    struct span span = {.id = operation->id,
                        .site = operation->site,
                        .track = nccl_track(nccl, task->comm, timed ? TRACK_GPU : TRACK_CALLS),
                        .since_ns = timed ? operation->start_ns : task->queued_at_ns};
    nccl_end_phase(nccl, &span, span.since_ns + (timed ? operation->duration_ns : task->enqueue_ns),
                   (struct event){.bytes = timed ? operation->bytes : 0});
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
 * channels were switched, only a task whose call is known to be later is sure to have them. */
static bool may_lack_channels(const struct nccl *nccl, const struct task *task)
{
    bool called_since = task->operation.id != task->handle &&
                        task->called_ns > nccl->channels_switched_ns + QUIET_NS;
    return nccl->channels_switched_ns && !called_since && task->open_children == 0;
}

static bool count_is_exact(const struct task *task)
{
    const struct nccl_comm_setup *setup = &task->comm->setup;
    return task->type == NCCL_COLL && is_counted(task) && !setup->is_rccl;
}

/* NCCL's host code does not count a send to self as a channel's work, but its kernel does. From
 * then on, that channel reports the timestamps of an earlier task. */
static bool has_old_stamps(const struct task *task)
{
    return task->comm->has_sent_to_self && task->ended_channels && !task->has_bad_stamps &&
           task->operation.id != task->handle &&
           task->first_ns + task->comm->clock.offset_ns < task->called_ns - STAMP_SLACK_NS;
}

static void finish(struct nccl *nccl, struct task *task)
{
    if (has_old_stamps(task)) {
        task->has_bad_stamps = true;
        sink_add_count(nccl->sink, COUNTER_INVALID, 1);
    }

    struct operation *operation = &task->operation;
    struct comm *comm = task->comm;
    bool timed = has_channels(task) && may_have_ended(task) && !task->has_bad_stamps &&
                 (count_is_exact(task) || !may_lack_records(nccl, task));

    operation->start_ns = task->called_ns;
    if (timed) {
        operation->timing = comm->setup.version >= 4 ? TIMING_DEVICE : TIMING_PROXY;
        operation->start_ns = task->first_ns + comm->clock.offset_ns;
        operation->duration_ns = task->last_ns - task->first_ns;
        operation->queued_ns = MAX(operation->start_ns - task->called_ns, 0);
        operation->parts = task->parts.items;
        operation->part_count = MIN(task->parts.count, OPERATION_MAX_PARTS);
    }
    operation->site = site_of(nccl, task, timed);

    emit_event(nccl, task);
    sink_operation(nccl->sink, operation);
    forget(nccl, task);
}

void nccl_start_task(struct nccl *nccl, const struct host_record *record)
{
    if (nccl_recent_call(nccl, record->parent)->handle != record->parent)
        host_threads_catch_up(nccl->threads, record->parent);

    struct comm *comm = id_map_find(&nccl->comms, record->amount);
    if (comm && !TAILQ_EMPTY(&comm->tasks) && nccl->tasks.count >= MAX_TASKS)
        finish(nccl, TAILQ_FIRST(&comm->tasks));

    struct task *task = comm ? malloc(sizeof *task) : NULL;
    if (!task || !id_map_add(&nccl->tasks, record->id, task)) {
        free(task);
        sink_add_count(nccl->sink, comm ? COUNTER_OVER_LIMIT : COUNTER_INVALID, 1);
        return;
    }

    *task = (struct task){.handle = record->id,
                          .type = nccl_type_of(record->id),
                          .mask = comm->mask,
                          .comm = comm,
                          .call = *(const struct nccl_task *)(record + 1),
                          .called_ns = record->time_ns,
                          .queued_at_ns = record->time_ns,
                          .enqueue_ns = -1,
                          .latest_ns = record->time_ns,
                          .first_ns = INT64_MAX,
                          .last_ns = INT64_MIN};
    insert(comm, task);

    nccl_identify(nccl, comm, task->call.comm_hash, (uint32_t)task->call.rank);
    describe(nccl, task);
    join_call(nccl, task, record->parent);
}

/* Finishes the task only if nothing more can come: a network step can start after its channel. */
static void finish_if_sure(struct nccl *nccl, struct task *task)
{
    if (task->enqueue_ns < 0 || task->awaits_number)
        return;

    bool has_network = task->mask & NETWORK_BITS;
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

    task->enqueue_ns = MAX(record->time_ns - task->queued_at_ns, 0);
    task->latest_ns = MAX(task->latest_ns, record->time_ns);
    finish_if_sure(nccl, task);
}

struct task *nccl_add_child(struct nccl *nccl, struct span *child, const struct host_record *start)
{
    struct task *task = nccl_find(nccl, &nccl->tasks, start->parent);
    bool is_channel = nccl_type_of(start->id) == NCCL_KERNEL_CH;
    if (!task ||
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
    task->open_children--;
    task->latest_ns = MAX(task->latest_ns, now_ns);
    if (all_channels_ended(task) || !has_channels(task))
        task->comm->passed_ns = MAX(task->comm->passed_ns, task->queued_at_ns);
    finish_if_sure(nccl, task);
}

/* A communicator's launches run in order, but within a launch the proxy may report any task first.
 * So a task that a later one has passed is done only after a long wait. */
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
    if (task->type != NCCL_P2P || task->open_children > 0)
        return false;
    return (passed && is_to_self(task)) || (long_quiet && (passed || may_have_ended(task)));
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

void nccl_finish_quiet_tasks(struct nccl *nccl, struct comm *comm, int64_t now_ns)
{
    for (struct task *task = TAILQ_FIRST(&comm->tasks), *newer; task; task = newer) {
        newer = TAILQ_NEXT(task, link);
        if (task->awaits_number && task->queued_at_ns <= now_ns) {
            task->operation.sequence = next_sequence(nccl, comm, &task->call);
            task->awaits_number = false;
        }

        bool is_queued = task->enqueue_ns >= 0 || may_lack_records(nccl, task);
        if (is_queued && task->latest_ns <= now_ns - QUIET_NS && has_finished(nccl, task, now_ns) &&
            !awaits_network(task, now_ns))
            finish(nccl, task);
    }
}

static bool is_stuck(const struct nccl *nccl, const struct task *task)
{
    bool never_started =
        has_channels(task) && !is_to_self(task) && task->queued_at_ns < clock_now_ns() - NS_PER_S;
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
        operation.site = site_of(nccl, task, task->running_since_ns);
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
