/* The source that turns the records of NCCL's calls into events and operations. The records come
 * through the host threads' rings, so those drain it. All of it runs on the polling thread. */
#ifndef SOURCE_NCCL_NCCL_H
#define SOURCE_NCCL_NCCL_H

#include "backend/backend.h"
#include "source/source.h"

struct nccl;

struct nccl_comm_setup {
    uint64_t context; /* a multiple of NCCL_HANDLE_TYPES, and never reused */
    int version;
    int *shared_mask;      /* NCCL's own, which may be unloaded once the communicator has ended */
    const char *mask_text; /* of NCCL_PROFILE_EVENT_MASK, or NULL */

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

/* Its state is a struct nccl. */
extern const struct record_handler nccl_handler;

/* Returns false if memory ran out. */
bool nccl_add_comm(struct nccl *nccl, const struct nccl_comm_setup *setup);

/* Passes on what the communicator has finished. What it was stuck in stays open. Returns false if
 * there is no such communicator. */
bool nccl_end_comm(struct nccl *nccl, uint64_t context);

/* Has NCCL report other events from now on. `mask` is as for gt_set_nccl_mask, and `mask_text` as
 * in the setup. Returns false if there is no communicator. */
bool nccl_set_mask(struct nccl *nccl, int mask, const char *mask_text);

#endif
