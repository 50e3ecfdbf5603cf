/* The source that turns the records of NCCL's calls into events and operations. The records come
 * through the host threads' rings, so those drain it. All of it runs on the polling thread. */
#ifndef SOURCE_NCCL_NCCL_H
#define SOURCE_NCCL_NCCL_H

#include "backend/backend.h"
#include "source/thread/threads.h"

struct nccl;

struct nccl_comm_setup {
    uint64_t context; /* a multiple of NCCL_HANDLE_TYPES, and never reused */
    int version;
    int mask;
    int *
        shared_mask; /* NCCL's own, which may be unloaded with it once the communicator has ended */

    /* From version 4. Before it, the first collective tells the hash and the rank. */
    const char *name;
    uint64_t hash;
    uint32_t nodes;
    uint32_t ranks;
    uint32_t rank;

    const struct backend_device *gpu; /* NULL if unknown */
    bool is_rccl;
    double ns_per_tick;
    bool keeps_ticks; /* on the timeline, beside the times made from them */
};

/* Returns NULL if memory ran out. */
struct nccl *nccl_open(struct host_threads *threads);
void nccl_close(struct nccl *nccl);

/* Returns false if memory ran out. */
bool nccl_add_comm(struct nccl *nccl, const struct nccl_comm_setup *setup);

/* Passes on what the communicator has finished. What it was stuck in stays open. Returns false if
 * there is no such communicator. */
bool nccl_end_comm(struct nccl *nccl, uint64_t context);
void nccl_end_all(struct nccl *nccl);

/* Has NCCL report other events from now on. */
void nccl_set_mask(struct nccl *nccl, int mask);

/* The newest version of the interface that a communicator uses; 0 if there is none. */
int nccl_version(const struct nccl *nccl);

/* Appends a struct operation for the oldest few that each communicator has not finished, and a
 * struct instance for those of them that are running. */
void nccl_list_open(struct nccl *nccl, struct vector *operations, struct vector *spans);

#endif
