/* Implements NCCL's start, state and stop callbacks, the hot path. Each writes at most a record. */
#include "source/nccl/calls.h"

#include <string.h>

#include "source/nccl/contexts.h"
#include "source/nccl/copies.h"

int nccl_recorded_types;

/* Version 1 has numbers where the others have names. */
static const char *const functions_v1[] = {"Broadcast", "Reduce",   "AllGather", "ReduceScatter",
                                           "AllReduce", "SendRecv", "Send",      "Recv"};
static const char *const datatypes_v1[] = {
    "ncclInt8",   "ncclUint8",   "ncclInt32",   "ncclUint32",  "ncclInt64",
    "ncclUint64", "ncclFloat16", "ncclFloat32", "ncclFloat64", "ncclBfloat16"};
static const char *const algorithms_v1[] = {
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"};
static const char *const protocols_v1[] = {"LL", "LL128", "SIMPLE"};

#define WORD_OF(words, number) ((number) < COUNT_OF(words) ? (words)[number] : "Unknown")

#define COPY_TEXT(field, text) copy_text(field, sizeof(field), text)

static void copy_text(char *field, size_t size, const char *text)
{
    strncpy(field, text ? text : "", size - 1);
    field[size - 1] = '\0';
}

static void take_call(struct nccl_task *task, const struct nccl_coll_call *call)
{
    COPY_TEXT(task->function.name, call->function);
    COPY_TEXT(task->datatype, call->datatype);
    task->sequence = call->sequence;
    task->count = call->count;
    task->peer = call->root;
}

static void take_plan(struct nccl_task *task, const struct nccl_coll_plan *plan)
{
    COPY_TEXT(task->algorithm, plan->algorithm);
    COPY_TEXT(task->protocol, plan->protocol);
    task->channels = plan->channels;
}

static void describe_coll(struct nccl_task *task, const union nccl_body *in, int version)
{
    const struct nccl_coll_v1 *old = &in->coll_v1;
    task->comm_hash = version <= 3 ? old->comm_hash : 0;

    if (version == 1) {
        take_call(task, &(struct nccl_coll_call){.sequence = old->sequence,
                                                 .function = WORD_OF(functions_v1, old->function),
                                                 .count = old->count,
                                                 .root = old->root,
                                                 .datatype = WORD_OF(datatypes_v1, old->datatype)});
        take_plan(task, &(struct nccl_coll_plan){old->channels, old->warps,
                                                 WORD_OF(algorithms_v1, old->algorithm),
                                                 WORD_OF(protocols_v1, old->protocol)});
    } else if (version <= 3) {
        take_call(task, &in->coll_v3.call);
        take_plan(task, version == 2 ? &in->coll_v2.plan : &in->coll_v3.plan);
    } else {
        take_call(task, &in->coll.call);
        take_plan(task, &in->coll.plan);
    }
}

static void describe_p2p(struct nccl_task *task, const union nccl_body *in, int version)
{
    const struct nccl_p2p_v1 *old = &in->p2p_v1;
    struct nccl_p2p call;
    if (version == 1)
        call = (struct nccl_p2p){WORD_OF(functions_v1, old->function),
                                 NULL,
                                 WORD_OF(datatypes_v1, old->datatype),
                                 old->count,
                                 old->peer,
                                 0};
    else
        call = version <= 3 ? in->p2p_v2.call : in->p2p;

    task->comm_hash = version <= 3 ? old->comm_hash : 0;
    take_plan(task, &(struct nccl_coll_plan){.channels = version >= 5 ? call.channels : 0});
    take_call(task, &(struct nccl_coll_call){.function = call.function,
                                             .count = call.count,
                                             .root = call.peer,
                                             .datatype = call.datatype});
}

static struct nccl_net_work describe_net_work(const union nccl_body *in)
{
    struct nccl_net_work work = {.plugin = in->net_plugin.id};
    const struct nccl_net_ib *ib = in->net_plugin.data;
    const struct nccl_net_socket *socket = in->net_plugin.data;

    if (ib && work.plugin == NCCL_NET_IB_V1 && ib->type == 1)
        work.bytes = ib->work.bytes;
    if (socket && work.plugin == NCCL_NET_SOCKET_V1 && socket->type == 1)
        work.bytes = socket->work.bytes;
    return work;
}

/* Returns NULL unless records are being taken. */
static struct host_ring *enter(void)
{
    enum host_state state = host_get_state();
    struct host_ring *ring = state == HOST_OFF ? NULL : host_ring_mine();
    if (LIKELY(state != HOST_PAUSED) || !ring)
        return ring;

    host_ring_count(&ring->paused);
    return NULL;
}

/* `ring` may be NULL. NCCL's threads never wait for room. */
ALWAYS_INLINE bool has_room(struct host_ring *ring, size_t size)
{
    return ring && host_ring_reserve(ring, size, NCCL_RECORD, RING_NEVER_WAIT);
}

/* The fast path: finds the ring without a call, and checks that a bare record fits. */
ALWAYS_INLINE bool enter_quickly(struct host_ring **ring)
{
    const struct thread_slot *slot = thread_slot();
    if (UNLIKELY(host_get_state() != HOST_ON) || !thread_slot_is_mine(slot))
        return false;

    *ring = slot->ring;
    return host_ring_fits(*ring, sizeof(struct host_record));
}

/* The size of the struct that follows the start record of each type. */
static const uint8_t description_sizes[NCCL_TYPES] = {
    [NCCL_COLL] = sizeof(struct nccl_task),
    [NCCL_P2P] = sizeof(struct nccl_task),
    [NCCL_CE_COLL] = sizeof(struct nccl_task),
    [NCCL_COLL_API] = sizeof(struct nccl_function),
    [NCCL_P2P_API] = sizeof(struct nccl_function),
    [NCCL_NET_PLUGIN] = sizeof(struct nccl_net_work),
    [NCCL_PROXY_OP] = sizeof(struct nccl_proxy_op),
};

ALWAYS_INLINE const union nccl_body *body_of(const struct nccl_descriptor *in, int version)
{
    return version >= 8 ? &in->v8.body : &in->body;
}

static void describe(void *out, enum nccl_type type, const struct nccl_descriptor *descriptor,
                     int version)
{
    const union nccl_body *in = body_of(descriptor, version);
    if (type == NCCL_PROXY_OP) {
        *(struct nccl_proxy_op *)out = in->proxy_op;
    } else if (type == NCCL_COLL || type == NCCL_P2P) {
        struct nccl_task *task = out;
        task->rank = descriptor->rank;
        task->is_symmetric = type == NCCL_COLL && version >= 7 && in->coll.is_symmetric;
        (type == NCCL_COLL ? describe_coll : describe_p2p)(task, in, version);
    } else if (type == NCCL_CE_COLL) {
        *(struct nccl_task *)out = (struct nccl_task){.rank = descriptor->rank};
        take_call(out, &in->ce_coll.call);
    } else if (type == NCCL_COLL_API || type == NCCL_P2P_API) {
        COPY_TEXT(((struct nccl_function *)out)->name, in->coll_api.function);
    } else if (type == NCCL_NET_PLUGIN) {
        *(struct nccl_net_work *)out = describe_net_work(in);
    }
}

/* A channel is timed by the GPU, and a step from its first state, so neither reads the clock. */
ALWAYS_INLINE bool start_has_time(enum nccl_type type, int version)
{
    return type != NCCL_PROXY_STEP && (type != NCCL_KERNEL_CH || version < 4);
}

ALWAYS_INLINE bool is_call(enum nccl_type type)
{
    return type == NCCL_COLL_API || type == NCCL_P2P_API;
}

ALWAYS_INLINE bool is_task(enum nccl_type type)
{
    return type == NCCL_COLL || type == NCCL_P2P || type == NCCL_CE_COLL;
}

ALWAYS_INLINE struct host_record start_record(struct host_ring *ring, void *context,
                                              const struct nccl_descriptor *in, enum nccl_type type,
                                              int64_t now_ns, int version)
{
    const union nccl_body *body = body_of(in, version);
    uint64_t step = is_call(type) || is_task(type) ? NCCL_FLAGGED_STEP : NCCL_HANDLE_TYPES;
    struct host_record record = {
        .type = NCCL_RECORD,
        .small = NCCL_START,
        .parent = (uintptr_t)in->parent,
        .id = host_ring_next_id(ring, step) + type + 1,
        .time_ns = now_ns,
        .amount = (uintptr_t)context,
    };
    if (type == NCCL_KERNEL_CH) {
        record.small |= (uint32_t)body->kernel_ch.channel << NCCL_STEP_BITS;
        record.amount = version >= 4 ? body->kernel_ch.ticks : (uint64_t)now_ns;
    } else if (type == NCCL_PROXY_STEP) {
        record.amount = (uint64_t)body->step;
    }
    return record;
}

/* NCCL counts a graph's replays only if their group has a handle, so a group gets a dummy one. */
static uint64_t unrecorded_handle(enum nccl_type type, uint64_t flags)
{
    return type == NCCL_GROUP ? NCCL_FLAGGED_STEP : flags;
}

NEVER_INLINE uint64_t write_start(void *context, const struct nccl_descriptor *in,
                                  enum nccl_type type, uint64_t flags, int version)
{
    struct host_ring *ring;
    if (!enter_quickly(&ring))
        ring = enter();

    size_t size = sizeof(struct host_record) + description_sizes[type];
    if (!has_room(ring, size))
        return unrecorded_handle(type, flags);

    int64_t now_ns = start_has_time(type, version) ? quick_clock_now_ns(&ring->clock) : 0;
    struct host_record record = start_record(ring, context, in, type, now_ns, version);
    record.id |= flags;
    if (type == NCCL_CE_COLL &&
        ((flags & NCCL_CAPTURED) ||
         !nccl_copy_begin((uintptr_t)context, record.id, body_of(in, version)->ce_coll.stream)))
        record.id |= NCCL_UNTIMED;

    struct host_record *slot = host_ring_next_record(ring, size);
    host_record_fill(slot, record, size);
    describe(slot + 1, type, in, version);
    host_ring_publish(ring, size);
    return record.id;
}

/* API calls came with version 5. A copy-engine collective is timed with or without channels. */
ALWAYS_INLINE uint64_t flags_of(void *context, void **handle, const struct nccl_descriptor *in,
                                enum nccl_type type, int version)
{
    const union nccl_body *body = body_of(in, version);
    if (version >= 5 && is_call(type))
        return nccl_context_call((uintptr_t)context, handle, type,
                                 type == NCCL_COLL_API ? body->coll_api.captured
                                                       : body->p2p_api.captured);
    if (version >= 5 && is_task(type))
        return (uintptr_t)in->parent & (type == NCCL_CE_COLL ? NCCL_CAPTURED : NCCL_FLAGS);
    return 0;
}

/* The proxy starts a control event on every turn of its loop, so only their states are recorded.
 * The handle is the communicator's context, with the type in its low bits. */
ALWAYS_INLINE uint64_t start(void *context, void **handle, const struct nccl_descriptor *in,
                             int version)
{
    uint64_t bit = version <= 4 ? in->narrow_type : in->type;
    enum nccl_type type = (enum nccl_type)__builtin_ctzll(bit | NCCL_BIT(NCCL_TYPES));
    if (type == NCCL_PROXY_CTRL)
        return (uintptr_t)context / NCCL_HANDLE_TYPES * NCCL_HANDLE_TYPES + type + 1;
    if (version >= 8 && type == NCCL_GROUP_API && in->v8.body.group_api.captured)
        nccl_context_capture_group((uintptr_t)context);

    /* Another plugin can have NCCL report the channels of a task for which we asked for none. */
    if (!(__atomic_load_n(&nccl_recorded_types, __ATOMIC_RELAXED) & NCCL_BIT(type)) ||
        (type == NCCL_KERNEL_CH && (uintptr_t)in->parent & NCCL_UNTIMED))
        return unrecorded_handle(type, 0);

    struct host_ring *ring;
    int64_t now_ns = 0;
    if (description_sizes[type] || !enter_quickly(&ring) ||
        (start_has_time(type, version) && !quick_clock_try(&ring->clock, &now_ns)))
        return write_start(context, in, type, flags_of(context, handle, in, type, version),
                           version);

    struct host_record record = start_record(ring, context, in, type, now_ns, version);
    host_ring_put(ring, record);
    return record.id;
}

ALWAYS_INLINE struct host_record step_record(void *handle, uint32_t step, uint64_t amount,
                                             int64_t now_ns)
{
    return (struct host_record){.type = NCCL_RECORD,
                                .small = step,
                                .id = (uintptr_t)handle,
                                .time_ns = now_ns,
                                .amount = amount};
}

NEVER_INLINE void write_step_slowly(void *handle, uint32_t step, uint64_t amount)
{
    struct host_ring *ring = enter();
    if (has_room(ring, sizeof(struct host_record)))
        host_ring_put(ring, step_record(handle, step, amount, quick_clock_now_ns(&ring->clock)));
}

ALWAYS_INLINE void write_step(void *handle, uint32_t step, uint64_t amount)
{
    struct host_ring *ring;
    int64_t now_ns;
    if (enter_quickly(&ring) && quick_clock_try(&ring->clock, &now_ns))
        host_ring_put(ring, step_record(handle, step, amount, now_ns));
    else
        write_step_slowly(handle, step, amount);
}

/* From version 4, a state record has already ended a channel, so its stop is not recorded. */
ALWAYS_INLINE void stop(void *handle, int version)
{
    enum nccl_type type = nccl_type_of((uintptr_t)handle);
    if (UNLIKELY(type == NCCL_CE_COLL) && !((uintptr_t)handle & NCCL_UNTIMED))
        nccl_copy_end((uintptr_t)handle);
    if (type != NCCL_TYPES && type != NCCL_PROXY_CTRL && (type != NCCL_KERNEL_CH || version < 4))
        write_step(handle, NCCL_STOP, 0);
}

ALWAYS_INLINE void state(void *handle, int value, const union nccl_arguments *arguments,
                         int version)
{
    enum nccl_type type = nccl_type_of((uintptr_t)handle);
    uint32_t step = NCCL_STATE | (uint32_t)value << NCCL_STEP_BITS;

    if (type == NCCL_KERNEL_CH && value == NCCL_KERNEL_CH_STOP && arguments)
        write_step(handle, step, arguments->ticks);
    else if (type == NCCL_PROXY_STEP)
        write_step(handle, step, arguments && version >= 4 ? arguments->step_bytes : 0);
    else if (type == NCCL_PROXY_CTRL)
        write_step(handle, step, arguments ? (uint64_t)arguments->appended : 0);
    else if (type == NCCL_PROXY_OP)
        write_step(handle, step, 0);
}

#define DEFINE_START(version)                                                                   \
    static int start_v##version(void *context, void **handle, const struct nccl_descriptor *in) \
    {                                                                                           \
        *handle = (void *)start(context, handle, in, version);                                  \
        return 0;                                                                               \
    }

#define DEFINE_STEPS(version)                                                                   \
    static int stop_v##version(void *handle)                                                    \
    {                                                                                           \
        stop(handle, version);                                                                  \
        return 0;                                                                               \
    }                                                                                           \
    static int state_v##version(void *handle, int value, const union nccl_arguments *arguments) \
    {                                                                                           \
        state(handle, value, arguments, version);                                               \
        return 0;                                                                               \
    }

DEFINE_START(1)
DEFINE_START(2)
DEFINE_START(3)
DEFINE_START(4)
DEFINE_START(5)
DEFINE_START(7)
DEFINE_START(8)
DEFINE_STEPS(1)
DEFINE_STEPS(4)

static int stop_v8(void *handle, const struct nccl_descriptor *unused)
{
    (void)unused;
    stop(handle, 8);
    return 0;
}

static int state_v8(void *handle, int value, const struct nccl_arguments_v8 *arguments)
{
    state(handle, value, arguments ? &arguments->body : NULL, 8);
    return 0;
}

/* Up to version 7, states and stops change only with version 4. */
#define CALLS(version, steps) \
    {.start = start_v##version, .stop = stop_v##steps, .state = state_v##steps}

/* Version 6 only adds types of events. */
void nccl_calls_fill(struct nccl_profiler *profiler, int version)
{
    static const struct nccl_profiler calls[NCCL_NEWEST_VERSION] = {
        CALLS(1, 1), CALLS(2, 1),
        CALLS(3, 1), CALLS(4, 4),
        CALLS(5, 4), CALLS(5, 4),
        CALLS(7, 4), {.start = start_v8, .stop_v8 = stop_v8, .state_v8 = state_v8}};
    *profiler = calls[version - 1];
}
