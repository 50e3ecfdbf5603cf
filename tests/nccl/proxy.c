/* The events of NCCL's proxy thread. */
#include "nccl/proxy.h"

/* The socket transport's first version, and its event: a type, a socket, a direction, a length. */
enum { SOCKET_PLUGIN = (2 << 16) | 1 };
static uint64_t socket_event[] = {1, 3, STEP_BYTES};

static void *control_start(struct communicator *communicator)
{
    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, PROXY_CTRL, NULL);
    return event_start(communicator, &descriptor);
}

static void control_record(const struct communicator *communicator, void *control, enum state state,
                           int appended)
{
    event_record(communicator, control, state, &(union state_arguments){.appended = appended});
}

void *proxy_sleep(struct communicator *communicator)
{
    void *idle = control_start(communicator);
    control_record(communicator, idle, CTRL_IDLE, 0);
    event_stop(communicator, idle);

    void *sleep = control_start(communicator);
    control_record(communicator, sleep, CTRL_SLEEP, 0);
    return sleep;
}

void proxy_wake(struct communicator *communicator, void *sleep, int appended)
{
    control_record(communicator, sleep, CTRL_WAKEUP, 0);
    event_stop(communicator, sleep);

    void *append = control_start(communicator);
    control_record(communicator, append, CTRL_APPEND, 0);
    control_record(communicator, append, CTRL_APPEND_END, appended);
    event_stop(communicator, append);

    /* A turn of its loop in which nothing changed has no state. */
    event_stop(communicator, control_start(communicator));
}

void *channel_start(struct communicator *communicator, void *task, int channel, uint64_t timer)
{
    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, KERNEL_CH, task);
    descriptor.kernel_ch.channel = (uint8_t)channel;
    if (communicator->host->version >= 4)
        descriptor.kernel_ch.timer = timer;
    return event_start(communicator, &descriptor);
}

void channel_stop(const struct communicator *communicator, void *handle, uint64_t timer)
{
    if (communicator->host->version >= 4)
        event_record(communicator, handle, KERNEL_CH_STOP,
                     &(union state_arguments){.timer = timer});
    event_stop(communicator, handle);
}

struct transfer transfer_start(struct communicator *communicator, void *task,
                               const struct proxy_op *operation)
{
    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, PROXY_OP, task);
    descriptor.proxy_op = *operation;

    void *handle = event_start(communicator, &descriptor);
    if (communicator->host->version >= 4)
        event_record(communicator, handle, OP_IN_PROGRESS, &(union state_arguments){0});
    return (struct transfer){.is_send = operation->is_send, .handle = handle};
}

static void *request_start(struct communicator *communicator, void *step)
{
    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, NET_PLUGIN, step);
    descriptor.net_plugin = (struct net_plugin){SOCKET_PLUGIN, socket_event};
    return event_start(communicator, &descriptor);
}

/* NCCL passes these on without looking at the handle. */
static void request_stop(const struct communicator *communicator, void *request)
{
    const struct host *host = communicator->host;
    if (!host_sends(host, NET_PLUGIN))
        return;

    if (host->version >= 4)
        host_record(host, request, NET_UPDATE, &(union state_arguments){.net_data = socket_event});
    host_stop(host, request);
}

static void step_record(const struct communicator *communicator, void *step, enum state state)
{
    if (communicator->host->version < 4) {
        if (state != SEND_PEER_WAIT)
            event_record(communicator, step, state, NULL);
        return;
    }

    /* Until the size is known, what comes is left over from an earlier step. */
    bool is_known = state == SEND_WAIT || state == RECV_FLUSH_WAIT || state == RECV_GPU_WAIT;
    union state_arguments arguments = {.step_bytes = is_known ? STEP_BYTES : 7};
    event_record(communicator, step, state, &arguments);

    /* It comes again each time that the peer is found not to be ready. */
    if (state == SEND_PEER_WAIT)
        event_record(communicator, step, state, &arguments);
}

void transfer_advance(struct communicator *communicator, struct transfer *transfer, int step,
                      int stage)
{
    static const enum state waits[2][STEP_WAITS] = {{RECV_WAIT, RECV_FLUSH_WAIT, RECV_GPU_WAIT},
                                                    {SEND_GPU_WAIT, SEND_PEER_WAIT, SEND_WAIT}};
    void **handle = &transfer->steps[step % MAX_OPEN_STEPS];
    void **request = &transfer->requests[step % MAX_OPEN_STEPS];
    int posting_stage = transfer->is_send ? 2 : 0;

    if (stage == 0) {
        struct descriptor descriptor;
        descriptor_init(&descriptor, communicator, PROXY_STEP, transfer->handle);
        descriptor.step = step;
        *handle = event_start(communicator, &descriptor);
    }

    if (stage == posting_stage)
        *request = request_start(communicator, *handle);
    else if (stage == posting_stage + 1)
        request_stop(communicator, *request);

    if (communicator->host->version < 4) {
        union state_arguments progress = {.proxy_op = {(size_t)step * STEP_BYTES, step}};
        enum state posted = transfer->is_send ? OP_SEND_POSTED : OP_RECV_POSTED;
        event_record(communicator, transfer->handle, posted + stage, &progress);
    }

    if (stage < STEP_WAITS)
        step_record(communicator, *handle, waits[transfer->is_send][stage]);
    else
        event_stop(communicator, *handle);
}
