/* What the NCCL source knows, shared by the files that keep it. */
#ifndef SOURCE_NCCL_STATE_H
#define SOURCE_NCCL_STATE_H

#include "base/id_map.h"
#include "event/track_batches.h"
#include "source/nccl/calls.h"
#include "source/nccl/nccl.h"
#include "source/thread/threads.h"

enum {
    NCCL_CHANNELS = 256,
    NCCL_RECENT_CALLS = 4096,
    CONTROL_PHASES = 3,
    MAX_EARLY_RECORDS = 4096
};

/* A communicator's tracks. The last two are the first of one for each channel. */
enum nccl_track {
    TRACK_CALLS,
    TRACK_GPU,
    TRACK_PROXY,
    TRACK_DETACHED,
    TRACK_CHANNEL,
    TRACK_NETWORK = TRACK_CHANNEL + NCCL_CHANNELS,
    NCCL_TRACKS = TRACK_NETWORK + NCCL_CHANNELS
};

/* A callback comes some time after the GPU's stamp, so the least delay seen is taken as none. */
struct gpu_clock {
    bool started;
    uint64_t first_ticks;
    int64_t offset_ns;
    int64_t adjusted_ns;
};

struct comm {
    struct nccl_comm_setup setup;
    int mask;
    uint32_t member; /* NONE until its hash is known */
    uint32_t device;
    uint32_t tracks[NCCL_TRACKS]; /* + 1 */
    struct gpu_clock clock;

    TAILQ_HEAD(task_list, task) tasks; /* unfinished, in the order queued */
    int64_t passed_ns;                 /* when the latest task that has run was queued */
    bool has_sent_to_self;
    bool uses_network;
    bool awaited_network; /* in vain, for as long as a task may */
    struct table orders;  /* of sends and receives, by peer */

    struct vector early; /* struct host_record: the proxy's states, until there is a member */
    uint64_t launch_group;
    int64_t launch_ns;
    int64_t control_since_ns[CONTROL_PHASES]; /* or 0 */
};

/* A collective, or a send or receive, from when it is queued until all its work is done. */
struct task {
    uint64_t handle;
    enum nccl_type type;
    int mask; /* when it was queued */
    struct comm *comm;
    TAILQ_ENTRY(task) link;

    struct nccl_task call;
    struct operation operation;
    struct vector parts;
    int64_t called_ns;
    int64_t queued_at_ns;
    int64_t enqueue_ns; /* how long that took; -1 until it has */
    int64_t latest_ns;  /* of any callback about it */

    uint32_t open_children;
    uint32_t started_channels;
    uint32_t ended_channels;
    bool has_proxy_ops;
    bool awaits_number;
    bool spoiled;
    int64_t running_since_ns; /* roughly; 0 until a channel starts */
    int64_t first_ns;         /* of the GPU's own */
    int64_t last_ns;
};

/* Any other event that has started. */
struct span {
    uint64_t context;
    uint64_t parent;
    uint64_t task; /* its handle, or 0 */
    uint64_t id;   /* of the operation */
    uint32_t site; /* of the phase that it is in, or NONE */
    uint32_t track;
    int64_t since_ns;
    uint64_t amount; /* a channel's first ticks; bytes */
    uint8_t channel;

    struct nccl_proxy_op proxy_op;
    bool in_progress;
    int step;
    int state;
    int64_t waits_ns[WAITS];
};

struct recent_call {
    uint64_t handle;
    uint64_t group;
    int64_t start_ns;
};

struct nccl {
    struct host_threads *threads;
    struct catalog *catalog;
    struct sink *sink;
    struct track_batches batches;
    struct buffer details;
    int pid;

    struct id_map comms; /* by context */
    struct id_map tasks; /* by handle, like the next */
    struct id_map spans;
    struct vector left_open; /* struct operation, of communicators that have ended */
    struct vector left_open_spans;
    struct recent_call calls[NCCL_RECENT_CALLS];
    struct table fixed_sites;

    int64_t lost_until_ns;        /* what was queued before this may lack records */
    int64_t channels_switched_ns; /* when the mask last turned them on or off, or 0 */
    bool sends_switched;          /* the mask has turned sends on or off */
    bool has_had_comm;
    int set_mask; /* from gt_set_nccl_mask, which later communicators must not undo */
};

#define EACH_COMM(nccl, each)                                         \
    for (size_t slot_ = 0; slot_ < (nccl)->comms.slot_count; slot_++) \
        for (struct comm *each = (nccl)->comms.slots[slot_].value; each; each = NULL)

static inline struct recent_call *nccl_recent_call(struct nccl *nccl, uint64_t handle)
{
    uint64_t mixed = handle / NCCL_HANDLE_TYPES + (handle >> HOST_ID_RING_SHIFT) * 613;
    return &nccl->calls[mixed % NCCL_RECENT_CALLS];
}

/* comms.c */
void nccl_end_all(void *state);
uint32_t nccl_track(struct nccl *nccl, struct comm *comm, unsigned track);
void nccl_identify(struct nccl *nccl, struct comm *comm, uint64_t hash, uint32_t rank);

/* spans.c. Looks for a handle, which another thread's ring may still hold. */
void *nccl_find(struct nccl *nccl, struct id_map *map, uint64_t handle);
/* Both return NULL for a record that cannot be followed, which they count. */
struct span *nccl_add_span(struct nccl *nccl, const struct host_record *record);
struct span *nccl_span_of(struct nccl *nccl, const struct host_record *record);
void nccl_drop_span(struct nccl *nccl, uint64_t handle);
void nccl_drop_all_spans(struct nccl *nccl);
/* Returns the number of a site whose strings are literals, which it looks up by address. */
uint32_t nccl_fixed_site(struct nccl *nccl, const char *category, const char *name);
/* Emits the span's phase, with the details gathered in nccl->details, and starts the next. */
void nccl_end_phase(struct nccl *nccl, struct span *span, int64_t end_ns, struct event rest);

/* tasks.c */
void nccl_start_task(struct nccl *nccl, const struct host_record *record);
void nccl_stop_task(struct nccl *nccl, const struct host_record *record);
/* Returns NULL if the parent is unknown, or can have no more such children. */
struct task *nccl_adopt(struct nccl *nccl, struct span *child, const struct host_record *start);
void nccl_child_ended(struct nccl *nccl, struct task *task, int64_t now_ns);
/* Finishes what has been quiet for long enough. */
void nccl_settle(struct nccl *nccl, struct comm *comm, int64_t now_ns);
void nccl_end_tasks(struct nccl *nccl, struct comm *comm);
void nccl_list_tasks(struct nccl *nccl, struct comm *comm, bool only_stuck,
                     struct vector *operations, struct vector *spans);

/* channels.c */
void nccl_start_channel(struct nccl *nccl, const struct host_record *record);
void nccl_end_channel(struct nccl *nccl, const struct host_record *record);

/* proxy.c */
void nccl_start_proxy_op(struct nccl *nccl, const struct host_record *record);
void nccl_advance_proxy_op(struct nccl *nccl, const struct host_record *record);
void nccl_start_step(struct nccl *nccl, const struct host_record *record);
void nccl_advance_step(struct nccl *nccl, const struct host_record *record);
void nccl_start_net_work(struct nccl *nccl, const struct host_record *record);
void nccl_advance_control(struct nccl *nccl, const struct host_record *record);

static inline bool nccl_is_stop(const struct host_record *record)
{
    return (uint8_t)record->small == NCCL_STOP;
}

#endif
