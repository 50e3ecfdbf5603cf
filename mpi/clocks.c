/* Aligns the ranks' clocks by ping-pong down a binomial tree, in log2(ranks) rounds.
 *
 * A parent reads its clock between its child's question and the answer's arrival. The midpoint of
 * those two is thus wrong by at most half the round trip, even if one direction is slower. */
#include "clocks.h"

#include <gputap/gputap.h>
#include <time.h>

enum {
    MAX_EXCHANGES = 32,
    TIME_LIMIT_NS = 50000000, /* on a busy machine, each exchange takes time slices */
    NS_PER_DRIFT_NS = 5000,   /* two clocks' rates are taken to differ by 200 ppm at most */
    ROUNDING_NS = 2
};

/* The error of a rank that got no answer. It still answers its children, who inherit it. */
static const int64_t UNKNOWN_NS = INT64_MAX / 2;

enum { TAG_QUESTION, TAG_DONE, TAG_ANSWER };

/* A reading of rank 0's clock. It is sent as two MPI_INT64_T. */
struct reading {
    int64_t reference_ns;
    int64_t error_ns;
};

struct alignment {
    int64_t local_ns;
    struct reading reading;
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* `alignment` is NULL on rank 0, whose own clock is the reference. */
static struct reading read_reference(const struct alignment *alignment)
{
    if (!alignment)
        return (struct reading){.reference_ns = now_ns()};

    int64_t age_ns = now_ns() - alignment->local_ns;
    return (struct reading){
        .reference_ns = alignment->reading.reference_ns + age_ns,
        .error_ns = alignment->reading.error_ns + age_ns / NS_PER_DRIFT_NS + ROUNDING_NS,
    };
}

static void answer(MPI_Comm comm, int child, const struct alignment *alignment)
{
    MPI_Status status;
    while (PMPI_Recv(NULL, 0, MPI_BYTE, child, MPI_ANY_TAG, comm, &status) == MPI_SUCCESS &&
           status.MPI_TAG == TAG_QUESTION) {
        struct reading reading = read_reference(alignment);
        PMPI_Send(&reading, 2, MPI_INT64_T, child, TAG_ANSWER, comm);
    }
}

static bool ask_once(MPI_Comm comm, int parent, struct alignment *alignment)
{
    int64_t asked_ns = now_ns();
    if (PMPI_Sendrecv(NULL, 0, MPI_BYTE, parent, TAG_QUESTION, &alignment->reading, 2, MPI_INT64_T,
                      parent, TAG_ANSWER, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        return false;

    int64_t half_ns = (now_ns() - asked_ns) / 2;
    alignment->local_ns = asked_ns + half_ns;
    alignment->reading.error_ns += half_ns + half_ns / NS_PER_DRIFT_NS + ROUNDING_NS;
    return true;
}

/* The first exchange includes the wait for this child's turn, so the time limit starts after it. */
static bool ask(MPI_Comm comm, int parent, struct alignment *best)
{
    bool aligned = ask_once(comm, parent, best);
    int64_t until_ns = now_ns() + TIME_LIMIT_NS;

    struct alignment next;
    for (int i = 1; aligned && i < MAX_EXCHANGES && now_ns() < until_ns; i++) {
        if (ask_once(comm, parent, &next) && next.reading.error_ns < best->reading.error_ns)
            *best = next;
    }

    PMPI_Send(NULL, 0, MPI_BYTE, parent, TAG_DONE, comm);
    return aligned;
}

void clocks_align(MPI_Comm comm)
{
    int rank, ranks;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &ranks);

    /* Without the barrier, a parent's error would grow while it waited for a late child. */
    PMPI_Barrier(comm);

    int64_t start_ns = now_ns();
    struct alignment mine = {.local_ns = start_ns, .reading.reference_ns = start_ns};
    for (int64_t aligned = 1; aligned < ranks; aligned *= 2) {
        if (rank < aligned && rank + aligned < ranks)
            answer(comm, (int)(rank + aligned), rank ? &mine : NULL);
        else if (rank >= aligned && rank < 2 * aligned && !ask(comm, (int)(rank - aligned), &mine))
            mine.reading = (struct reading){.error_ns = UNKNOWN_NS};
    }

    if (mine.reading.error_ns < UNKNOWN_NS)
        gt_clock_align(mine.local_ns, mine.reading.reference_ns, (uint64_t)mine.reading.error_ns);
}
