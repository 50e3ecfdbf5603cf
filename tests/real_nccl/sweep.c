/* An ordinary NCCL or RCCL program, which knows nothing of gputap. It starts a process for each
 * rank, runs each function at each size, and prints a line for each function: its name, and its
 * calls and bytes over all ranks. */
#include <stdio.h>

#include "real_nccl/job.h"

enum { GROWTH = 4 };
enum function { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BROADCAST, REDUCE, SEND, RECV, FUNCTIONS };

static const char *const NAMES[FUNCTIONS] = {
    "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce", "Send", "Recv",
};

/* For each function, in memory that all the processes share. Both are atomic. */
static struct total {
    size_t calls, bytes;
} *ran;

static void counter(enum function function, ncclResult_t result, size_t bytes)
{
    check_nccl(result, NAMES[function]);
    __atomic_fetch_add(&ran[function].calls, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&ran[function].bytes, bytes, __ATOMIC_RELAXED);
}

/* A function's bytes are those of its larger buffer, as in nccl-tests. */
static void run_functions(const struct rank *rank, size_t bytes, int root)
{
    ncclComm_t comm = rank->communicator;
    GPU(Stream_t) stream = rank->stream;
    void *in = rank->input, *out = rank->output;
    size_t count = bytes / sizeof(float), gathered = bytes * (size_t)rank->ranks;
    ncclDataType_t type = ncclFloat32;

    counter(ALL_REDUCE, ncclAllReduce(in, out, count, type, ncclSum, comm, stream), bytes);
    counter(ALL_GATHER, ncclAllGather(in, out, count, type, comm, stream), gathered);
    counter(REDUCE_SCATTER, ncclReduceScatter(in, out, count, type, ncclSum, comm, stream),
            gathered);
    counter(BROADCAST, ncclBroadcast(in, out, count, type, root, comm, stream), bytes);
    counter(REDUCE, ncclReduce(in, out, count, type, ncclSum, root, comm, stream), bytes);

    int next = (rank->index + 1) % rank->ranks;
    int previous = (rank->index + rank->ranks - 1) % rank->ranks;
    CHECK_NCCL(ncclGroupStart());
    counter(SEND, ncclSend(in, count, type, next, comm, stream), bytes);
    counter(RECV, ncclRecv(out, count, type, previous, comm, stream), bytes);
    CHECK_NCCL(ncclGroupEnd());

    CHECK_GPU(GPU(StreamSynchronize)(stream));
}

static void sweep(const struct rank *rank)
{
    int round = 0;
    for (size_t bytes = SMALLEST_BYTES; bytes <= rank->largest_bytes; bytes *= GROWTH)
        run_functions(rank, bytes, round++ % rank->ranks);
}

int main(int argc, char **argv)
{
    (void)argc;
    ran = job_share(FUNCTIONS * sizeof *ran);
    job_run(argv, &(struct option){0}, sweep);
    for (int i = 0; i < FUNCTIONS; i++)
        printf("%s %zu %zu\n", NAMES[i], ran[i].calls, ran[i].bytes);
    return 0;
}
