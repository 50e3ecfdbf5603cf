/* Finds out whether every rank has loaded this library, without sending any rank a message. */
#ifndef MPI_ROLL_CALL_H
#define MPI_ROLL_CALL_H

#include <stdbool.h>

/* Call this just after PMPI_Init. It returns true on every rank, or false on all that call it. */
bool roll_call_finds_all(void);

/* After a true result, once every rank is known to have it: withdraws the published names. */
void roll_call_end(void);

#endif
