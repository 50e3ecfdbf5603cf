/* Times the collectives that run on the GPU's copy engines. They have no kernel to take timestamps,
 * so a pair of the driver's events goes around each, and the collecting thread reads the pairs. */
#ifndef SOURCE_NCCL_COPIES_H
#define SOURCE_NCCL_COPIES_H

#include "source/nccl/nccl.h"

/* Called when a communicator is made, and when it ends. The second reads what has finished. */
void nccl_copies_open(const struct nccl_comm_setup *setup);
void nccl_copies_close(uint64_t context);

/* NCCL's calling thread calls these before and after it queues the collective on the stream. If the
 * first returns true, a state of the task will follow: COPY_ENDED or COPY_UNREADABLE. */
bool nccl_copy_begin(uint64_t context, uint64_t task, void *stream);
void nccl_copy_end(uint64_t task);

#endif
