/* NCCL's profiler interface, versions 1 to 8, as far as gputap reads it. RCCL's is the same. */
#ifndef SOURCE_NCCL_INTERFACE_H
#define SOURCE_NCCL_INTERFACE_H

#include "base/macros.h"

enum { NCCL_NEWEST_VERSION = 8 };

/* The number of each type's bit in the mask. Bit 15 means one thing to NCCL and another to RCCL. */
enum nccl_type {
    NCCL_GROUP,
    NCCL_COLL,
    NCCL_P2P,
    NCCL_PROXY_OP,
    NCCL_PROXY_STEP,
    NCCL_PROXY_CTRL,
    NCCL_KERNEL_CH,
    NCCL_NET_PLUGIN,
    NCCL_GROUP_API,
    NCCL_COLL_API,
    NCCL_P2P_API,
    NCCL_KERNEL_LAUNCH,
    NCCL_CE_COLL,
    NCCL_CE_SYNC,
    NCCL_CE_BATCH,
    NCCL_TYPES
};

#define NCCL_BIT(type) (1 << (type))

enum nccl_state {
    NCCL_SEND_GPU_WAIT = 8,
    NCCL_SEND_WAIT = 9,
    NCCL_RECV_WAIT = 10,
    NCCL_RECV_FLUSH_WAIT = 11,
    NCCL_RECV_GPU_WAIT = 12,
    NCCL_CTRL_IDLE = 13,
    NCCL_CTRL_ACTIVE = 14,
    NCCL_CTRL_SLEEP = 15,
    NCCL_CTRL_WAKEUP = 16,
    NCCL_CTRL_APPEND = 17,
    NCCL_CTRL_APPEND_END = 18,
    NCCL_SEND_PEER_WAIT = 20,
    NCCL_KERNEL_CH_STOP = 22
};

enum { NCCL_LOG_INFO = 3, NCCL_LOG_INIT = 1 };
enum { NCCL_NET_IB_V1 = 1 << 16 | 1, NCCL_NET_SOCKET_V1 = 2 << 16 | 1 };

typedef void nccl_logger(int level, unsigned long flags, const char *file, int line,
                         const char *format, ...);

struct nccl_coll_v1 {
    const char *comm_name;
    uint64_t comm_hash;
    uint64_t sequence;
    uint8_t function;
    const void *buffers[2];
    size_t count;
    int root;
    uint8_t datatype;
    uint32_t reduction;
    size_t traffic_bytes;
    uint8_t channels;
    uint8_t warps;
    uint8_t algorithm;
    uint8_t protocol;
};

struct nccl_p2p_v1 {
    const char *comm_name;
    uint64_t comm_hash;
    uint8_t function;
    const void *buffer;
    uint8_t datatype;
    size_t count;
    int peer;
};

/* A collective's descriptor starts like this from version 2, as does a copy-engine collective's. */
struct nccl_coll_call {
    uint64_t sequence;
    const char *function;
    const void *buffers[2];
    size_t count;
    int root;
    const char *datatype;
};

struct nccl_coll_plan {
    uint8_t channels;
    uint8_t warps;
    const char *algorithm;
    const char *protocol;
};

struct nccl_p2p {
    const char *function;
    const void *buffer;
    const char *datatype;
    size_t count;
    int peer;
    uint8_t channels; /* from version 5; some hosts of version 4 leave it unset */
};

/* Up to version 3, init does not identify the communicator, so each descriptor does. */
struct nccl_comm_prefix {
    const char *name;
    uint64_t hash;
};

struct nccl_proxy_op {
    int pid;
    uint8_t channel;
    int peer;
    int steps;
    int chunk_bytes;
    int is_send;
};

/* What a descriptor says of its own type of event. */
union nccl_body {
    struct nccl_coll_v1 coll_v1;
    struct {
        struct nccl_comm_prefix comm;
        struct nccl_coll_call call;
        size_t traffic_bytes;
        struct nccl_coll_plan plan;
    } coll_v2;
    struct {
        struct nccl_comm_prefix comm;
        struct nccl_coll_call call;
        struct nccl_coll_plan plan;
    } coll_v3;
    struct {
        struct nccl_coll_call call;
        struct nccl_coll_plan plan;
        const void *group;
        const char *variant; /* from version 7, as is the next */
        bool is_symmetric;
    } coll;
    struct {
        struct nccl_coll_call call;
        const char *synchronization;
        bool synchronizes_within_batch;
        uint32_t batches[3];
        void *stream;
    } ce_coll;

    struct nccl_p2p_v1 p2p_v1;
    struct {
        struct nccl_comm_prefix comm;
        struct nccl_p2p call;
    } p2p_v2;
    struct nccl_p2p p2p;

    struct {
        bool captured;
    } group_api;
    struct {
        const char *function;
        size_t count;
        const char *datatype;
        int root;
        const void *stream;
        bool captured;
    } coll_api;
    struct {
        const char *function;
        size_t count;
        const char *datatype;
        const void *stream;
        bool captured;
    } p2p_api;
    struct nccl_proxy_op proxy_op;
    int step;
    struct {
        uint8_t channel;
        uint64_t ticks; /* from version 4 */
    } kernel_ch;
    struct {
        int64_t id;
        const void *data;
    } net_plugin;
};

/* From version 8, NCCL reads the host's clock for a plugin that asks. gputap reads its own. */
struct nccl_host_time {
    uint64_t time_ns;
    uint64_t error_ns;
};

struct nccl_descriptor {
    union {
        uint8_t narrow_type; /* up to version 4 */
        uint64_t type;
    };
    void *parent;
    int rank;

    union {
        union nccl_body body;
        struct {
            struct nccl_host_time time;
            union nccl_body body;
        } v8;
    };
};

_Static_assert(offsetof(struct nccl_descriptor, body) == 24, "NCCL's layout");

/* These two are the data of a net_plugin event from NCCL's built-in network plugins. */
struct nccl_net_ib {
    uint8_t type;
    struct {
        int device;
        uint64_t request;
        int opcode;
        int queue_pair;
        size_t bytes;
    } work;
};

struct nccl_net_socket {
    uint8_t type;
    struct {
        int descriptor;
        int direction;
        size_t bytes;
    } work;
};

union nccl_arguments {
    size_t step_bytes; /* from version 4 */
    int appended;
    uint64_t ticks;
};

struct nccl_arguments_v8 {
    struct nccl_host_time time;
    union nccl_arguments body;
};

/* Each returns 0 for success. */
struct nccl_profiler {
    const char *name;
    union {
        int (*init_v1)(void **context, int *mask);
        int (*init_v4)(void **context, int *mask, const char *name, uint64_t hash, int nodes,
                       int ranks, int rank, nccl_logger *logger);
        int (*init_v5)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                       int ranks, int rank, nccl_logger *logger);
        int (*init_v8)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                       int ranks, int rank, nccl_logger *logger, void *options);
    };
    int (*start)(void *context, void **handle, const struct nccl_descriptor *descriptor);
    union {
        int (*stop)(void *handle);
        int (*stop_v8)(void *handle, const struct nccl_descriptor *descriptor);
    };
    union {
        int (*state)(void *handle, int state, const union nccl_arguments *arguments);
        int (*state_v8)(void *handle, int state, const struct nccl_arguments_v8 *arguments);
    };
    int (*finalize)(void *context);
};

#endif
