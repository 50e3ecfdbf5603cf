/* Kernels that a real GPU would get wrong or refuse, for the harness to catch. Takes a fault's
 * name. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <string.h>

#include "gpu_checked.h"

enum fault { NO_FAULT, PLAIN_STORE, HOST_ATOMIC, UNMAPPED, OVERRUN, MISALIGNED, WAITING, FAULTS };

static __global__ void commit(int fault, gt_u64 *mapped, gt_u64 *unmapped)
{
#ifdef UNKNOWN_INSTRUCTION
    *unmapped = __sad((int)*mapped, fault, 1);
#endif
    if (fault == PLAIN_STORE)
        *mapped = 1;
    if (fault == HOST_ATOMIC)
        atomicAdd_system(mapped, 1ULL);
    if (fault == UNMAPPED)
        gt_store(unmapped, 1);
    if (fault == OVERRUN)
        gt_store(mapped + 2, 1);
    if (fault == MISALIGNED)
        gt_store((gt_u64 *)((char *)mapped + 4), 1);
    while (fault == WAITING && !gt_load(mapped + 1))
        gt_nap();
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"none",    "plain_store", "host_atomic", "unmapped",
                                        "overrun", "misaligned",  "waiting"};
    int fault = 0;
    while (fault < FAULTS && (argc != 2 || strcmp(argv[1], names[fault]) != 0))
        fault++;

    gt_u64 *on_host;
    gt_u64 *on_device;
    CHECK(gpu_allocate_mapped(&on_host, 2 * sizeof *on_host));
    CHECK(GPU(HostGetDevicePointer)((void **)&on_device, on_host, 0));
    on_host[1] = 0;
    commit<<<1, 1>>>(fault, on_device, on_host);

    gt_tap *tap;
    if (fault == WAITING && gt_init(nullptr) == GT_OK)
        gt_tap_open(nullptr, &tap);

    __atomic_store_n(&on_host[1], 1, __ATOMIC_RELAXED);
    CHECK(GPU(DeviceSynchronize)());
    return fault == FAULTS;
}
