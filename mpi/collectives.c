/* Wraps MPI's collectives, each in its blocking and its non-blocking form. */
#include "call.h"

#define AS_WORD(name) #name,
static const char *const function_words[] = {EACH_COLLECTIVE(AS_WORD)};

enum { NO_ROOT = -1 };

/* What MPI requires to be equal on all ranks. Where that is the type signature, one rank may give
 * four ints and another one vector of four, so only the size can be compared. */
enum agreement { OWN_SIZE, SAME_SIZE, SAME_COUNT_AND_TYPE };

/* One rank's part of the data. */
struct payload {
    enum agreement agreement;
    int64_t count;
    MPI_Datatype type;
};

#define PAYLOAD(agreement, count, type) ((struct payload){agreement, count, type})
#define NO_PAYLOAD PAYLOAD(OWN_SIZE, 0, MPI_DATATYPE_NULL)

static int64_t count_of(const int counts[], int rank)
{
    return counts ? counts[rank] : 0;
}

static int64_t sum_of(const int counts[], int ranks)
{
    int64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += count_of(counts, rank);
    return sum;
}

/* A predefined operation takes only predefined types. With the program's own, each rank may have
 * built and named the type in its own way. */
static enum agreement agreement_for(MPI_Op op)
{
    const MPI_Op predefined[] = {MPI_SUM, MPI_MAX, MPI_MIN,  MPI_PROD, MPI_LAND,   MPI_BAND,
                                 MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    for (size_t i = 0; i < sizeof predefined / sizeof(MPI_Op); i++) {
        if (op == predefined[i])
            return SAME_COUNT_AND_TYPE;
    }
    return SAME_SIZE;
}

static gt_span begin(enum collective function, bool only_starts, MPI_Comm comm,
                     struct communicator *communicator, int root, struct payload payload)
{
    struct gt_collective description = {
        .function = function_words[function],
        .only_starts = only_starts,
        .peer = call_peer(communicator, root),
        .bytes = call_bytes(payload.count, payload.type),
    };

    uint64_t sequence = communicator->begun[function]++;
    if (communicator->is_unique)
        description.sequence = GT_INDEX(sequence);

    char type_name[MPI_MAX_OBJECT_NAME];
    if (description.bytes && payload.agreement == SAME_SIZE) {
        description.datatype = "MPI_BYTE";
        description.count = description.bytes;
    } else if (description.bytes && payload.agreement == SAME_COUNT_AND_TYPE) {
        int length;
        PMPI_Type_get_name(payload.type, type_name, &length);
        description.datatype = type_name;
        description.count = (uint64_t)payload.count;
    }
    return call_begin(&description, comm, communicator);
}

/* Whether MPI turned the call down, so that the other ranks never saw it. */
static bool was_refused(int result)
{
    int class = MPI_SUCCESS;
    if (result != MPI_SUCCESS)
        PMPI_Error_class(result, &class);
    return class == MPI_ERR_ARG || class == MPI_ERR_BUFFER || class == MPI_ERR_COUNT ||
           class == MPI_ERR_OP || class == MPI_ERR_ROOT || class == MPI_ERR_TYPE;
}

/* `payload` may use `me`, the communicator. It is not evaluated on an inter-communicator, where
 * other arguments are the significant ones. */
#define WRAPPER(name, function, only_starts, root, payload, parameters, arguments)               \
    int MPI_##name parameters                                                                    \
    {                                                                                            \
        struct communicator *me = communicator_find(comm);                                       \
        if (!me)                                                                                 \
            return PMPI_##name arguments;                                                        \
                                                                                                 \
        gt_span span =                                                                           \
            begin(function, only_starts, comm, me, root, me->is_inter ? NO_PAYLOAD : (payload)); \
        int result = call_end(span, PMPI_##name arguments);                                      \
        if (was_refused(result))                                                                 \
            me->begun[function]--;                                                               \
        return result;                                                                           \
    }

#define COLLECTIVE(function, blocking, starting, root, payload, parameters, arguments)    \
    WRAPPER(blocking, COLLECTIVE_##function, false, root, payload, parameters, arguments) \
    WRAPPER(starting, COLLECTIVE_##function, true, root, payload,                         \
            (LIST parameters, MPI_Request * request), (LIST arguments, request))

/* Runs of parameters that recur, each with its arguments. */
#define EVEN_SEND const void *send, int send_count, MPI_Datatype send_type
#define EVEN_RECEIVE void *receive, int receive_count, MPI_Datatype receive_type
#define UNEVEN_SEND \
    const void *send, const int send_counts[], const int send_offsets[], MPI_Datatype send_type
#define UNEVEN_RECEIVE                                                      \
    void *receive, const int receive_counts[], const int receive_offsets[], \
        MPI_Datatype receive_type
#define REDUCTION const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op

#define PASS_EVEN_SEND send, send_count, send_type
#define PASS_EVEN_RECEIVE receive, receive_count, receive_type
#define PASS_UNEVEN_SEND send, send_counts, send_offsets, send_type
#define PASS_UNEVEN_RECEIVE receive, receive_counts, receive_offsets, receive_type
#define PASS_REDUCTION send, receive, count, type, op

#define REDUCED PAYLOAD(agreement_for(op), count, type)
#define SENT PAYLOAD(SAME_SIZE, send_count, send_type)
#define RECEIVED PAYLOAD(SAME_SIZE, receive_count, receive_type)
#define SENT_TO_SELF PAYLOAD(OWN_SIZE, count_of(send_counts, me->rank), send_type)
#define RECEIVED_FROM_SELF PAYLOAD(OWN_SIZE, count_of(receive_counts, me->rank), receive_type)

/* Each payload is taken from the side, send or receive, that is significant on this rank even with
 * MPI_IN_PLACE. The other side's arguments may hold anything. */
/* clang-format off */
COLLECTIVE(Barrier, Barrier, Ibarrier, NO_ROOT, NO_PAYLOAD, (MPI_Comm comm), (comm))

COLLECTIVE(Broadcast, Bcast, Ibcast, root, RECEIVED,
           (EVEN_RECEIVE, int root, MPI_Comm comm), (PASS_EVEN_RECEIVE, root, comm))

COLLECTIVE(Reduce, Reduce, Ireduce, root, REDUCED,
           (REDUCTION, int root, MPI_Comm comm), (PASS_REDUCTION, root, comm))

COLLECTIVE(AllReduce, Allreduce, Iallreduce, NO_ROOT, REDUCED,
           (REDUCTION, MPI_Comm comm), (PASS_REDUCTION, comm))

COLLECTIVE(Scan, Scan, Iscan, NO_ROOT, REDUCED,
           (REDUCTION, MPI_Comm comm), (PASS_REDUCTION, comm))

COLLECTIVE(Exscan, Exscan, Iexscan, NO_ROOT, REDUCED,
           (REDUCTION, MPI_Comm comm), (PASS_REDUCTION, comm))

COLLECTIVE(ReduceScatter, Reduce_scatter_block, Ireduce_scatter_block, NO_ROOT, REDUCED,
           (REDUCTION, MPI_Comm comm), (PASS_REDUCTION, comm))

COLLECTIVE(ReduceScatter, Reduce_scatter, Ireduce_scatter, NO_ROOT,
           PAYLOAD(OWN_SIZE, count_of(counts, me->rank), type),
           (const void *send, void *receive, const int counts[], MPI_Datatype type, MPI_Op op,
            MPI_Comm comm),
           (send, receive, counts, type, op, comm))

COLLECTIVE(Gather, Gather, Igather, root, me->rank == root ? RECEIVED : SENT,
           (EVEN_SEND, EVEN_RECEIVE, int root, MPI_Comm comm),
           (PASS_EVEN_SEND, PASS_EVEN_RECEIVE, root, comm))

COLLECTIVE(Gatherv, Gatherv, Igatherv, root,
           me->rank == root ? RECEIVED_FROM_SELF : PAYLOAD(OWN_SIZE, send_count, send_type),
           (EVEN_SEND, UNEVEN_RECEIVE, int root, MPI_Comm comm),
           (PASS_EVEN_SEND, PASS_UNEVEN_RECEIVE, root, comm))

COLLECTIVE(Scatter, Scatter, Iscatter, root, me->rank == root ? SENT : RECEIVED,
           (EVEN_SEND, EVEN_RECEIVE, int root, MPI_Comm comm),
           (PASS_EVEN_SEND, PASS_EVEN_RECEIVE, root, comm))

COLLECTIVE(Scatterv, Scatterv, Iscatterv, root,
           me->rank == root ? SENT_TO_SELF : PAYLOAD(OWN_SIZE, receive_count, receive_type),
           (UNEVEN_SEND, EVEN_RECEIVE, int root, MPI_Comm comm),
           (PASS_UNEVEN_SEND, PASS_EVEN_RECEIVE, root, comm))

COLLECTIVE(AllGather, Allgather, Iallgather, NO_ROOT, RECEIVED,
           (EVEN_SEND, EVEN_RECEIVE, MPI_Comm comm), (PASS_EVEN_SEND, PASS_EVEN_RECEIVE, comm))

COLLECTIVE(AllGatherv, Allgatherv, Iallgatherv, NO_ROOT, RECEIVED_FROM_SELF,
           (EVEN_SEND, UNEVEN_RECEIVE, MPI_Comm comm), (PASS_EVEN_SEND, PASS_UNEVEN_RECEIVE, comm))

COLLECTIVE(AlltoAll, Alltoall, Ialltoall, NO_ROOT, RECEIVED,
           (EVEN_SEND, EVEN_RECEIVE, MPI_Comm comm), (PASS_EVEN_SEND, PASS_EVEN_RECEIVE, comm))

COLLECTIVE(AlltoAllv, Alltoallv, Ialltoallv, NO_ROOT,
           PAYLOAD(OWN_SIZE, sum_of(receive_counts, me->ranks), receive_type),
           (UNEVEN_SEND, UNEVEN_RECEIVE, MPI_Comm comm),
           (PASS_UNEVEN_SEND, PASS_UNEVEN_RECEIVE, comm))
/* clang-format on */
