/* Sends the partial results of `mpirun gputap report` to rank 0. An MPI error ends every rank. */
#include "job/job.h"

#include <mpi.h>

#include "base/clock.h"

enum { MAX_MESSAGE_BYTES = 1 << 30 };

/* MPI_Wait alone would spin, on a core that another rank may need for reading. */
static void sleep_until_done(MPI_Request *request)
{
    for (int done = 0; MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE), !done;)
        clock_sleep_ns(50 * NS_PER_US);
}

static bool all_have(uint64_t value)
{
    uint64_t both[] = {value, ~value};
    MPI_Allreduce(MPI_IN_PLACE, both, 2, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    return both[0] == ~both[1];
}

static void pass(bool sends, void *bytes, uint64_t size, int peer)
{
    for (uint64_t done = 0; done < size; done += MAX_MESSAGE_BYTES) {
        MPI_Request request;
        int count = (int)MIN(size - done, MAX_MESSAGE_BYTES);
        if (sends)
            MPI_Isend((char *)bytes + done, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
        else
            MPI_Irecv((char *)bytes + done, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
        sleep_until_done(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void send_result(const struct buffer *result)
{
    uint64_t size = result->failed ? 0 : result->size;
    pass(true, &size, sizeof size, 0);
    pass(true, result->bytes, size, 0);
}

static void receive_result(uint32_t rank, struct buffer *result)
{
    uint64_t size = 0;
    pass(false, &size, sizeof size, (int)rank);
    if (size && !buffer_reserve(result, size)) {
        fputs("gputap: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    pass(false, result->bytes, size, (int)rank);
    result->size = size;
}

static bool join(struct job_peers *peers)
{
    int provided;
    int rank;
    int ranks;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return false;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    *peers =
        (struct job_peers){(uint32_t)rank, (uint32_t)ranks, all_have, send_result, receive_result};
    return true;
}

static void leave(void)
{
    MPI_Finalize();
}

GT_API const struct peers_module gputap_peers = {join, leave};
