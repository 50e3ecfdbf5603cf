/* Wraps the calls that wait for non-blocking requests. */
#include "call.h"

#define WAIT(name, parameters, arguments)                                                          \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        gt_span span =                                                                             \
            gt_span_begin_at("MPI_" #name, CATEGORY, GT_LEVEL_INFO, GT_OPERATION_SYNCHRONIZATION); \
        return call_end(span, PMPI_##name arguments);                                              \
    }

WAIT(Wait, (MPI_Request request[], MPI_Status status[]), (request, status))
WAIT(Waitall, (int count, MPI_Request requests[], MPI_Status statuses[]),
     (count, requests, statuses))
WAIT(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),
     (count, requests, index, status))
WAIT(Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
     (count, requests, done, indices, statuses))
