/* What the wrappers of MPI's calls share. A call's arguments may be invalid, so these helpers never
 * ask MPI about one in a way that raises an error which the program's own call would not. */
#ifndef GPUTAP_MPI_CALL_H
#define GPUTAP_MPI_CALL_H

#include <gputap/gputap.h>

#include "communicator.h"

#define CATEGORY "mpi"

/* Takes the parentheses off a macro's argument. */
#define LIST(...) __VA_ARGS__

/* Returns the size of `count` elements, or 0 if either argument is invalid. */
uint64_t call_bytes(int64_t count, MPI_Datatype type);

/* Returns GT_INDEX of the rank, or 0 if the communicator has no such rank. */
uint32_t call_peer(const struct communicator *communicator, int rank);

/* Begins a span from the description and the communicator. On an inter-communicator, whose two
 * groups number their ranks separately, only the function's name is recorded. */
gt_span call_begin(const struct gt_collective *description, MPI_Comm comm,
                   const struct communicator *communicator);

/* Ends the span, as failed unless `result` is MPI_SUCCESS. Returns `result`. */
int call_end(gt_span span, int result);

#endif
