/* The NCCL source, which turns the records of NCCL's calls into events and operations. Only the
 * polling thread may call these functions. */
#ifndef SOURCE_NCCL_NCCL_H
#define SOURCE_NCCL_NCCL_H

#include "backend/backend.h"
#include "source/source.h"

#define NCCL_MASK_VARIABLE "NCCL_PROFILE_EVENT_MASK"

struct nccl;

struct nccl_comm_setup {
    uint64_t context; /* a multiple of NCCL_HANDLE_TYPES, and never reused */
    int version;
    int *shared_mask;      /* NCCL's own variable, which may be gone once the communicator ends */
    const char *mask_text; /* the value of NCCL_MASK_VARIABLE, or NULL */

    /* These are known from version 4. Before it, the first collective gives the hash and rank. */
    const char *name;
    uint64_t hash;
    uint32_t nodes;
    uint32_t ranks;
    uint32_t rank;

    const struct backend_device *gpu; /* NULL if unknown */
    bool is_rccl;
    bool dda_is_off; /* by RCCL_DDA_ENABLE=0 */
    double ns_per_tick;
    bool keeps_ticks; /* whether events also carry the GPU's raw timestamps */
};

/* Its state is a struct nccl. */
extern const struct record_handler nccl_handler;

/* Returns false if memory ran out. */
bool nccl_add_comm(struct nccl *nccl, const struct nccl_comm_setup *setup);

/* Emits the communicator's finished operations. Those that it was stuck in stay listed as open.
 * Returns false if there is no such communicator. */
bool nccl_end_comm(struct nccl *nccl, uint64_t context);

/* Changes the events that NCCL reports. `mask` is as for gt_set_nccl_mask, and `mask_text` as in
 * the setup. Returns false if there is no communicator. */
bool nccl_set_mask(struct nccl *nccl, int mask, const char *mask_text);

#endif
