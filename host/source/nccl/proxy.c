/* Takes the records of NCCL's proxy thread: its network operations, their steps, and its sleeps. */
#include "event/details.h"
#include "source/nccl/state.h"

/* Each state of a network step starts one of these phases. */
static const struct phase {
    enum nccl_state state;
    const char *name;
    enum wait wait;
    bool has_bytes; /* in the other phases, NCCL gives an earlier step's size */
} phases[] = {
    {NCCL_SEND_GPU_WAIT, "SendGpuWait", WAIT_GPU, false},
    {NCCL_SEND_PEER_WAIT, "SendPeerWait", WAIT_PEER, false},
    {NCCL_SEND_WAIT, "SendWait", WAIT_NETWORK, true},
    {NCCL_RECV_WAIT, "RecvWait", WAIT_NETWORK, false},
    {NCCL_RECV_FLUSH_WAIT, "RecvFlushWait", WAIT_NETWORK, true},
    {NCCL_RECV_GPU_WAIT, "RecvGpuWait", WAIT_GPU, false},
};

static const struct phase *phase_of(int state)
{
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if ((int)phases[i].state == state)
            return &phases[i];
    return NULL;
}

static int state_of(const struct host_record *record)
{
    return (int)(record->small >> NCCL_STEP_BITS);
}

static struct event on_channel(const struct span *span)
{
    return (struct event){.channel = span->channel, .flags = EVENT_HAS_CHANNEL};
}

static struct comm *any_comm(struct nccl *nccl)
{
    EACH_COMM (nccl, comm)
        return comm;
    return NULL;
}

/* With PXN, a proxy may work for another process, whose handles and contexts mean nothing here. */
void nccl_start_proxy_op(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_add_span(nccl, record);
    if (!span)
        return;

    span->proxy_op = *(const struct nccl_proxy_op *)(record + 1);
    span->channel = span->proxy_op.channel;
    span->site =
        nccl_fixed_site(nccl, "PROXY", span->proxy_op.is_send ? "ScheduleSend" : "ScheduleRecv");

    struct comm *comm = id_map_find(&nccl->comms, span->context);
    if (!comm || span->proxy_op.pid != nccl->pid) {
        span->track = nccl_track(nccl, any_comm(nccl), TRACK_DETACHED);
        return;
    }
    nccl_add_child(nccl, span, record);
    span->track = nccl_track(nccl, comm, TRACK_NETWORK + span->channel);
}

/* The first state, which differs between versions, ends the scheduling and starts the progress. */
void nccl_advance_proxy_op(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_span_of(nccl, record);
    if (!span || (span->in_progress && !nccl_is_stop(record)))
        return;

    const struct nccl_proxy_op *op = &span->proxy_op;
    details_put_uint(&nccl->details, "Peer", (uint32_t)op->peer);
    details_put_uint(&nccl->details, "Steps", (uint32_t)op->steps);
    details_put_uint(&nccl->details, "ChunkSize", (uint32_t)op->chunk_bytes);
    nccl_end_phase(nccl, span, record->time_ns, on_channel(span));
    span->in_progress = true;
    span->site = nccl_fixed_site(nccl, "PROXY", op->is_send ? "ProgressSend" : "ProgressRecv");
    if (!nccl_is_stop(record))
        return;

    struct task *task = id_map_find(&nccl->tasks, span->task);
    if (task)
        nccl_child_ended(nccl, task, record->time_ns);
    nccl_drop_span(nccl, record->id);
}

static struct span *start_under_parent(struct nccl *nccl, const struct host_record *record)
{
    const struct span *parent = nccl_find(nccl, &nccl->spans, record->parent);
    struct span *span = nccl_add_span(nccl, record);
    if (span) {
        span->context = 0;
        span->track = parent ? parent->track : nccl_track(nccl, any_comm(nccl), TRACK_DETACHED);
    }
    if (span && parent) {
        span->task = parent->task;
        span->id = parent->id;
        span->channel = parent->channel;
    }
    return span;
}

void nccl_start_step(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = start_under_parent(nccl, record);
    if (span)
        span->step = (int)record->amount;
}

static void add_step(struct nccl *nccl, const struct span *span)
{
    struct task *task = id_map_find(&nccl->tasks, span->task);
    if (!task)
        return;

    /* Before version 4 no state tells a wait for the peer from one for the GPU. */
    struct operation *operation = &task->operation;
    operation->network_steps++;
    for (enum wait wait = 0; wait < WAITS; wait++)
        if (wait != WAIT_PEER || task->comm->setup.version >= 4)
            operation->waits_ns[wait] = MAX(operation->waits_ns[wait], 0) + span->waits_ns[wait];
}

void nccl_advance_step(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_span_of(nccl, record);
    const struct phase *next = nccl_is_stop(record) ? NULL : phase_of(state_of(record));
    if (!span || (!nccl_is_stop(record) && (!next || (int)next->state == span->state)))
        return;

    const struct phase *ended = phase_of(span->state);
    struct event event = on_channel(span);
    if (ended) {
        span->waits_ns[ended->wait] += MAX(record->time_ns - span->since_ns, 0);
        event.bytes = ended->has_bytes ? span->amount : 0;
        details_put_uint(&nccl->details, "Step", (uint32_t)span->step);
    }
    nccl_end_phase(nccl, span, record->time_ns, event);

    if (next) {
        span->state = next->state;
        span->amount = record->amount;
        span->site = nccl_fixed_site(nccl, "NET", next->name);
    } else {
        add_step(nccl, span);
        nccl_drop_span(nccl, record->id);
    }
}

void nccl_start_net_work(struct nccl *nccl, const struct host_record *record)
{
    const struct nccl_net_work *work = (const void *)(record + 1);
    struct span *span = start_under_parent(nccl, record);
    if (!span)
        return;

    span->amount = work->bytes;
    if (work->plugin == NCCL_NET_IB_V1)
        span->site = nccl_fixed_site(nccl, "NET_IB", "Qp");
    else if (work->plugin == NCCL_NET_SOCKET_V1)
        span->site = nccl_fixed_site(nccl, "NET_SOCK", "Sock");
    else
        span->site = nccl_fixed_site(nccl, "NET_PLUGIN", "NetPlugin");
}

/* Each pair of the proxy's states makes a span. The handle is the communicator's context. */
void nccl_advance_control(struct nccl *nccl, const struct host_record *record)
{
    static const char *const names[CONTROL_PHASES] = {"Idle", "Sleep", "Append"};

    /* Communicators can share a proxy, which outlives the one that started it. */
    struct comm *comm = id_map_find(&nccl->comms, record->id - (NCCL_PROXY_CTRL + 1));
    comm = comm ? comm : any_comm(nccl);
    unsigned order = (unsigned)(state_of(record) - NCCL_CTRL_IDLE);
    if (!comm || order >= 2 * CONTROL_PHASES)
        return;

    if (comm->member == NONE) {
        struct host_record *kept = comm->early.count < MAX_EARLY_RECORDS
                                       ? vector_push(&comm->early, struct host_record)
                                       : NULL;
        if (kept)
            *kept = *record;
        else
            sink_add_count(nccl->sink, COUNTER_OVER_LIMIT, 1);
        return;
    }

    int64_t *since_ns = &comm->control_since_ns[order / 2];
    if (order % 2 == 1 && *since_ns) {
        struct span span = {.site = nccl_fixed_site(nccl, "PROXY", names[order / 2]),
                            .track = nccl_track(nccl, comm, TRACK_PROXY),
                            .since_ns = *since_ns};
        if (state_of(record) == NCCL_CTRL_APPEND_END)
            details_put_uint(&nccl->details, "appended", (uint32_t)record->amount);
        nccl_end_phase(nccl, &span, record->time_ns, (struct event){0});
    }
    *since_ns = order % 2 == 0 ? record->time_ns : 0;
}
