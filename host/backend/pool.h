/* A pool is the memory of one tap, laid out as <gputap/device/layout.h> describes. */
#ifndef BACKEND_POOL_H
#define BACKEND_POOL_H

#include <gputap/device/layout.h>

#include "backend/backend.h"
#include "base/clock.h"

enum { POOL_MAX_LANES = 1 << 20, POOL_MIN_LANE_RECORDS = 64, POOL_MAX_LANE_RECORDS = 1 << 24 };

/* A writer that is leaving records out asks the host for a chunk at least this often. It must cover
 * every back end's GT_PERIOD_BITS. */
#define POOL_PERIOD_NS (300 * NS_PER_US)

struct pool_options {
    uint32_t lanes; /* 0, here or below, chooses a default that suits the device */
    uint32_t lane_records;
    int64_t wait_ns; /* how long a writer waits for a chunk; 0 drops at once */
};

/* At first, lane i has chunk i, and the rest are in the queue in order. */
struct pool {
    struct backend_device device;
    struct backend_memory memory;
    uint32_t lanes;
    uint32_t queue_chunks; /* a power of two, at least twice the lanes */
    uint32_t chunk_records;
    size_t chunks_offset;
};

/* Takes over the device, which is closed if this fails. */
gt_status pool_map(struct pool *pool, const struct backend_device *device,
                   struct pool_options options);
void pool_unmap(struct pool *pool);
gt_device pool_handle(const struct pool *pool);

/* Gives back what it can of a pool that the host will not read again, and leaves it safe for
 * writers. Returns how many bytes it still holds. */
size_t pool_drop_pages(const struct pool *pool);

static inline uint32_t pool_chunk_count(const struct pool *pool)
{
    return pool->lanes + pool->queue_chunks;
}

static inline uint32_t pool_window_records(const struct pool *pool)
{
    return pool->chunk_records - 1 - GT_RESERVED_RECORDS;
}

static inline struct gt_control_block *pool_control(const struct pool *pool)
{
    return pool->memory.mapped;
}

/* Returns the array of flags, one for each lane, that a lane's first claim sets. */
static inline gt_u64 *pool_used_flags(const struct pool *pool)
{
    return (gt_u64 *)(pool_control(pool) + 1);
}

static inline struct gt_mailbox *pool_mailbox(const struct pool *pool, uint32_t lane)
{
    return (struct gt_mailbox *)(pool_used_flags(pool) + pool->lanes) + lane;
}

/* Returns the chunk's first record, which is its header. */
static inline struct gt_record *pool_chunk(const struct pool *pool, uint32_t chunk)
{
    struct gt_record *first =
        (struct gt_record *)((char *)pool->memory.mapped + pool->chunks_offset);
    return first + (size_t)chunk * pool->chunk_records;
}

/* Returns the address at which the device sees this part of the mapped host memory. */
static inline uint64_t pool_device_address(const struct pool *pool, const void *mapped)
{
    return pool->memory.mapped_address +
           (uint64_t)((const char *)mapped - (const char *)pool->memory.mapped);
}

/* Returns the chunk that a writer's limit belongs to, or NONE if the limit is invalid. */
uint32_t pool_chunk_of_limit(const struct pool *pool, uint32_t limit);

#endif
