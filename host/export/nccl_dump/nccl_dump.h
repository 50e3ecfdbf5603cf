/* The sink that writes NCCL's events as NVIDIA's example plugin does: a JSON array of asynchronous
 * slices for each rank of each communicator. A thread of its own formats and writes them. */
#ifndef EXPORT_NCCL_DUMP_NCCL_DUMP_H
#define EXPORT_NCCL_DUMP_NCCL_DUMP_H

#include "base/status.h"
#include "event/catalog.h"
#include "event/sink.h"

struct nccl_dump;

/* Reads the NCCL_PROFILE_*_POOL_SIZE variables. Files are named `base`_HASH_RANK.json. */
gt_status nccl_dump_open(const char *base, const struct catalog *catalog, struct nccl_dump **out);
struct sink *nccl_dump_sink(struct nccl_dump *dump);

/* Both wait until all is written, but not for a disk that has stalled. */
void nccl_dump_wait(struct nccl_dump *dump);
void nccl_dump_close(struct nccl_dump *dump);

#endif
