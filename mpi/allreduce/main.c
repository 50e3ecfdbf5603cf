/* gputap-allreduce: a ring all-reduce across processes, which shows how to trace a collective of
 * one's own. MPI only starts the ranks and gives them shared memory. libgputap-mpi, which is linked
 * in, starts the trace and aligns the clocks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "channels.h"

/* Any number will do that is the same on every rank. */
enum { RING_COMMUNICATOR = 1 };

static void give_up(int rank, const char *reason)
{
    fprintf(stderr, "gputap-allreduce: rank %d: %s\n", rank, reason);
    gt_flush();
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static bool is_on_one_machine(int ranks)
{
    MPI_Comm machine;
    int neighbors;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbors);
    MPI_Comm_free(&machine);
    return neighbors == ranks;
}

static struct endpoint *endpoints_of(MPI_Win window, int rank)
{
    MPI_Aint bytes;
    int unit;
    struct endpoint *endpoints;
    MPI_Win_shared_query(window, rank, &bytes, &unit, &endpoints);
    return endpoints;
}

static MPI_Win share_endpoints(int channels)
{
    size_t bytes = (size_t)channels * sizeof(struct endpoint);
    void *mine;
    MPI_Win window;
    MPI_Win_allocate_shared((MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &window);
    memset(mine, 0, bytes);
    return window;
}

static bool reduce(struct channels *channels, int rank, int ranks, int round)
{
    uint64_t count = (uint64_t)channels->options->channels * (uint64_t)ranks * CHUNK;
    gt_span span = gt_collective_begin(&(struct gt_collective){
        .size = sizeof(struct gt_collective),
        .function = "AllReduce",
        .communicator = RING_COMMUNICATOR,
        .communicator_name = "ring",
        .rank = (uint32_t)rank,
        .ranks = (uint32_t)ranks,
        .sequence = GT_INDEX(round),
        .datatype = "float",
        .count = count,
        .bytes = count * sizeof(float),
    });

    bool right = channels_reduce(channels, gt_span_id(span));
    if (!right)
        gt_span_fail(span, NULL);
    gt_span_end(span);
    return right;
}

static void run(const struct options *options, int rank, int ranks)
{
    static struct channels channels;

    if (!is_on_one_machine(ranks))
        give_up(rank, "the ranks must be on one machine");

    MPI_Win window = share_endpoints(options->channels);
    if (!channels_start(&channels, options, rank, ranks, endpoints_of(window, rank),
                        endpoints_of(window, (rank + 1) % ranks)))
        give_up(rank, "cannot start the channels' threads");

    /* No rank writes to its neighbor's endpoints before they are zeroed. */
    MPI_Win_fence(0, window);
    for (int round = 0; round < options->rounds; round++) {
        if (rank == options->slow_rank)
            sleep_ms(options->delay_ms);
        if (!reduce(&channels, rank, ranks, round))
            give_up(rank, channels.control.aborted ? "a neighbor is silent" : "a sum is wrong");
    }
    channels_stop(&channels);

    /* A rank that found a wrong sum never comes here. */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    if (rank == 0)
        printf("%d all-reduces on %d ranks and %d channels: every sum is right\n", options->rounds,
               ranks, options->channels);
}

int main(int argc, char **argv)
{
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    struct options options;
    enum outcome outcome = options_parse(&options, argv + 1, ranks, rank == 0);
    if (outcome == OPTIONS_RUN)
        run(&options, rank, ranks);

    MPI_Finalize();
    return outcome == OPTIONS_BAD ? 2 : EXIT_SUCCESS;
}
