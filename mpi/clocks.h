/* Relates each rank's clock to rank 0's. */
#ifndef GPUTAP_MPI_CLOCKS_H
#define GPUTAP_MPI_CLOCKS_H

#include <mpi.h>

/* Every rank of `comm` must call this. It gives the result to gt_clock_align. */
void clocks_align(MPI_Comm comm);

#endif
