/* Joins the other copies of this command, when mpirun started several. */
#ifndef CLI_COMMON_PEERS_H
#define CLI_COMMON_PEERS_H

#include "job/job.h"

/* Returns NULL if this process runs alone. */
const struct job_peers *peers_join(void);
void peers_leave(void);

#endif
