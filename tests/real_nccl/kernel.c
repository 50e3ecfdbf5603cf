/* A kernel for two ranks in a ring. It computes nothing: it keeps step with NCCL's proxy thread or
 * with the peer, and stamps each channel's start and end for the profiler.
 *
 *   STAND_IN_KERNEL_LOG   a file to which each kernel appends its rank, and its time in nanoseconds
 *   STAND_IN_LATE_RANK    the rank whose kernels each start late
 *   STAND_IN_UNSEEN_START the kernel, from 0, whose first channel's start the proxy does not see */
#include "real_nccl/kernel.h"

#include <stdlib.h>

#include "base/clock.h"
#include "real_nccl/layout.h"
#include "source/nccl/interface.h"
#include "stand_in/stand_in.h"

enum { MAX_QUEUED = 8, POLL_NS = 20000, LATE_MS = 20 };

/* One direction of one channel. */
struct transfer {
    union connection *connection;
    int steps_left, slice_steps, chunk_steps;
    int64_t slice_bytes;
};

struct kernel {
    union communicator *communicator;
    uint64_t channels;
    int works[MAX_CHANNELS];
    int reports[MAX_CHANNELS]; /* how many channel events NCCL will start for it */
    bool is_profiled;
    struct transfer sends[MAX_CHANNELS], receives[MAX_CHANNELS];
};

static _Thread_local struct kernel *queue[MAX_QUEUED];
static _Thread_local int queued;

/* NCCL's pointer to the plugin's functions, and a copy of them that counts channels' starts. */
static const struct nccl_profiler **nccl_plugin;
static struct nccl_profiler plugin, counting_plugin;
static int starts_seen; /* atomic */
static int starts_due, kernels_ended;

static int count_start(void *context, void **handle, const struct nccl_descriptor *descriptor)
{
    if (descriptor->type == NCCL_BIT(NCCL_KERNEL_CH))
        __atomic_fetch_add(&starts_seen, 1, __ATOMIC_RELAXED);
    return plugin.start(context, handle, descriptor);
}

void kernels_watch(const struct nccl_profiler **plugin_of_nccl)
{
    nccl_plugin = plugin_of_nccl;
}

static void count_starts(void)
{
    if (!*nccl_plugin || *nccl_plugin == &counting_plugin)
        return;

    counting_plugin = plugin = **nccl_plugin;
    counting_plugin.start = count_start;
    __atomic_store_n(nccl_plugin, &counting_plugin, __ATOMIC_RELEASE);
}

static bool variable_is(const char *name, int value)
{
    const char *text = getenv(name);
    return text && strtol(text, NULL, 10) == value;
}

/* The other protocols put flags among the data, so their slices are left empty. */
static void follow_proxy(struct kernel *kernel, const union proxy_operation *operation)
{
    REQUIRE(kernel->works[operation->channel] == 1);
    enum pattern pattern = operation->pattern;
    bool is_root = operation->root == kernel->communicator->rank;
    bool is_ring = pattern == PATTERN_RING || pattern == PATTERN_RING_TWICE;
    bool sends =
        pattern == PATTERN_SEND || pattern == (is_root ? PATTERN_FROM_ROOT : PATTERN_TO_ROOT);
    REQUIRE(pattern <= PATTERN_TO_ROOT || pattern == PATTERN_SEND || pattern == PATTERN_RECV);

    struct transfer *send = &kernel->sends[operation->channel];
    struct transfer *receive = &kernel->receives[operation->channel];
    struct transfer transfer = {
        .steps_left = operation->steps,
        .slice_steps = operation->slice_steps,
        .chunk_steps = operation->chunk_steps,
        .slice_bytes = operation->protocol == PROTOCOL_SIMPLE ? operation->slice_bytes : 0,
    };
    if (is_ring || sends) {
        transfer.connection = send->connection;
        *send = transfer;
    }
    if (is_ring || !sends) {
        transfer.connection = receive->connection;
        *receive = transfer;
    }
}

/* With no proxy to follow, one step each way makes the ranks wait for each other. */
static struct transfer handshake(union connection *connection)
{
    return (struct transfer){connection, connection->fifo ? 0 : 1, 1, 1, 0};
}

CUresult kernel_launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra)
{
    (void)config, (void)function, (void)parameters;
    const struct kernel_arguments *arguments = extra[1];
    union communicator *communicator = arguments->communicator;
    struct kernel *kernel = calloc(1, sizeof *kernel);
    REQUIRE(kernel && communicator->ranks == 2);
    kernel->communicator = communicator;
    kernel->channels = arguments->channels;

    const struct batch *batch = arguments->batches;
    for (uint64_t left = kernel->channels; left; left &= left - 1, batch++) {
        REQUIRE(batch->next == 0);
        int channel = __builtin_ctzll(left);
        kernel->works[channel] = __builtin_popcountll(batch->works);
        struct peer *peer = communicator->channels[channel].peers[1 - communicator->rank];
        kernel->sends[channel] = handshake(&peer->send[!batch->is_collective]);
        kernel->receives[channel] = handshake(&peer->receive[!batch->is_collective]);
    }

    /* The arguments' size is passed by its address in the plan, which has the steps counted. */
    const union plan *plan = CONTAINER_OF(extra[3], union plan, argument_bytes);
    for (const union proxy_operation *each = plan->operations; each; each = each->next) {
        kernel->is_profiled |= each->pattern == PATTERN_PROFILER;
        if (each->pattern == PATTERN_PROFILER)
            kernel->reports[each->channel]++;
        else
            follow_proxy(kernel, each);
    }

    count_starts();
    if (!graph_takes_kernel(kernel)) {
        kernel_queue(kernel);
        free(kernel);
    }
    return CUDA_SUCCESS;
}

void kernel_queue(const struct kernel *kernel)
{
    struct kernel *copy = malloc(sizeof *copy);
    REQUIRE(copy && queued < MAX_QUEUED);
    *copy = *kernel;
    queue[queued++] = copy;
}

/* An operation starts on a multiple of its chunk's steps. */
static void begin(struct transfer *transfer)
{
    while (transfer->connection->step % (uint64_t)transfer->chunk_steps)
        transfer->connection->step++;
}

/* Each of these two goes as far as it can, and says whether it is done. */
static bool advance_send(struct transfer *send)
{
    union connection *connection = send->connection;
    for (; send->steps_left > 0; send->steps_left -= send->slice_steps) {
        uint64_t next = connection->step + (uint64_t)send->slice_steps;
        if (__atomic_load_n(connection->head, __ATOMIC_ACQUIRE) + FIFO_SLOTS < next)
            return false;

        if (connection->fifo)
            connection->fifo[connection->step % FIFO_SLOTS].bytes = send->slice_bytes;
        connection->step = next;
        __atomic_store_n(connection->tail, next, __ATOMIC_RELEASE);
    }
    return true;
}

static bool advance_receive(struct transfer *receive)
{
    union connection *connection = receive->connection;
    for (; receive->steps_left > 0; receive->steps_left -= receive->slice_steps) {
        uint64_t next = connection->step + (uint64_t)receive->slice_steps;
        if (__atomic_load_n(connection->tail, __ATOMIC_ACQUIRE) < next)
            return false;

        connection->step = next;
        __atomic_store_n(connection->head, next, __ATOMIC_RELEASE);
    }
    return true;
}

/* Like NCCL's kernel, it counts every work, and gives those of a batch the same time. */
static uint64_t stamp(const struct kernel *kernel, int channel, struct stamp *stamps)
{
    uint64_t ticks = stand_in_timer();
    uint64_t before = kernel->communicator->channels[channel].works;
    for (uint64_t work = before + 1;
         stamps && kernel->is_profiled && work <= before + (uint64_t)kernel->works[channel];
         work++) {
        stamps[work % STAMP_SLOTS].ticks = ticks;
        __atomic_store_n(&stamps[work % STAMP_SLOTS].work, work, __ATOMIC_RELEASE);
    }
    return ticks;
}

/* Returns the time of the first channel's start. */
static uint64_t start_channels(struct kernel *kernel)
{
    uint64_t first = UINT64_MAX;
    bool is_unseen = variable_is("STAND_IN_UNSEEN_START", kernels_ended);
    for (uint64_t left = kernel->channels; left; left &= left - 1, is_unseen = false) {
        int channel = __builtin_ctzll(left);
        begin(&kernel->sends[channel]);
        begin(&kernel->receives[channel]);
        uint64_t ticks =
            stamp(kernel, channel, is_unseen ? NULL : kernel->communicator->starts[channel]);
        first = MIN(first, ticks);
        kernel->reports[channel] = is_unseen ? 0 : kernel->reports[channel];

        /* The proxy turns to a batch's second work only once the first has ended. */
        int due = kernel->reports[channel] / kernel->works[channel];
        starts_due += due;
        kernel->reports[channel] -= due;
    }
    return first;
}

/* Returns the time from the first channel's start to the last one's end.
 *
 * The proxy reads a channel's start and then its end. If it loses the CPU between the two while the
 * kernel both starts and ends, it never reports the start. So no kernel ends before that report. */
static uint64_t run(struct kernel *kernel)
{
    union communicator *communicator = kernel->communicator;
    uint64_t first = start_channels(kernel), last = 0;
    while (__atomic_load_n(&starts_seen, __ATOMIC_RELAXED) < starts_due)
        clock_sleep_ns(POLL_NS);

    while (kernel->channels) {
        clock_sleep_ns(POLL_NS);
        for (uint64_t left = kernel->channels; left; left &= left - 1) {
            int channel = __builtin_ctzll(left);
            bool sent = advance_send(&kernel->sends[channel]);
            if (advance_receive(&kernel->receives[channel]) && sent) {
                last = stamp(kernel, channel, communicator->ends[channel]);
                communicator->channels[channel].works += (uint64_t)kernel->works[channel];
                starts_due += kernel->reports[channel];
                kernel->channels &= ~(UINT64_C(1) << channel);
            }
        }
    }
    kernels_ended++;
    return last - first;
}

static void log_kernel(int rank, uint64_t duration_ns)
{
    const char *path = getenv("STAND_IN_KERNEL_LOG");
    if (!path)
        return;

    FILE *log = fopen(path, "a");
    REQUIRE(log);
    fprintf(log, "%d %llu\n", rank, (unsigned long long)duration_ns);
    fclose(log);
}

void kernels_run(void)
{
    for (int i = 0; i < queued; i++) {
        int rank = queue[i]->communicator->rank;
        if (variable_is("STAND_IN_LATE_RANK", rank))
            clock_sleep_ns(LATE_MS * NS_PER_MS);

        log_kernel(rank, run(queue[i]));
        free(queue[i]);
    }
    queued = 0;
}
