/* Turns rocprofiler-sdk's records into the GPU's work, and keeps the names of its kernels. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/id_map.h"
#include "source/hip/hip.h"
#include "source/hip/sdk_api.h"

enum { RECENT_COPIES = 1 << 14 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_map names;   /* by the kernel's id */
static struct vector retired; /* uint64_t: kernels that were unloaded, oldest first */

/* HIP's number for a GPU is not the SDK's, so it is learnt from work that has both. */
static uint64_t agents[HIP_MAX_DEVICES];

/* What recent calls asked to copy or fill. HIP does much of that with kernels of its own. */
static struct asked {
    uint64_t id;
    uint64_t bytes; /* that no piece has been given yet */
    uint8_t kind, copy, from, to;
} asked[RECENT_COPIES];

void hip_sdk_expect_copy(uint64_t id, const struct gpu_work *work)
{
    pthread_mutex_lock(&lock);
    asked[id % RECENT_COPIES] =
        (struct asked){id, work->bytes, (uint8_t)work->kind, work->copy, work->from, work->to};
    pthread_mutex_unlock(&lock);
}

/* HIP may cut a copy into pieces. A kernel does not say how large its own is, so it gets the rest.
 */
static struct gpu_work as_asked(struct gpu_work piece, uint64_t id)
{
    struct asked *call = &asked[id % RECENT_COPIES];
    if (!id || call->id != id)
        return piece;

    uint64_t bytes = piece.kind == GPU_COPY ? MIN(piece.bytes, call->bytes) : call->bytes;
    call->bytes -= bytes;
    return (struct gpu_work){.kind = call->kind,
                             .device = piece.device,
                             .bytes = bytes,
                             .copy = call->copy,
                             .from = call->from,
                             .to = call->to};
}

/* The symbol is that of the kernel's descriptor, which ends in ".kd". */
void hip_sdk_name_kernel(uint64_t kernel, const char *symbol)
{
    size_t length = symbol ? strlen(symbol) : 0;
    if (length > 3 && !strcmp(symbol + length - 3, ".kd"))
        length -= 3;

    char *name = symbol ? strndup(symbol, length) : NULL;
    pthread_mutex_lock(&lock);
    if (name && !id_map_add(&names, kernel, name))
        free(name);
    pthread_mutex_unlock(&lock);
}

void hip_sdk_retire_kernel(uint64_t kernel)
{
    pthread_mutex_lock(&lock);
    vector_append(&retired, &kernel);
    pthread_mutex_unlock(&lock);
}

size_t hip_sdk_count_retired(void)
{
    pthread_mutex_lock(&lock);
    size_t count = retired.count;
    pthread_mutex_unlock(&lock);
    return count;
}

void hip_sdk_free_retired(size_t count)
{
    if (!count)
        return;

    pthread_mutex_lock(&lock);
    uint64_t *kernels = retired.items;
    for (size_t i = 0; i < count; i++)
        free(id_map_take(&names, kernels[i]));
    retired.count -= count;
    memmove(kernels, kernels + count, retired.count * sizeof *kernels);
    pthread_mutex_unlock(&lock);
}

static uint32_t device_of(uint64_t agent)
{
    for (uint32_t device = 0; device < HIP_MAX_DEVICES; device++)
        if (agents[device] == agent + 1)
            return device;
    return NONE;
}

static uint64_t blocks(uint32_t threads, uint32_t block)
{
    return block ? ((uint64_t)threads + block - 1) / block : threads;
}

static struct gpu_work describe_kernel(const struct sdk_kernel *kernel, union hip_sdk_tag tag)
{
    if (tag.device_plus_one && !tag.is_part)
        agents[(tag.device_plus_one - 1) % HIP_MAX_DEVICES] = kernel->agent + 1;

    return (struct gpu_work){.kind = GPU_KERNEL,
                             .name = id_map_find(&names, kernel->kernel),
                             .device = device_of(kernel->agent),
                             .details = {{"grid_x", blocks(kernel->grid.x, kernel->block.x)},
                                         {"grid_y", blocks(kernel->grid.y, kernel->block.y)},
                                         {"grid_z", blocks(kernel->grid.z, kernel->block.z)},
                                         {"block_x", kernel->block.x},
                                         {"block_y", kernel->block.y},
                                         {"block_z", kernel->block.z},
                                         {"shared_bytes", kernel->shared_bytes}}};
}

/* A copy engine can read and write only host memory that is pinned. */
static struct gpu_work describe_copy(const struct sdk_copy *copy)
{
    static const uint8_t copies[] = {[SDK_H_TO_H] = GPU_H_TO_H,
                                     [SDK_H_TO_D] = GPU_H_TO_D,
                                     [SDK_D_TO_H] = GPU_D_TO_H,
                                     [SDK_D_TO_D] = GPU_D_TO_D};

    int way = copy->work.operation;
    bool from_device = way == SDK_D_TO_H || way == SDK_D_TO_D;
    bool to_device = way == SDK_H_TO_D || way == SDK_D_TO_D;
    bool is_peer = way == SDK_D_TO_D && copy->from_agent != copy->to_agent;
    uint8_t kind = (size_t)way < COUNT_OF(copies) ? copies[way] : 0;
    return (struct gpu_work){.kind = GPU_COPY,
                             .device = device_of(from_device ? copy->from_agent : copy->to_agent),
                             .bytes = copy->bytes,
                             .copy = is_peer ? GPU_PEER : kind,
                             .from = from_device ? GPU_DEVICE : GPU_PINNED,
                             .to = to_device ? GPU_DEVICE : GPU_PINNED};
}

static void write_work(struct gpu_work work, const struct sdk_work *record, union hip_sdk_tag tag,
                       int64_t offset_ns)
{
    work.id = tag.id;
    work.is_part = tag.is_part;
    work.device = tag.device_plus_one ? (uint32_t)tag.device_plus_one - 1 : work.device;
    work.stream = (uint32_t)tag.stream_plus_one - 1;
    work.start_ns = (int64_t)(record->start_ns + (uint64_t)offset_ns);
    work.end_ns = (int64_t)(record->end_ns + (uint64_t)offset_ns);

    if (record->start_ns && record->end_ns)
        gpu_work_write(&work);
    else
        gpu_work_ignored(work.id, 1);
}

void hip_sdk_take_record(const struct sdk_header *header, int64_t offset_ns)
{
    const struct sdk_work *record = header->payload;
    if (header->category != SDK_TRACING_RECORD ||
        (header->kind != SDK_KERNEL && header->kind != SDK_COPY))
        return;

    union hip_sdk_tag tag = {.bits = record->tag};
    if (tag.is_timed_by_events)
        return;

    pthread_mutex_lock(&lock);
    struct gpu_work work = header->kind == SDK_KERNEL ? describe_kernel(header->payload, tag)
                                                      : describe_copy(header->payload);
    work = as_asked(work, tag.id);
    char *name = work.name ? strdup(work.name) : NULL;
    pthread_mutex_unlock(&lock);

    /* This may wait for room, and the job's threads need the lock. */
    work.name = name;
    write_work(work, record, tag, offset_ns);
    free(name);
}
