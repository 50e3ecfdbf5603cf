/* Begins and ends the span of one MPI call. */
#include "call.h"

uint64_t call_bytes(int64_t count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

uint32_t call_peer(const struct communicator *communicator, int rank)
{
    return rank >= 0 && rank < communicator->ranks ? GT_INDEX(rank) : 0;
}

gt_span call_begin(const struct gt_collective *description, MPI_Comm comm,
                   const struct communicator *communicator)
{
    if (communicator->is_inter)
        return gt_span_begin_at(description->function, CATEGORY, GT_LEVEL_INFO,
                                GT_OPERATION_COLLECTIVE);

    /* A program may name a communicator at any time, so the name is not cached. */
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    PMPI_Comm_get_name(comm, name, &length);

    struct gt_collective whole = *description;
    whole.size = sizeof whole;
    whole.category = CATEGORY;
    whole.communicator = communicator->id;
    whole.communicator_name = length ? name : NULL;
    whole.rank = (uint32_t)communicator->rank;
    whole.ranks = (uint32_t)communicator->ranks;
    return gt_collective_begin(&whole);
}

int call_end(gt_span span, int result)
{
    if (result != MPI_SUCCESS && gt_span_id(span)) {
        char reason[MPI_MAX_ERROR_STRING];
        int length = 0;
        PMPI_Error_string(result, reason, &length);
        gt_span_fail(span, length ? reason : NULL);
    }

    gt_span_end(span);
    return result;
}
