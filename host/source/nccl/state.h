/* The NCCL source's state, and the functions that its files share. */
#ifndef SOURCE_NCCL_STATE_H
#define SOURCE_NCCL_STATE_H

#include "base/id_map.h"
#include "event/batcher.h"
#include "source/nccl/calls.h"
#include "source/nccl/nccl.h"
#include "source/thread/threads.h"

enum {
    NCCL_CHANNELS = 256,
    NCCL_RECENT_CALLS = 4096,
    CONTROL_PHASES = 3,
    MAX_EARLY_RECORDS = 4096,

    /* The GPU keeps the timestamps of a channel's latest 64 tasks. This is a little less, since
     * NCCL tells of a task only after it has launched it. */
    NCCL_STAMPS_KEPT = 60
};

/* NCCL also reports a task if the mask has any of its child events. */
enum {
    NCCL_NETWORK_BITS =
        NCCL_BIT(NCCL_PROXY_OP) | NCCL_BIT(NCCL_PROXY_STEP) | NCCL_BIT(NCCL_NET_PLUGIN),
    NCCL_CHILD_BITS = NCCL_NETWORK_BITS | NCCL_BIT(NCCL_KERNEL_CH)
};

/* A communicator's tracks. Each channel has two, counted from TRACK_CHANNEL and TRACK_NETWORK. */
enum nccl_track {
    TRACK_CALLS,
    TRACK_GPU,
    TRACK_PROXY,
    TRACK_DETACHED,
    TRACK_CHANNEL,
    TRACK_NETWORK = TRACK_CHANNEL + NCCL_CHANNELS,
    NCCL_TRACKS = TRACK_NETWORK + NCCL_CHANNELS
};

/* Maps the GPU's ticks to host time, taking the least delay from a stamp to its callback as 0. */
struct gpu_clock {
    bool started;
    uint64_t first_ticks;
    int64_t offset_ns;
    int64_t adjusted_ns;
};

/* What a channel has reported so far, against which its next timestamps are checked. */
struct channel {
    int64_t launch_ns; /* when the last task that it reported was launched, and queued */
    int64_t queued_ns;
    int64_t end_ns; /* that task's end, in GPU time */

    int64_t marked_ns; /* the time of an earlier report, and how many have followed it */
    uint32_t since_mark;
    int64_t miscounts_from_ns; /* launches from then on get other tasks' timestamps; 0 if none */
};

/* Calls that NCCL has told of, and those of them for which it has also told of a task. */
struct call_counts {
    uint64_t made;
    uint64_t answered;
    uint64_t given_up;
    uint64_t made_by_mark; /* `made`, as it was at `marked_ns` */
    int64_t marked_ns;
};

TAILQ_HEAD(task_list, task);
TAILQ_HEAD(launch_list, launch);

struct comm {
    struct nccl_comm_setup setup;
    int mask;
    uint32_t member; /* NONE until its hash is known */
    uint32_t device;
    uint32_t tracks[NCCL_TRACKS]; /* each track's number + 1, or 0 until it is used */
    struct gpu_clock clock;

    struct channel channels[NCCL_CHANNELS];
    int64_t miscounts_from_ns; /* as in a channel, but for all of them */
    int64_t overrun_ns;        /* the latest sign that the GPU overwrote unread timestamps */

    struct task_list tasks;                /* unfinished, in the order queued */
    struct task *recent[NCCL_STAMPS_KEPT]; /* the latest by their number, until they are freed */
    uint64_t task_count;
    uint64_t latest_handle; /* of the latest launch's first task, and below it that task's time */
    int64_t latest_launch_ns;
    bool has_two_callers;
    int64_t passed_ns;          /* the queueing time of the latest task that has run */
    struct launch_list ended;   /* launches with finished tasks that are still to be emitted */
    struct launch_list waiting; /* those of them that must wait for longer */

    struct call_counts calls;
    bool was_settled;
    bool has_graphs;
    bool has_unseen_sends;
    bool uses_network;
    bool awaited_network;     /* a task waited in vain for network events */
    struct table peer_counts; /* how many sends and receives each peer has had */
    struct table sequences;   /* how many collectives of each function there have been */

    struct vector early;   /* struct host_record: proxy states that came before `member` */
    uint64_t launch_group; /* the group of the latest kernel launch, and below it its duration */
    int64_t launch_ns;
    int64_t control_since_ns[CONTROL_PHASES]; /* when each phase of the proxy began, or 0 */
};

/* The tasks that NCCL runs in one kernel. */
struct launch {
    TAILQ_ENTRY(launch) link;
    struct launch_list *list; /* the one that it is in, or NULL */
    struct task_list finished;
    uint32_t unfinished;
    int64_t queued_ns;
    int64_t previous_ns;         /* when the launch before it was queued, or 0 if unknown */
    uint64_t round;              /* the drain in which a task last finished */
    int64_t counted_until_ns[2]; /* the end of the tasks already emitted: the rest, and receives */
};

/* Some time on the GPU, and the slice of it that counts for one of the tasks that ran then. */
struct interval {
    int64_t start_ns;
    int64_t end_ns;
    int64_t slice_start_ns;
    int64_t slice_ns;
};

/* One channel's part in a task. */
struct channel_time {
    struct interval time;
    uint64_t ticks[2]; /* the start and end, as NCCL gave them */
    uint8_t channel;
    bool went_back; /* it ended before the task that was launched before it */
};

/* A collective, or a send or receive, from when it is queued until all its work is done. */
struct task {
    uint64_t handle;
    enum nccl_type type;
    int mask; /* the mask when it was queued */
    struct comm *comm;
    struct launch *launch;
    uint64_t number; /* among the communicator's tasks */
    TAILQ_ENTRY(task) link;

    struct nccl_task call;
    struct operation operation;
    struct vector channels; /* struct channel_time */
    int64_t called_ns;
    int64_t queued_at_ns;
    int64_t enqueue_ns; /* how long the queueing took, or -1 until it is over */
    int64_t latest_ns;  /* the time of the latest callback about it */

    uint32_t open_children;
    uint32_t started_channels;
    uint32_t ended_channels;
    bool has_proxy_ops;
    bool awaits_number;       /* it is a send or receive that has no sequence number yet */
    bool never_runs;          /* NCCL told of it while capturing a graph */
    bool has_bad_stamps;      /* a channel's timestamps are invalid, or missing */
    bool is_timed;            /* set once it has finished */
    int64_t running_since_ns; /* roughly; 0 until a channel starts */
    int64_t first_report_ns;  /* when its first channel's end was reported, or 0 */
    int64_t passed_seen_ns;   /* when it was first found that a later task had run, or 0 */
    int64_t at_risk_ns;       /* from then on the GPU may have overwritten its timestamps; or 0 */
    int64_t offset_ns;        /* from the GPU's time to the host's */
    struct interval time;     /* from its first channel's start to its last one's end */
};

/* An event that has started, other than a task. */
struct span {
    uint64_t context;
    uint64_t parent;
    uint64_t task; /* the handle of its task, or 0 */
    uint64_t id;   /* the id of its operation */
    uint32_t site; /* the site of its current phase, or NONE */
    uint32_t track;
    int64_t since_ns;
    uint64_t amount; /* a channel's starting ticks, or a size in bytes */
    uint8_t channel;

    struct nccl_proxy_op proxy_op;
    bool in_progress;
    int step;
    int state;
    int64_t waits_ns[WAITS];
};

/* An API call that a task may name as its parent. */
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
    struct id_map tasks; /* by handle, as are the spans */
    struct id_map spans;
    struct vector left_open; /* struct operation, of communicators that were settled */
    struct vector left_open_spans;
    struct recent_call calls[NCCL_RECENT_CALLS];
    struct table fixed_sites;
    struct vector shares; /* these two are scratch space for emitting a launch */
    struct vector parts;
    uint64_t round; /* counts the drains */

    int64_t lost_until_ns;        /* a task queued before this time may lack records */
    int64_t channels_switched_ns; /* when the mask last turned channels on or off, or 0 */
    bool sends_switched;          /* the mask has turned sends on or off */
    bool has_had_comm;
    int set_mask; /* the mask from gt_set_nccl_mask, which also holds for later communicators */
};

#define EACH_COMM(nccl, each)                                         \
    for (size_t slot_ = 0; slot_ < (nccl)->comms.slot_count; slot_++) \
        for (struct comm *each = (nccl)->comms.slots[slot_].value; each; each = NULL)

static inline struct recent_call *nccl_recent_call(struct nccl *nccl, uint64_t handle)
{
    uint64_t mixed = handle / NCCL_FLAGGED_STEP + (handle >> HOST_ID_RING_SHIFT) * 613;
    return &nccl->calls[mixed % NCCL_RECENT_CALLS];
}

/* comms.c */
/* Emits what can be emitted, since the process seems about to end. The communicators are kept, in
 * case it goes on. nccl_unsettle is for one that has then run a task: it is not stuck after all. */
void nccl_settle_all(void *state);
void nccl_unsettle(struct nccl *nccl, struct comm *comm);
void nccl_end_all(struct nccl *nccl);
/* Notices if something other than gputap has changed NCCL's mask. */
void nccl_follow_mask(struct nccl *nccl, struct comm *comm);
uint32_t nccl_track(struct nccl *nccl, struct comm *comm, unsigned track);
void nccl_identify(struct nccl *nccl, struct comm *comm, uint64_t hash, uint32_t rank);

/* spans.c. If the handle is unknown, nccl_find drains the ring that made it and looks again. */
void *nccl_find(struct nccl *nccl, struct id_map *map, uint64_t handle);
/* Both count the record as lost and return NULL if the span cannot be added, or found. */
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
/* Adds a child to its task. Returns NULL if the task is unknown, or has all its channels. */
struct task *nccl_add_child(struct nccl *nccl, struct span *child, const struct host_record *start);
void nccl_child_ended(struct nccl *nccl, struct task *task, int64_t now_ns);
/* Numbers the sends and receives, and finishes the tasks that have been quiet for long enough. */
void nccl_finish_quiet_tasks(struct nccl *nccl, struct comm *comm, int64_t now_ns);
void nccl_end_tasks(struct nccl *nccl, struct comm *comm);
void nccl_list_tasks(struct nccl *nccl, struct comm *comm, bool only_stuck,
                     struct vector *operations, struct vector *spans);

/* Takes a state of a copy-engine collective. */
void nccl_time_copies(struct nccl *nccl, struct task *task, const struct host_record *record);

/* omissions.c */
void nccl_count_call(struct nccl *nccl, const struct host_record *record);
void nccl_count_task(struct nccl *nccl, struct task *task, uint64_t parent);
/* Counts the calls that have had no task for long enough, or with INT64_MAX all of them. */
void nccl_count_unanswered(struct nccl *nccl, struct comm *comm, int64_t now_ns);
void nccl_count_untimed(struct nccl *nccl);
void nccl_count_bypass(struct nccl *nccl, const struct nccl_comm_setup *setup);

/* channels.c */
void nccl_start_channel(struct nccl *nccl, const struct host_record *record);
void nccl_end_channel(struct nccl *nccl, const struct host_record *record);

/* stamps.c. The first two take note of what a task, or one channel of it, says of the rest. */
void nccl_stamps_see_task(struct nccl *nccl, struct task *task);
void nccl_stamps_see_channel(struct task *task, struct channel_time *reported, int64_t seen_ns);
void nccl_stamps_distrust(struct comm *comm, int64_t from_ns);
/* Whether later reports could still show that a finished task's timestamps are another's. */
bool nccl_stamps_at_risk(const struct task *task);
bool nccl_stamps_are_its_own(struct task *task);

/* launches.c. nccl_join_launch returns false if memory ran out. */
bool nccl_join_launch(const struct nccl *nccl, struct task *task);
/* Takes a finished task, and frees it once it has been emitted. */
void nccl_hand_over(struct nccl *nccl, struct task *task);
void nccl_discard(struct task *task);
/* Emits the launches that can wait no longer. All records from before `now_ns` have been taken. */
void nccl_emit_launches(struct nccl *nccl, struct comm *comm, int64_t now_ns);

/* shares.c */
void nccl_share_time(struct nccl *nccl, struct launch *launch);

/* emit.c */
uint32_t nccl_task_site(struct nccl *nccl, const struct task *task, bool on_gpu);
void nccl_emit_task(struct nccl *nccl, struct task *task);

/* proxy.c */
void nccl_start_proxy_op(struct nccl *nccl, const struct host_record *record);
void nccl_advance_proxy_op(struct nccl *nccl, const struct host_record *record);
void nccl_start_step(struct nccl *nccl, const struct host_record *record);
void nccl_advance_step(struct nccl *nccl, const struct host_record *record);
void nccl_start_net_work(struct nccl *nccl, const struct host_record *record);
void nccl_advance_control(struct nccl *nccl, const struct host_record *record);

static inline bool nccl_is_receive(const struct task *task)
{
    return task->type == NCCL_P2P && task->call.function.name[0] == 'R';
}

static inline bool nccl_is_to_self(const struct task *task)
{
    return task->type == NCCL_P2P && task->call.peer == (int32_t)task->comm->setup.rank;
}

static inline bool nccl_is_stop(const struct host_record *record)
{
    return (uint8_t)record->small == NCCL_STOP;
}

#endif
