/* Starting the copier in each of its places, and what it does there. */
#include "copier.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../bench.h"
#include "../cuda_checked.h"
#include "base/clock.h"
#include "base/macros.h"

/* A round copies a page out. Transfers are timed on the memory after that page. */
enum { ROUND_BYTES = 4096, POOL_BYTES = ROUND_BYTES + TRANSFER_MAX_BYTES };

static const int64_t POLL_NS = 200 * NS_PER_US;
static const int64_t ANSWER_LIMIT_NS = 15 * NS_PER_S;

struct channel {
    struct pulse *on_device;
    struct pulse *on_host;
    cudaStream_t stream;
};

static struct pulse *allocate_pool(void)
{
    void *pool;
    CUDA_CHECK(cudaMalloc(&pool, POOL_BYTES));
    CUDA_CHECK(cudaMemset(pool, 0, POOL_BYTES));
    CUDA_CHECK(cudaDeviceSynchronize());
    return pool;
}

/* The runtime then uses that context in this thread. Every driver has this version of the call,
 * whichever one the toolkit's header names. */
static void enter_new_context(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    require(driver, "the CUDA driver cannot be opened");

    CUresult (*create)(CUcontext *context, unsigned flags, CUdevice device);
    *(void **)&create = dlsym(driver, "cuCtxCreate_v2");
    CUcontext context;
    require(create && create(&context, 0, 0) == CUDA_SUCCESS, "a second context cannot be made");
}

/* A second process owns the memory, so that it can outlive a fault in the program. */
static struct channel open_channel(struct copier *copier)
{
    struct channel channel = {.on_device = copier->pulse};
    if (copier->place == IN_CONTEXT)
        enter_new_context();
    if (copier->place == IN_PROCESS) {
        channel.on_device = allocate_pool();
        CUDA_CHECK(cudaIpcGetMemHandle(&copier->handle, channel.on_device));
    }

    /* Otherwise its calls would be errors while the program captures a graph, and spoil that. */
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    CUDA_CHECK(cudaThreadExchangeStreamCaptureMode(&mode));

    CUDA_CHECK(cudaHostAlloc((void **)&channel.on_host, POOL_BYTES, cudaHostAllocDefault));
    CUDA_CHECK(cudaStreamCreateWithFlags(&channel.stream, cudaStreamNonBlocking));
    return channel;
}

static bool succeeded(struct copier *copier, cudaError_t error)
{
    if (error != cudaSuccess)
        copier->error = error;
    return error == cudaSuccess;
}

/* The first beat that it sees of a run counts as a gap from the run's start. */
static void note_beat(struct copier *copier, gt_u64 beat)
{
    uint32_t run = (uint32_t)(beat >> BEAT_TIME_BITS);
    gt_u64 before = copier->newest_beat;
    if (beat <= before || run >= COPIER_RUNS)
        return;

    gt_u64 gap_ns = beat - MAX(before, beat_of(run, 0));
    if (gap_ns > copier->longest_gap_ns[run])
        copier->longest_gap_ns[run] = gap_ns;
    copier->newest_beat = beat;
}

/* A poller needs both directions, so a round is held up if either is. */
static void follow(struct copier *copier, const struct channel *channel)
{
    struct pulse *on_host = channel->on_host;
    on_host->reply = copier->newest_beat;

    if (succeeded(copier, cudaMemcpyAsync(&channel->on_device->reply, &on_host->reply,
                                          sizeof on_host->reply, cudaMemcpyHostToDevice,
                                          channel->stream)) &&
        succeeded(copier, cudaMemcpyAsync(on_host, channel->on_device, ROUND_BYTES,
                                          cudaMemcpyDeviceToHost, channel->stream)) &&
        succeeded(copier, cudaStreamSynchronize(channel->stream)))
        note_beat(copier, on_host->beat);
}

static cudaError_t queue_transfer(const struct channel *channel, struct transfer transfer)
{
    char *on_device = (char *)channel->on_device + ROUND_BYTES;
    char *on_host = (char *)channel->on_host + ROUND_BYTES;

    if (transfer.kind == TRANSFER_OUT)
        return cudaMemcpyAsync(on_host, on_device, transfer.bytes, cudaMemcpyDeviceToHost,
                               channel->stream);
    if (transfer.kind == TRANSFER_IN)
        return cudaMemcpyAsync(on_device, on_host, transfer.bytes, cudaMemcpyHostToDevice,
                               channel->stream);
    return cudaMemsetAsync(on_device, 0, transfer.bytes, channel->stream);
}

/* A transfer that fails has a time of -1. */
static void time_transfer(struct copier *copier, const struct channel *channel)
{
    for (int sample = 0; sample < TRANSFER_SAMPLES; sample++) {
        int64_t start_ns = clock_now_ns();
        bool done = succeeded(copier, queue_transfer(channel, copier->transfer)) &&
                    succeeded(copier, cudaStreamSynchronize(channel->stream));
        copier->transfer_ns[sample] = done ? clock_now_ns() - start_ns : -1;
    }
}

static _Noreturn void *serve(void *argument)
{
    struct copier *copier = argument;
    const struct channel channel = open_channel(copier);

    for (;; clock_sleep_ns(POLL_NS)) {
        enum copier_order order = copier->order;
        if (order == ORDER_FOLLOW)
            follow(copier, &channel);
        if (order == ORDER_TIME_TRANSFER && copier->obeyed != order)
            time_transfer(copier, &channel);
        copier->obeyed = order;
    }
}

static void start_process(struct copier *copier)
{
    pid_t program = getpid();
    pid_t child = fork();
    require(child >= 0, "the copier's process cannot be started");
    if (child > 0)
        return;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != program)
        _exit(EXIT_FAILURE);
    serve(copier);
}

struct copier *copier_start(enum copier_place place)
{
    struct copier *copier =
        mmap(NULL, sizeof *copier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(copier != MAP_FAILED, "out of memory");
    copier->place = place;

    if (place == IN_PROCESS) {
        start_process(copier);
        CUDA_CHECK(cudaFree(NULL)); /* fails at once if there is no GPU */
        copier_order(copier, ORDER_REST);
        CUDA_CHECK(cudaIpcOpenMemHandle((void **)&copier->pulse, copier->handle,
                                        cudaIpcMemLazyEnablePeerAccess));
    } else {
        pthread_t thread;
        copier->pulse = allocate_pool();
        require(pthread_create(&thread, NULL, serve, copier) == 0, "a thread cannot be started");
        copier_order(copier, ORDER_REST);
    }
    return copier;
}

void copier_order(struct copier *copier, enum copier_order order)
{
    int64_t deadline_ns = clock_now_ns() + ANSWER_LIMIT_NS;
    for (copier->order = order; copier->obeyed != order; clock_sleep_ns(POLL_NS))
        require(clock_now_ns() < deadline_ns, "the copier does not answer");
}

bool copier_await(const struct copier *copier, gt_u64 beat, int64_t limit_ns)
{
    int64_t deadline_ns = clock_now_ns() + limit_ns;
    while (copier->newest_beat < beat && clock_now_ns() < deadline_ns)
        clock_sleep_ns(POLL_NS);
    return copier->newest_beat >= beat;
}
