/* The memory of one tap, laid out as <gputap/device/layout.h> says. */
#ifndef BACKEND_RINGS_H
#define BACKEND_RINGS_H

#include <gputap/device/layout.h>

#include "backend/backend.h"
#include "base/clock.h"

/* A writer that is leaving records out looks at the tail this often. */
#define RINGS_RETRY_NS (100 * NS_PER_US)

enum { RINGS_MAX_LANES = 1 << 20, RINGS_MAX_RECORDS = 1 << 24 };

struct rings_options {
    uint32_t lanes; /* 0 fits the device, as for the records */
    uint32_t records;
    int64_t wait_ns; /* 0 drops */
};

struct rings {
    struct backend_device device;
    struct backend_memory memory;
    uint32_t lanes;
    uint32_t records;
    size_t mailboxes_offset;
    size_t stride_bytes;
};

/* Takes over the device, which is closed if this fails. */
gt_status rings_map(struct rings *rings, const struct backend_device *device,
                    struct rings_options options);
void rings_unmap(struct rings *rings);
gt_device rings_handle(const struct rings *rings);

static inline struct gt_board *rings_board(const struct rings *rings)
{
    return rings->memory.shared;
}

/* One for each lane, set at its first claim. */
static inline const gt_u64 *rings_used_flags(const struct rings *rings)
{
    return (const gt_u64 *)(rings_board(rings) + 1);
}

/* The lane's records follow it. */
static inline struct gt_mailbox *rings_mailbox(const struct rings *rings, uint32_t lane)
{
    char *shared = rings->memory.shared;
    return (struct gt_mailbox *)(shared + rings->mailboxes_offset + lane * rings->stride_bytes);
}

#endif
