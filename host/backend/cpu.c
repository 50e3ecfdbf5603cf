/* The CPU back end, whose lanes are written by this process's threads, on the host's clock. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/backend.h"

enum { DEVICE_ALIGNMENT = 256 }; /* the same as a GPU's allocations */

static gt_status cpu_open(struct backend_device *device, int ordinal)
{
    if (ordinal > 0)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "there is no device %d: the CPU back end has one",
                    ordinal);

    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    device->default_lanes = (uint32_t)MAX(2 * cores, 64);
    device->ns_per_tick = 1;
    strcpy(device->name, "CPU threads");
    return GT_OK;
}

static gt_status cpu_allocate(struct backend_device *device, struct backend_memory *memory)
{
    (void)device;
    memory->device_address =
        (uintptr_t)aligned_alloc(DEVICE_ALIGNMENT, (memory->device_bytes + DEVICE_ALIGNMENT - 1) /
                                                       DEVICE_ALIGNMENT * DEVICE_ALIGNMENT);
    if (!memory->device_address)
        return FAIL_NO_MEMORY();

    gt_status status = backend_map_pages(memory);
    memory->mapped_address = (uintptr_t)memory->mapped;
    return status;
}

static gt_status cpu_upload(struct backend_device *device, const struct backend_memory *memory,
                            const void *contents)
{
    (void)device;
    memcpy((void *)memory->device_address, contents, memory->device_bytes);
    return GT_OK;
}

static bool cpu_is_intact(struct backend_device *device, const struct backend_memory *memory)
{
    (void)device;
    (void)memory;
    return true;
}

static void cpu_release(struct backend_device *device, struct backend_memory *memory)
{
    (void)device;
    backend_unmap_pages(memory);
    free((void *)memory->device_address);
}

const struct backend cpu_backend = {
    .id = GT_BACKEND_CPU,
    .uses_host_clock = true,
    .has_plain_pages = true,
    .open = cpu_open,
    .allocate = cpu_allocate,
    .upload = cpu_upload,
    .is_intact = cpu_is_intact,
    .release = cpu_release,
};
