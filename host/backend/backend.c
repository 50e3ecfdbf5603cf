/* Chooses a back end, and holds the helpers that the back ends share. */
#include "backend/backend.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const struct backend *const by_preference[] = {&cuda_backend, &hip_backend, &cpu_backend};

static gt_status open_device(struct backend_device *device, gt_backend id, int ordinal,
                             bool is_bare)
{
    for (size_t i = 0; i < COUNT_OF(by_preference); i++) {
        if (id != GT_BACKEND_DEFAULT && id != by_preference[i]->id)
            continue;

        *device = (struct backend_device){.backend = by_preference[i], .is_bare = is_bare};
        gt_status status = device->backend->open(device, ordinal);
        if (status != GT_ERROR_UNAVAILABLE || id != GT_BACKEND_DEFAULT)
            return status;
    }
    return FAIL(GT_ERROR_INVALID_ARGUMENT, "backend is %d: expected a gt_backend", (int)id);
}

gt_status backend_open(struct backend_device *device, gt_backend id, int ordinal)
{
    return open_device(device, id, ordinal, false);
}

/* The default back end is the first whose device can be described. */
gt_status backend_identify(struct backend_device *device, gt_backend id, int ordinal)
{
    return open_device(device, id, ordinal, id != GT_BACKEND_DEFAULT);
}

uint32_t backend_add_to_catalog(const struct backend_device *device, struct catalog *catalog,
                                uint32_t process)
{
    return catalog_add_device(catalog,
                              (struct device){
                                  .key = {process, device->backend->id, device->ordinal},
                                  .name = device->name,
                                  .uuid = *device->uuid ? device->uuid : NULL,
                                  .pci_address = *device->pci_address ? device->pci_address : NULL,
                                  .timer_step_ns = -1,
                                  .clock_error_ns = -1,
                                  .worst_clock_error_ns = -1,
                              });
}

gt_status backend_map_pages(struct backend_memory *memory)
{
    void *pages = mmap(NULL, memory->mapped_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return FAIL(GT_ERROR_NO_MEMORY, "cannot map %zu bytes for the pool of records: %s",
                    memory->mapped_bytes, strerror(errno));

    /* A lane's chunks lie far apart, so with small pages each would miss the TLB. */
    madvise(pages, memory->mapped_bytes, MADV_HUGEPAGE);
    memory->mapped = pages;
    return GT_OK;
}

void backend_unmap_pages(struct backend_memory *memory)
{
    if (memory->mapped)
        munmap(memory->mapped, memory->mapped_bytes);
}

void backend_set_uuid(struct backend_device *device, const unsigned char uuid[16])
{
    char *out = device->uuid;
    for (int i = 0; i < 16; i++)
        out += snprintf(out, 4, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}
