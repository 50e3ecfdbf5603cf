/* What NCCL's own threads know of a communicator, and how they keep channel events out of graphs.
 *
 * If the mask has kernel channels, NCCL adds a host node to each launch that a CUDA graph captures,
 * and every replay waits for it. So under the default mask, captured calls go without channels.
 * Later calls on that communicator must too, since NCCL then miscounts its timestamps. */
#ifndef SOURCE_NCCL_CONTEXTS_H
#define SOURCE_NCCL_CONTEXTS_H

#include "source/nccl/interface.h"
#include "source/nccl/nccl.h"

/* Returns a new value for the setup's `context`. */
uint64_t nccl_context_open(const struct nccl_comm_setup *setup);
void nccl_context_close(uint64_t context);

/* Says whether graphs are to go without channels, and returns the mask that NCCL should have. */
int nccl_contexts_spare_graphs(bool spares, int mask);

/* Called from version 8, when a group of captured calls starts. */
void nccl_context_capture_group(uint64_t context);

/* Called when an API call starts, with the place for its handle. Returns the handle's flags. */
uint64_t nccl_context_call(uint64_t context, void **handle, enum nccl_type type, bool captured);

#endif
