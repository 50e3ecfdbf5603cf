/* Sizes, allocates and initialises the memory of one tap. */
#include "backend/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DEFAULT_TOTAL_BYTES = 128 << 20,
    DEFAULT_MIN_RECORDS = 1024,
    DEFAULT_MAX_RECORDS = 65536,
    PAGE_BYTES = 65536, /* the largest page size on any supported machine */
    LINE_RECORDS = 4,

    /* A writer sees a cached pause within two chunks, and the manual promises 1,024 records. */
    MAX_CHUNK_RECORDS = 512,
    /* Shorter chunks than this cost more refills than the room that they free is worth. */
    GOOD_CHUNK_RECORDS = 128
};

/* A writer finds a chunk by the low half of its address, so all must lie within 4 GiB. */
static const uint64_t MAX_POOL_RECORDS = (UINT64_C(3) << 30) / GT_RECORD_BYTES;

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static uint32_t default_records(uint32_t lanes)
{
    uint32_t records = DEFAULT_MAX_RECORDS;
    while (records > DEFAULT_MIN_RECORDS &&
           (size_t)lanes * records * GT_RECORD_BYTES > DEFAULT_TOTAL_BYTES)
        records /= 2;
    return records;
}

/* Each lane holds one chunk, and the queue keeps one more in reserve for it. With three queued
 * chunks for each lane, a lone writer can therefore use half the pool or more. */
static void divide_into_chunks(struct pool *pool, uint64_t records)
{
    uint64_t lanes = pool->lanes;
    uint64_t queue = 1;
    while (queue < 2 * lanes || records / (lanes + queue) > MAX_CHUNK_RECORDS ||
           (queue < 3 * lanes && records / (lanes + 2 * queue) >= GOOD_CHUNK_RECORDS))
        queue *= 2;

    pool->queue_chunks = (uint32_t)queue;
    pool->chunk_records = (uint32_t)MAX(records / (lanes + queue) / LINE_RECORDS * LINE_RECORDS,
                                        GT_MIN_CHUNK_RECORDS);
}

/* Shifts the chunks by less than one chunk, so that none crosses a 4 GiB boundary. */
static void avoid_boundary(struct pool *pool)
{
    uint32_t to_boundary_bytes = -(uint32_t)pool_device_address(pool, pool_chunk(pool, 0));
    pool->chunks_offset += to_boundary_bytes % (pool->chunk_records * GT_RECORD_BYTES);
}

/* Chooses the stride of a writer's search for a free lane. One near the golden ratio spreads the
 * search evenly, and one that has no factor in common with `lanes` reaches every lane. */
static uint32_t probe_step(uint32_t lanes)
{
    for (uint32_t step = (uint32_t)(lanes * 0.618);; step++) {
        uint32_t divisor = lanes;
        for (uint32_t rest = step; rest;) {
            uint32_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        if (divisor == 1)
            return step;
    }
}

static uint32_t first_limit(const struct pool *pool, uint32_t chunk)
{
    const struct gt_record *last = pool_chunk(pool, chunk) + pool_window_records(pool);
    return (uint32_t)pool_device_address(pool, last) + GT_FIRST_LAP;
}

static struct gt_lane_state first_state(const struct pool *pool, uint32_t lane, gt_u64 wait_ticks)
{
    gt_device handle = pool_handle(pool);
    gt_u64 chunk = pool_device_address(pool, pool_chunk(pool, lane));
    return (struct gt_lane_state){
        .word = GT_WORD_UNUSED,
        .parked_cursor = chunk,
        .parked_limit = first_limit(pool, lane),
        .refused_in = GT_NO_PERIOD,
        .deadline = wait_ticks,
        .directory = handle.directory,
        .control = handle.control,
        .mailbox = pool_device_address(pool, pool_mailbox(pool, lane)),
        .used_flag = pool_device_address(pool, &pool_used_flags(pool)[lane]),
    };
}

static gt_status upload_device_memory(struct pool *pool, int64_t wait_ns)
{
    struct gt_lane_state *states = calloc(1, pool->memory.device_bytes);
    if (!states)
        return FAIL_NO_MEMORY();

    struct gt_directory *directory = (struct gt_directory *)(states + pool->lanes);
    directory->grant = GT_GRANT(pool->queue_chunks - pool->lanes);
    directory->queue_mask = pool->queue_chunks - 1;
    directory->period = GT_NO_PERIOD;
    directory->probe_step = probe_step(pool->lanes);
    directory->wait_ticks = (gt_u64)((double)wait_ns / pool->device.ns_per_tick);

    for (uint32_t lane = 0; lane < pool->lanes; lane++)
        states[pool->lanes - 1 - lane] = first_state(pool, lane, directory->wait_ticks);

    gt_u32 *queue = (gt_u32 *)(directory + 1);
    for (uint32_t place = 0; place < pool->queue_chunks; place++)
        queue[place] = first_limit(pool, pool->lanes + place);

    gt_status status = pool->device.backend->upload(&pool->device, &pool->memory, states);
    free(states);
    return status;
}

gt_status pool_map(struct pool *pool, const struct backend_device *device,
                   struct pool_options options)
{
    *pool = (struct pool){.device = *device};
    pool->lanes = options.lanes ? options.lanes : device->default_lanes;
    uint64_t lane_records =
        options.lane_records ? options.lane_records : default_records(pool->lanes);
    divide_into_chunks(pool, MIN(pool->lanes * lane_records, MAX_POOL_RECORDS));

    size_t lane_bytes = sizeof(gt_u64) + sizeof(struct gt_mailbox);
    size_t chunk_bytes = (size_t)pool->chunk_records * GT_RECORD_BYTES;
    pool->chunks_offset = round_up(sizeof(struct gt_control_block) + pool->lanes * lane_bytes,
                                   (size_t)LINE_RECORDS * GT_RECORD_BYTES);
    pool->memory.mapped_bytes =
        round_up(pool->chunks_offset + (pool_chunk_count(pool) + 1) * chunk_bytes, PAGE_BYTES);
    pool->memory.device_bytes = pool->lanes * sizeof(struct gt_lane_state) +
                                sizeof(struct gt_directory) + pool->queue_chunks * sizeof(gt_u32);

    gt_status status = device->backend->allocate(&pool->device, &pool->memory);
    if (status == GT_OK) {
        avoid_boundary(pool);
        status = upload_device_memory(pool, options.wait_ns);
    }
    if (status != GT_OK)
        pool_unmap(pool);
    return status;
}

void pool_unmap(struct pool *pool)
{
    pool->device.backend->release(&pool->device, &pool->memory);
    if (pool->device.backend->close)
        pool->device.backend->close(&pool->device);
    *pool = (struct pool){0};
}

/* Of the mapped memory, writers depend only on the grant, and they ignore one that is all zeros.
 * Huge pages are turned off, or that one word would keep a whole one. */
size_t pool_drop_pages(const struct pool *pool)
{
    const struct backend_memory *memory = &pool->memory;
    if (!pool->device.backend->has_plain_pages)
        return memory->device_bytes + memory->mapped_bytes;

    gt_u64 grant = __atomic_load_n(&pool_control(pool)->grant, __ATOMIC_RELAXED);
    madvise(memory->mapped, memory->mapped_bytes, MADV_NOHUGEPAGE);
    bool dropped = madvise(memory->mapped, memory->mapped_bytes, MADV_DONTNEED) == 0;
    __atomic_store_n(&pool_control(pool)->grant, grant, __ATOMIC_RELEASE);
    return memory->device_bytes + (dropped ? (size_t)sysconf(_SC_PAGESIZE) : memory->mapped_bytes);
}

gt_device pool_handle(const struct pool *pool)
{
    return (gt_device){
        .layout = GT_LAYOUT_VERSION,
        .backend = pool->device.backend->id,
        .directory = pool->memory.device_address + pool->lanes * sizeof(struct gt_lane_state),
        .control = pool->memory.mapped_address,
        .lanes = pool->lanes,
        .window_bytes = pool_window_records(pool) * GT_RECORD_BYTES,
    };
}

uint32_t pool_chunk_of_limit(const struct pool *pool, uint32_t limit)
{
    uint32_t chunk_bytes = pool->chunk_records * GT_RECORD_BYTES;
    uint32_t offset = (limit & ~GT_LIMIT_FLAGS) - pool_window_records(pool) * GT_RECORD_BYTES -
                      (uint32_t)pool_device_address(pool, pool_chunk(pool, 0));
    uint32_t chunk = offset / chunk_bytes;
    return offset % chunk_bytes == 0 && chunk < pool_chunk_count(pool) ? chunk : NONE;
}
