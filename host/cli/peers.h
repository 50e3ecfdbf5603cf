/* The other copies of this command, when mpirun started it. */
#ifndef CLI_PEERS_H
#define CLI_PEERS_H

#include "runtime/job.h"

/* NULL if it runs alone. */
const struct job_peers *peers_join(void);
void peers_leave(void);

#endif
