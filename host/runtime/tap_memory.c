/* Maps taps' pools, and bounds the memory of the taps that are closed and not freed. */
#include "runtime/tap_memory.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/runtime.h"
#include "runtime/tasks.h"
#include "source/lane/lanes.h"

/* Up to either of these, closed taps are left alone, so that a late writer stays unrecorded. */
enum { MAX_WAITING = 16, UNDISTURBED_BYTES = 256 << 20 };

static const uint64_t MAX_CLOSED_BYTES = UINT64_C(8) << 30;

/* The closed pools that a new tap could take over, oldest first. */
static TAILQ_HEAD(, tap_memory) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static size_t waiting_count;
static uint64_t closed_bytes; /* of those, and of all the other closed pools */

static void set_kept_bytes(struct tap_memory *memory, size_t bytes)
{
    closed_bytes += bytes - memory->kept_bytes;
    memory->kept_bytes = bytes;
}

static bool is_waiting(const struct tap_memory *memory)
{
    return memory->kept_bytes && memory->lanes;
}

static void stop_waiting(struct tap_memory *memory)
{
    TAILQ_REMOVE(&waiting, memory, link);
    waiting_count--;
}

/* No tap will have this memory again, so all that a late writer can do without is given back. */
static void retire(struct tap_memory *memory)
{
    if (memory->lanes)
        lanes_free(memory->lanes);
    memory->lanes = NULL;
    set_kept_bytes(memory, pool_drop_pages(&memory->pool));
}

void tap_memory_close(struct tap_memory *memory)
{
    if (!memory->lanes || !lanes_are_all_closed(memory->lanes)) {
        retire(memory);
        return;
    }

    set_kept_bytes(memory, memory->pool.memory.mapped_bytes + memory->pool.memory.device_bytes);
    TAILQ_INSERT_TAIL(&waiting, memory, link);

    /* Retiring a pinned pool would give nothing back. */
    struct tap_memory *oldest = ++waiting_count > MAX_WAITING ? TAILQ_FIRST(&waiting) : NULL;
    while (oldest && !oldest->pool.device.backend->has_plain_pages)
        oldest = TAILQ_NEXT(oldest, link);
    if (oldest) {
        stop_waiting(oldest);
        retire(oldest);
    }
}

bool tap_memory_release(struct tap_memory *memory)
{
    if (--memory->taps > 0)
        return false;

    if (memory->process == getpid()) {
        if (is_waiting(memory))
            stop_waiting(memory);
        set_kept_bytes(memory, 0);
    }
    return true;
}

void tap_memory_free(struct tap_memory *memory)
{
    if (memory->process == getpid()) {
        if (memory->lanes)
            lanes_free(memory->lanes);
        pool_unmap(&memory->pool);
    }
    free(memory);
}

void tap_memory_after_fork(void)
{
    TAILQ_INIT(&waiting);
    waiting_count = 0;
    closed_bytes = 0;
}

static uint64_t hash_options(const struct gt_tap_options *options,
                             const struct backend_device *device)
{
    const uint64_t parts[] = {
        device->backend->id,
        (uint64_t)device->ordinal,
        (uintptr_t)device->context,
        options->lanes,
        options->lane_records,
        options->when_full == GT_WHEN_FULL_WAIT ? options->wait_timeout_ms : 0,
        text_hash_all(options->site_names, options->site_names ? options->site_count : 0,
                      NAME_MAX_BYTES),
        text_hash_all(options->role_names, options->role_count, NAME_MAX_BYTES),
        hash_bytes(options->site_classes,
                   options->site_classes ? options->site_count * sizeof *options->site_classes : 0),
    };
    return hash_bytes(parts, sizeof parts);
}

/* Takes the oldest waiting memory that has these options, or returns NULL. */
static struct tap_memory *take_waiting(uint64_t options_hash)
{
    runtime_lock();
    struct tap_memory *memory = waiting_count >= MAX_WAITING || closed_bytes > UNDISTURBED_BYTES
                                    ? TAILQ_FIRST(&waiting)
                                    : NULL;
    while (memory && memory->options_hash != options_hash)
        memory = TAILQ_NEXT(memory, link);
    if (memory) {
        stop_waiting(memory);
        set_kept_bytes(memory, 0);
        memory->taps++;
    }
    runtime_unlock();
    return memory;
}

/* A reset of the device may have freed the pool, so that is checked before the pool is read. */
static struct tap_memory *take_over(uint64_t options_hash)
{
    for (struct tap_memory *memory; (memory = take_waiting(options_hash));) {
        struct pool *pool = &memory->pool;
        if (pool->device.backend->is_intact(&pool->device, &pool->memory) &&
            !lanes_have_news(memory->lanes))
            return memory;

        runtime_lock();
        retire(memory);
        bool was_last = tap_memory_release(memory);
        runtime_unlock();
        if (was_last)
            tap_memory_free(memory);
    }
    return NULL;
}

static gt_status check_closed_bytes(void)
{
    runtime_lock();
    uint64_t bytes = closed_bytes;
    runtime_unlock();
    if (bytes < MAX_CLOSED_BYTES)
        return GT_OK;
    return FAIL(GT_ERROR_NO_MEMORY,
                "taps that were closed and not freed hold %s: call gt_tap_free once no kernel or "
                "graph can use a tap",
                text_of_bytes((double)bytes).text);
}

static gt_status map(const struct gt_tap_options *options, const struct backend_device *device,
                     struct pool *pool)
{
    static pthread_once_t after_hip = PTHREAD_ONCE_INIT;

    bool waits = options->when_full == GT_WHEN_FULL_WAIT;
    gt_status status = pool_map(pool, device,
                                (struct pool_options){
                                    .lanes = options->lanes,
                                    .lane_records = options->lane_records,
                                    .wait_ns = waits ? options->wait_timeout_ms * NS_PER_MS : 0,
                                });

    /* HIP owns the pool's pages, so polling has to stop before HIP's own exit handlers run. */
    if (device->backend->id == GT_BACKEND_HIP)
        pthread_once(&after_hip, runtime_end_at_exit);
    return status;
}

gt_status tap_memory_get(const struct gt_tap_options *options, struct tap_memory **out)
{
    struct backend_device device;
    gt_status status = backend_open(&device, options->backend, (int)options->device - 1);
    if (status != GT_OK)
        return status;
    if (device.backend->id == GT_BACKEND_CPU)
        cpu_wait_task_begin();

    uint64_t options_hash = hash_options(options, &device);
    struct tap_memory *memory = NULL;
    *out = take_over(options_hash);
    if (!*out && (status = check_closed_bytes()) == GT_OK && !(memory = calloc(1, sizeof *memory)))
        status = FAIL_NO_MEMORY();
    if (!memory) {
        if (device.backend->close)
            device.backend->close(&device);
        return status;
    }

    *memory = (struct tap_memory){.options_hash = options_hash, .taps = 1, .process = getpid()};
    status = map(options, &device, &memory->pool);
    if (status == GT_OK)
        *out = memory;
    else
        free(memory);
    return status;
}
