/* NCCL's profiler interface, versions 1 to 8, as a host sees it. It shares nothing with the
 * plugin's declarations, so that a mistake in either shows. A layout is named for its first
 * version. */
#ifndef TESTS_NCCL_INTERFACE_H
#define TESTS_NCCL_INTERFACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Each is the number of a bit of the mask. */
enum kind {
    GROUP,
    COLL,
    P2P,
    PROXY_OP,
    PROXY_STEP,
    PROXY_CTRL,
    KERNEL_CH,
    NET_PLUGIN,
    GROUP_API,
    COLL_API,
    P2P_API,
    KERNEL_LAUNCH,
    CE_COLL,
    CE_SYNC,
    CE_BATCH,
    KINDS
};

#define BIT(kind) (1 << (kind))

enum state {
    OP_SEND_POSTED = 0,
    OP_SEND_FIFO_WAIT = 1,
    OP_SEND_TRANSMITTED = 2,
    OP_SEND_DONE = 3,
    OP_RECV_POSTED = 4,
    OP_RECV_RECEIVED = 5,
    OP_RECV_TRANSMITTED = 6,
    OP_RECV_DONE = 7,
    SEND_GPU_WAIT = 8,
    SEND_WAIT = 9,
    RECV_WAIT = 10,
    RECV_FLUSH_WAIT = 11,
    RECV_GPU_WAIT = 12,
    CTRL_IDLE = 13,
    CTRL_ACTIVE = 14,
    CTRL_SLEEP = 15,
    CTRL_WAKEUP = 16,
    CTRL_APPEND = 17,
    CTRL_APPEND_END = 18,
    OP_IN_PROGRESS = 19,
    SEND_PEER_WAIT = 20,
    NET_UPDATE = 21,
    KERNEL_CH_STOP = 22,
    GROUP_START_RETURNED = 23,
    GROUP_END_ENTERED = 24,
};

struct coll_v1 {
    const char *name;
    uint64_t hash, sequence;
    uint8_t function;
    const void *from, *to;
    size_t count;
    int root;
    uint8_t datatype;
    uint32_t reduction;
    size_t traffic_bytes;
    uint8_t channels, warps, algorithm, protocol;
    int is_collnet, is_nvls;
};

struct coll_v2 {
    const char *name;
    uint64_t hash, sequence;
    const char *function;
    const void *from, *to;
    size_t count;
    int root;
    const char *datatype;
    size_t traffic_bytes;
    uint8_t channels, warps;
    const char *algorithm, *protocol;
};

/* Versions 3 and later have these fields, with others before or after them. */
struct coll_v4 {
    uint64_t sequence;
    const char *function;
    const void *from, *to;
    size_t count;
    int root;
    const char *datatype;
    uint8_t channels, warps;
    const char *algorithm, *protocol;
};

struct coll_v3 {
    const char *name;
    uint64_t hash;
    struct coll_v4 common;
};

struct coll_v5 {
    struct coll_v4 common;
    void *group;
};

struct coll_v7 {
    struct coll_v5 common;
    const char *kernel_variant;
    bool is_symmetric;
    uint64_t user_tag;
};

struct p2p_v1 {
    const char *name;
    uint64_t hash;
    uint8_t function;
    const void *buffer;
    uint8_t datatype;
    size_t count;
    int peer;
};

struct p2p_v2 {
    const char *name;
    uint64_t hash;
    const char *function;
    const void *buffer;
    const char *datatype;
    size_t count;
    int peer;
};

struct p2p_v4 {
    const char *function;
    const void *buffer;
    const char *datatype;
    size_t count;
    int peer;
    uint8_t channels;
};

struct p2p_v5 {
    struct p2p_v4 common;
    void *group;
};

struct p2p_v7 {
    struct p2p_v5 common;
    uint64_t user_tag;
};

struct proxy_op {
    pid_t pid;
    uint8_t channel;
    int peer, steps, chunk_bytes, is_send;
};

struct kernel_ch {
    uint8_t channel;
    uint64_t timer; /* from version 4 */
};

struct net_plugin {
    int64_t id;
    void *data;
};

struct group_api {
    bool is_captured;
    int depth;
};

struct coll_api {
    const char *function;
    size_t count;
    const char *datatype;
    int root;
    void *stream;
    bool is_captured;
    uint64_t user_tag; /* from version 7 */
};

struct p2p_api {
    const char *function;
    size_t count;
    const char *datatype;
    void *stream;
    bool is_captured;
    uint64_t user_tag; /* from version 7 */
};

struct ce_coll {
    uint64_t sequence;
    const char *function;
    const void *from, *to;
    size_t count;
    int root;
    const char *datatype, *sync_strategy;
    bool syncs_within_batch;
    uint32_t batch_size, batches, engine_sequence;
    void *stream;
    uint64_t user_tag; /* from version 7 */
};

struct ce_sync {
    bool is_complete;
    int ranks;
};

struct ce_batch {
    int operations;
    size_t bytes;
    bool syncs_within;
};

struct descriptor {
    union {
        uint8_t type_v1;
        uint64_t type_v5;
    };
    void *parent;
    int rank;
    union {
        struct coll_v1 coll_v1;
        struct coll_v2 coll_v2;
        struct coll_v3 coll_v3;
        struct coll_v4 coll_v4;
        struct coll_v5 coll_v5;
        struct coll_v7 coll_v7;
        struct p2p_v1 p2p_v1;
        struct p2p_v2 p2p_v2;
        struct p2p_v4 p2p_v4;
        struct p2p_v5 p2p_v5;
        struct p2p_v7 p2p_v7;
        struct proxy_op proxy_op;
        int step;
        struct kernel_ch kernel_ch;
        struct net_plugin net_plugin;
        struct group_api group_api;
        struct coll_api coll_api;
        struct p2p_api p2p_api;
        void *launch_stream;
        struct ce_coll ce_coll;
        struct ce_sync ce_sync;
        struct ce_batch ce_batch;
    };
};

_Static_assert(offsetof(struct descriptor, coll_v5) == 24, "the union's place in NCCL");
_Static_assert(24 + sizeof(struct coll_v5) == 112, "the size of NCCL's version 5 descriptor");

union state_arguments {
    struct {
        size_t bytes;
        int steps;
    } proxy_op; /* to version 3 */
    size_t step_bytes;
    int appended;
    void *net_data;
    uint64_t timer;
};

/* Version 8 puts these before the unions of a descriptor and of a state's arguments. */
struct host_time {
    uint64_t time_ns, error_ns;
};

struct descriptor_v8 {
    uint64_t type;
    void *parent;
    int rank;
    struct host_time time;
    _Alignas(8) char body[sizeof(struct descriptor) - offsetof(struct descriptor, step)];
};

struct state_arguments_v8 {
    struct host_time time;
    union state_arguments body;
};

struct options_v8 {
    uint32_t host_clock, maps_gpu_clock;
};

typedef void logger(int level, unsigned long flags, const char *file, int line, const char *format,
                    ...);

struct profiler {
    const char *name;
    union {
        int (*init_v1)(void **context, int *mask);
        int (*init_v4)(void **context, int *mask, const char *name, uint64_t hash, int nodes,
                       int ranks, int rank, logger *log);
        int (*init_v5)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                       int ranks, int rank, logger *log);
        int (*init_v8)(void **context, uint64_t hash, int *mask, const char *name, int nodes,
                       int ranks, int rank, logger *log, struct options_v8 *options);
    };
    union {
        int (*start)(void *context, void **handle, struct descriptor *descriptor);
        int (*start_v8)(void *context, void **handle, struct descriptor_v8 *descriptor);
    };
    union {
        int (*stop)(void *handle);
        int (*stop_v8)(void *handle, struct descriptor_v8 *descriptor);
    };
    union {
        int (*record)(void *handle, int state, union state_arguments *arguments);
        int (*record_v8)(void *handle, int state, struct state_arguments_v8 *arguments);
    };
    int (*finalize)(void *context);
};

#endif
