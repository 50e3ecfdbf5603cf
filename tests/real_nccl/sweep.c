/* An ordinary NCCL or RCCL program, which knows nothing of gputap. It starts a process for each
 * rank, runs each function at each size, and prints a line for each function: its name, and its
 * calls and bytes over all ranks. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#ifdef __HIP_PLATFORM_AMD__
#include <rccl/rccl.h>
#define GPU(name) hip##name
#else
#include <nccl.h>
#define GPU(name) cuda##name
#endif

#define CHECK_GPU(call) check(call, #call, NULL)
#define CHECK_NCCL(call) check_nccl(call, #call)

enum { MAX_RANKS = 64, SMALLEST_BYTES = 8, GROWTH = 4 };
enum function { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BROADCAST, REDUCE, SEND, RECV, FUNCTIONS };

static const char *const NAMES[FUNCTIONS] = {
    "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce", "Send", "Recv",
};

/* In memory that all the processes share. */
struct job {
    int gpus;
    int ranks;
    size_t largest_bytes;
    unsigned deadline_s;

    ncclUniqueId id;
    bool has_id; /* atomic */
    struct {
        size_t calls, bytes; /* atomic */
    } ran[FUNCTIONS];
};

struct rank {
    struct job *job;
    int index;
    ncclComm_t communicator;
    GPU(Stream_t) stream;
    void *input, *output;
};

static void check(int status, const char *call, const char *cause)
{
    if (status == 0)
        return;
    fprintf(stderr, "nccl_sweep: %s: %s\n", call, cause ? cause : GPU(GetErrorString)(status));
    exit(1);
}

static void check_nccl(ncclResult_t result, const char *call)
{
    check(result, call, ncclGetErrorString(result));
}

static void counter(struct job *job, enum function function, ncclResult_t result, size_t bytes)
{
    check_nccl(result, NAMES[function]);
    __atomic_fetch_add(&job->ran[function].calls, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&job->ran[function].bytes, bytes, __ATOMIC_RELAXED);
}

/* A function's bytes are those of its larger buffer, as in nccl-tests. */
static void run_functions(const struct rank *rank, size_t bytes, int root)
{
    struct job *job = rank->job;
    ncclComm_t comm = rank->communicator;
    GPU(Stream_t) stream = rank->stream;
    void *in = rank->input, *out = rank->output;
    size_t count = bytes / sizeof(float), gathered = bytes * (size_t)job->ranks;
    ncclDataType_t type = ncclFloat32;

    counter(job, ALL_REDUCE, ncclAllReduce(in, out, count, type, ncclSum, comm, stream), bytes);
    counter(job, ALL_GATHER, ncclAllGather(in, out, count, type, comm, stream), gathered);
    counter(job, REDUCE_SCATTER, ncclReduceScatter(in, out, count, type, ncclSum, comm, stream),
            gathered);
    counter(job, BROADCAST, ncclBroadcast(in, out, count, type, root, comm, stream), bytes);
    counter(job, REDUCE, ncclReduce(in, out, count, type, ncclSum, root, comm, stream), bytes);

    int next = (rank->index + 1) % job->ranks;
    int previous = (rank->index + job->ranks - 1) % job->ranks;
    CHECK_NCCL(ncclGroupStart());
    counter(job, SEND, ncclSend(in, count, type, next, comm, stream), bytes);
    counter(job, RECV, ncclRecv(out, count, type, previous, comm, stream), bytes);
    CHECK_NCCL(ncclGroupEnd());

    CHECK_GPU(GPU(StreamSynchronize)(stream));
}

static void set_environment(const struct job *job, int index)
{
    char text[32];
    snprintf(text, sizeof text, "%d", index);
    setenv("RANK", text, true);
    setenv("NCCL_SOCKET_IFNAME", "lo", false);

    /* NCCL refuses two ranks on one GPU, unless it takes them for two machines. */
    snprintf(text, sizeof text, "sweep-%d", index / job->gpus);
    if (job->ranks > job->gpus)
        setenv("NCCL_HOSTID", text, true);
}

static void run_rank(struct job *job, int index)
{
    struct rank rank = {.job = job, .index = index};
    set_environment(job, index);
    CHECK_GPU(GPU(SetDevice)(index % job->gpus));
    CHECK_GPU(GPU(StreamCreateWithFlags)(&rank.stream, GPU(StreamNonBlocking)));
    CHECK_GPU(GPU(Malloc)(&rank.input, job->largest_bytes * (size_t)job->ranks));
    CHECK_GPU(GPU(Malloc)(&rank.output, job->largest_bytes * (size_t)job->ranks));

    if (index == 0) {
        CHECK_NCCL(ncclGetUniqueId(&job->id));
        __atomic_store_n(&job->has_id, true, __ATOMIC_RELEASE);
    }
    while (!__atomic_load_n(&job->has_id, __ATOMIC_ACQUIRE))
        clock_sleep_ns(NS_PER_MS);
    CHECK_NCCL(ncclCommInitRank(&rank.communicator, job->ranks, job->id, index));

    int round = 0;
    for (size_t bytes = SMALLEST_BYTES; bytes <= job->largest_bytes; bytes *= GROWTH)
        run_functions(&rank, bytes, round++ % job->ranks);

    CHECK_NCCL(ncclCommDestroy(rank.communicator));
}

static void count_gpus(struct job *job, int index)
{
    (void)index;
    CHECK_GPU(GPU(GetDeviceCount)(&job->gpus));
}

/* The first process to fail ends the others, which would wait for it. */
static bool run_processes(struct job *job, int count, void (*run)(struct job *, int))
{
    pid_t running[MAX_RANKS];
    for (int i = 0; i < count; i++) {
        running[i] = fork();
        check(running[i] < 0, "fork", strerror(errno));
        if (running[i] == 0) {
            alarm(job->deadline_s);
            run(job, i);
            exit(0);
        }
    }

    bool failed = false;
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        if (WIFSIGNALED(status) && !failed)
            fprintf(stderr, "nccl_sweep: a rank ended: %s\n",
                    WTERMSIG(status) == SIGALRM ? "the deadline passed"
                                                : strsignal(WTERMSIG(status)));
        failed |= status != 0;

        for (int i = 0; i < count; i++) {
            if (running[i] == ended)
                running[i] = 0;
            if (running[i] && failed)
                kill(running[i], SIGKILL);
        }
    }
    return !failed;
}

static bool parse_options(struct job *job, char **words)
{
    for (; *words; words += 2) {
        char *end = NULL;
        long long value = words[1] ? strtoll(words[1], &end, 10) : 0;
        if (value < 1 || value > INT32_MAX || *end)
            return false;

        if (strcmp(*words, "--ranks") == 0 && value <= MAX_RANKS)
            job->ranks = (int)value;
        else if (strcmp(*words, "--largest-bytes") == 0 && value >= SMALLEST_BYTES)
            job->largest_bytes = (size_t)value;
        else if (strcmp(*words, "--deadline-s") == 0)
            job->deadline_s = (unsigned)value;
        else
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    struct job *job =
        mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(job == MAP_FAILED, "mmap", strerror(errno));
    *job = (struct job){.largest_bytes = (size_t)128 << 20, .deadline_s = 60};
    if (argc < 1 || !parse_options(job, argv + 1)) {
        fputs("usage: nccl_sweep [--ranks N] [--largest-bytes N] [--deadline-s N]\n", stderr);
        return 2;
    }

    /* A process that has used the GPU cannot fork one that does. */
    if (!run_processes(job, 1, count_gpus) || job->gpus < 1)
        return 1;
    if (job->ranks == 0)
        job->ranks = CLAMP(job->gpus, 2, MAX_RANKS);

    fprintf(stderr, "nccl_sweep: ranks: %d, GPUs: %d\n", job->ranks, job->gpus);
    if (job->ranks > job->gpus)
        fputs("nccl_sweep: ranks that share a GPU take turns on it, and use sockets\n", stderr);
    if (job->ranks == 1)
        fputs("nccl_sweep: NCCL tells a profiler of no collective with one rank\n", stderr);
    if (!run_processes(job, job->ranks, run_rank))
        return 1;

    for (int i = 0; i < FUNCTIONS; i++)
        printf("%s %zu %zu\n", NAMES[i], job->ran[i].calls, job->ran[i].bytes);
    return 0;
}
