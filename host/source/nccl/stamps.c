/* Decides whether the timestamps that NCCL reported for a task are really that task's.
 *
 * NCCL's kernel numbers the tasks of each channel, and puts their timestamps in a ring of 64 slots.
 * Its host code keeps a count of its own, to know which slot to read. That goes wrong in two ways:
 *
 * - A miscount. The two counts come apart, and from then on every task gets another's timestamps.
 * - An overrun. The reader falls 64 tasks behind, and gets later tasks' until it has caught up. */
#include "base/clock.h"
#include "source/nccl/state.h"

/* By how much the clocks' errors can make one time seem earlier than another. */
static const int64_t SLACK_NS = 10 * NS_PER_US;

struct sequence_count {
    const struct function *function;
    uint64_t count;
};

static void distrust(int64_t *miscounts_from_ns, int64_t from_ns)
{
    *miscounts_from_ns = *miscounts_from_ns ? MIN(*miscounts_from_ns, from_ns) : from_ns;
}

void nccl_stamps_distrust(struct comm *comm, int64_t from_ns)
{
    distrust(&comm->miscounts_from_ns, from_ns);
}

/* Up to 2.30, the kernel counts a send to self and the host does not. From 2.28, NCCL says how many
 * channels the send has, and they are the first ones. */
static void see_send_to_self(const struct task *task)
{
    struct comm *comm = task->comm;
    bool is_known = task->call.channels && !comm->setup.is_rccl;
    for (unsigned channel = 0; channel < (is_known ? task->call.channels : NCCL_CHANNELS);
         channel++)
        distrust(&comm->channels[channel].miscounts_from_ns, task->launch->queued_ns);
}

/* Whether the task's number shows that a mask hid earlier collectives from us. */
static bool follows_gap(const struct nccl *nccl, const struct task *task)
{
    struct comm *comm = task->comm;
    const struct function *function = function_named(task->call.function.name);
    struct sequence_count *seen =
        table_row(&comm->sequences, table_intern(&comm->sequences, (const void *)&function,
                                                 sizeof(void *), sizeof *seen));
    if (!seen || !function->name || comm->has_graphs || nccl->lost_until_ns)
        return false;

    /* Tasks from two threads can reach us out of order. */
    seen->count++;
    return task->call.sequence >= seen->count && !comm->has_two_callers;
}

/* From 2.31, the host counts only the tasks that have channel events. Before that it counts the
 * others too, but not their replays. Symmetric kernels have a count of their own. */
static bool makes_miscount(const struct nccl *nccl, const struct task *task)
{
    int version = task->comm->setup.version;
    if (version >= 7 && task->type == NCCL_COLL && follows_gap(nccl, task))
        return true;
    return task->handle & NCCL_UNTIMED && !task->call.is_symmetric &&
           (version >= 7 || task->handle & NCCL_CAPTURED);
}

void nccl_stamps_see_task(struct nccl *nccl, struct task *task)
{
    struct comm *comm = task->comm;
    struct task **slot = &comm->recent[task->number % NCCL_STAMPS_KEPT];
    if (*slot)
        (*slot)->at_risk_ns = task->queued_at_ns;
    *slot = task;

    if (task->type == NCCL_CE_COLL)
        return;
    if (comm->setup.version <= 6 && nccl_is_to_self(task) && comm->setup.ranks != 1)
        see_send_to_self(task);
    if (makes_miscount(nccl, task))
        nccl_stamps_distrust(comm, task->launch->queued_ns);
}

/* NCCL tells of a replay before its kernel starts, but of any other task after the launch. */
static int64_t earliest_start_ns(const struct task *task)
{
    bool call_is_known = task->operation.id != task->handle || task->handle & NCCL_CAPTURED;
    return call_is_known ? task->called_ns : task->launch->previous_ns;
}

/* A reader that is slower than the GPU overruns without its timestamps ever going back. But it
 * shows by being half a ring behind, time and again. A send and a receive share a slot. */
static bool is_far_behind(struct channel *channel, const struct task *task, int64_t start_ns,
                          int64_t seen_ns)
{
    bool is_new_slot = !nccl_is_receive(task) || task->launch->queued_ns != channel->launch_ns;
    if (!is_new_slot || ++channel->since_mark < NCCL_STAMPS_KEPT / 2)
        return false;

    bool is_behind = start_ns + task->offset_ns < channel->marked_ns;
    channel->marked_ns = seen_ns;
    channel->since_mark = 0;
    return is_behind;
}

void nccl_stamps_see_channel(struct task *task, struct channel_time *reported, int64_t seen_ns)
{
    struct comm *comm = task->comm;
    struct channel *channel = &comm->channels[reported->channel];
    const struct interval *time = &reported->time;
    int64_t launch_ns = task->launch->queued_ns;
    task->first_report_ns = task->first_report_ns ? task->first_report_ns : seen_ns;

    /* Without a graph to explain it, this may be no more than a jump of one of the clocks. */
    bool is_old = time->start_ns + task->offset_ns < earliest_start_ns(task) - SLACK_NS;
    bool is_later_launch = channel->launch_ns && launch_ns > channel->launch_ns;
    task->has_bad_stamps |= is_old;
    if ((is_old && comm->has_graphs) || (is_later_launch && time->end_ns == channel->end_ns))
        distrust(&channel->miscounts_from_ns, launch_ns);

    bool is_later_task = channel->launch_ns && task->queued_at_ns > channel->queued_ns;
    reported->went_back = is_later_launch && time->end_ns < channel->end_ns;
    if (is_far_behind(channel, task, time->start_ns, seen_ns) || reported->went_back ||
        (is_later_task && time->end_ns < channel->end_ns - SLACK_NS))
        comm->overrun_ns = seen_ns;

    if (task->queued_at_ns >= channel->queued_ns) {
        channel->launch_ns = launch_ns;
        channel->queued_ns = task->queued_at_ns;
        channel->end_ns = time->end_ns;
    }
}

bool nccl_stamps_at_risk(const struct task *task)
{
    return task->at_risk_ns && task->at_risk_ns <= task->latest_ns && task->first_report_ns;
}

static bool applies(int64_t miscounts_from_ns, const struct task *task)
{
    return miscounts_from_ns && miscounts_from_ns <= task->launch->queued_ns;
}

/* Where an overrun began cannot be told, so it spoils every earlier task that was at risk. Times
 * that go back where there can have been no overrun show a miscount. */
bool nccl_stamps_are_its_own(struct task *task)
{
    struct comm *comm = task->comm;
    bool at_risk = nccl_stamps_at_risk(task);
    bool are_own = !(at_risk && task->first_report_ns <= comm->overrun_ns);

    vector_each (&task->channels, const struct channel_time, reported) {
        int64_t *from_ns = &comm->channels[reported->channel].miscounts_from_ns;
        if (reported->went_back && !at_risk)
            distrust(from_ns, task->launch->queued_ns);
        are_own &= !applies(*from_ns, task) &&
                   (task->call.is_symmetric || !applies(comm->miscounts_from_ns, task));
    }
    return are_own;
}
