/* The events of the thread that calls NCCL. */
#include "nccl/enqueue.h"

enum { WARPS = 16, RING = 1, SIMPLE = 2 };

const char *const function_names[FUNCTIONS] = {
    "Broadcast", "Reduce", "AllGather", "ReduceScatter", "AllReduce", "SendRecv", "Send", "Recv"};

/* NCCL has no name for uint8. */
const char *const datatype_names[DATATYPES] = {
    "ncclInt8",   "Unknown",     "ncclInt32",   "ncclUint32",  "ncclInt64",
    "ncclUint64", "ncclFloat16", "ncclFloat32", "ncclFloat64", "ncclBfloat16"};

/* Device addresses, which a plugin must not read. */
static void *const FROM = (void *)0x1000, *const TO = (void *)0x2000,
                   *const STREAM = (void *)0x3000;

static bool is_p2p(const struct task *task)
{
    return task->function == SEND || task->function == RECV;
}

static void describe_coll(struct descriptor *descriptor, const struct communicator *communicator,
                          const struct task *task, void *group, bool is_symmetric)
{
    const char *name = communicator->name;
    uint64_t hash = communicator->hash;
    struct coll_v4 coll = {task->sequence,
                           function_names[task->function],
                           FROM,
                           TO,
                           task->count,
                           task->root_or_peer,
                           datatype_names[task->datatype],
                           (uint8_t)task->channels,
                           WARPS,
                           "RING",
                           "SIMPLE"};

    switch (communicator->host->version) {
    case 1:
        descriptor->coll_v1 = (struct coll_v1){name,
                                               hash,
                                               coll.sequence,
                                               (uint8_t)task->function,
                                               FROM,
                                               TO,
                                               coll.count,
                                               coll.root,
                                               (uint8_t)task->datatype,
                                               0,
                                               2 * coll.count,
                                               coll.channels,
                                               WARPS,
                                               RING,
                                               SIMPLE,
                                               false,
                                               false};
        break;
    case 2:
        descriptor->coll_v2 = (struct coll_v2){
            name,           hash,         coll.sequence, coll.function,  FROM,          TO,
            coll.count,     coll.root,    coll.datatype, 2 * coll.count, coll.channels, WARPS,
            coll.algorithm, coll.protocol};
        break;
    case 3:
        descriptor->coll_v3 = (struct coll_v3){name, hash, coll};
        break;
    case 4:
        descriptor->coll_v4 = coll;
        break;
    case 5:
    case 6:
        descriptor->coll_v5 = (struct coll_v5){coll, group};
        break;
    default:
        descriptor->coll_v7 = (struct coll_v7){{coll, group}, NULL, is_symmetric, 0};
    }
}

static void describe_p2p(struct descriptor *descriptor, const struct communicator *communicator,
                         const struct task *task, void *group)
{
    const char *name = communicator->name;
    uint64_t hash = communicator->hash;
    struct p2p_v4 p2p = {function_names[task->function],
                         FROM,
                         datatype_names[task->datatype],
                         task->count,
                         task->root_or_peer,
                         (uint8_t)task->channels};

    switch (communicator->host->version) {
    case 1:
        descriptor->p2p_v1 = (struct p2p_v1){
            name,      hash,    (uint8_t)task->function, FROM, (uint8_t)task->datatype,
            p2p.count, p2p.peer};
        break;
    case 2:
    case 3:
        descriptor->p2p_v2 =
            (struct p2p_v2){name, hash, p2p.function, FROM, p2p.datatype, p2p.count, p2p.peer};
        break;
    case 4:
        descriptor->p2p_v4 = p2p;
        break;
    case 5:
    case 6:
        descriptor->p2p_v5 = (struct p2p_v5){p2p, group};
        break;
    default:
        descriptor->p2p_v7 = (struct p2p_v7){{p2p, group}, 0};
    }
}

/* The application's call. Its handle is stopped by the time that it is used as a parent. */
static void *call_api(struct communicator *communicator, const struct task *task,
                      const struct calls *calls)
{
    const char *function = function_names[task->function];
    const char *datatype = datatype_names[task->datatype];

    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, is_p2p(task) ? P2P_API : COLL_API, calls->group);
    if (is_p2p(task))
        descriptor.p2p_api =
            (struct p2p_api){function, task->count, datatype, STREAM, calls->is_captured, 0};
    else
        descriptor.coll_api = (struct coll_api){
            function, task->count, datatype, task->root_or_peer, STREAM, calls->is_captured, 0};

    void *call = event_start(communicator, &descriptor);
    event_stop(communicator, call);
    return call;
}

/* From ncclGroupStart into ncclGroupEnd. Before version 8, the first call has read the mask by the
 * time that the group starts. */
void call_group(struct communicator *communicator, const struct task *tasks, int task_count,
                struct calls *calls)
{
    struct host *host = communicator->host;
    int first_mask = __atomic_load_n(&host->mask, __ATOMIC_RELAXED);

    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, GROUP_API, NULL);
    descriptor.group_api = (struct group_api){calls->is_captured, task_count};
    calls->group = event_start(communicator, &descriptor);

    event_record(communicator, calls->group, GROUP_START_RETURNED, NULL);
    for (int i = 0; i < task_count; i++) {
        calls->masks[i] = i == 0 && host->version < 8
                              ? first_mask
                              : __atomic_load_n(&host->mask, __ATOMIC_RELAXED);
        calls->handles[i] = call_api(communicator, &tasks[i], calls);
    }
    event_record(communicator, calls->group, GROUP_END_ENTERED, NULL);
}

/* Before version 5 the group is a task's parent, and later the call. */
void tell_tasks(struct communicator *communicator, struct task *tasks, int task_count,
                const struct calls *calls)
{
    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, GROUP, NULL);
    void *group = event_start(communicator, &descriptor);
    for (int i = 0; i < task_count; i++) {
        void *parent = communicator->host->version < 5 ? group : calls->handles[i];
        descriptor_init(&descriptor, communicator, is_p2p(&tasks[i]) ? P2P : COLL, parent);
        if (is_p2p(&tasks[i]))
            describe_p2p(&descriptor, communicator, &tasks[i], group);
        else
            describe_coll(&descriptor, communicator, &tasks[i], group, calls->is_symmetric);
        tasks[i].handle = event_start(communicator, &descriptor);
    }

    for (int i = 0; i < task_count; i++)
        event_stop(communicator, tasks[i].handle);
    event_stop(communicator, group);
}

void enqueue_kernel(struct communicator *communicator, struct task *tasks, int task_count)
{
    struct calls calls;
    calls.is_captured = calls.is_symmetric = false;
    call_group(communicator, tasks, task_count, &calls);

    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, KERNEL_LAUNCH, calls.group);
    descriptor.launch_stream = STREAM;
    event_stop(communicator, event_start(communicator, &descriptor));

    tell_tasks(communicator, tasks, task_count, &calls);
    event_stop(communicator, calls.group);
}

static void synchronize_copies(struct communicator *communicator, void *collective,
                               bool is_complete)
{
    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, CE_SYNC, collective);
    descriptor.ce_sync = (struct ce_sync){is_complete, communicator->size};
    event_stop(communicator, event_start(communicator, &descriptor));
}

void enqueue_copies(struct communicator *communicator, const struct task *task, struct calls *calls,
                    void (*copy)(void))
{
    call_group(communicator, task, 1, calls);

    struct descriptor descriptor;
    descriptor_init(&descriptor, communicator, CE_COLL, calls->handles[0]);
    descriptor.ce_coll = (struct ce_coll){
        .sequence = task->sequence,
        .function = function_names[task->function],
        .from = FROM,
        .to = TO,
        .count = task->count,
        .root = task->root_or_peer,
        .datatype = datatype_names[task->datatype],
        .sync_strategy = "MC",
        .engine_sequence = (uint32_t)task->sequence,
        .stream = calls->stream,
    };
    void *collective = event_start(communicator, &descriptor);

    synchronize_copies(communicator, collective, false);
    descriptor_init(&descriptor, communicator, CE_BATCH, collective);
    descriptor.ce_batch = (struct ce_batch){communicator->size, task->count, false};
    event_stop(communicator, event_start(communicator, &descriptor));
    if (copy)
        copy();
    synchronize_copies(communicator, collective, true);

    event_stop(communicator, collective);
    event_stop(communicator, calls->group);
}
