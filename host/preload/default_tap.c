/* Lets CPU threads reach the default tap in a program that does not link libgputap. */
#include <gputap/gputap.h>

#include "preload/binding.h"

gt_status gt_tap_default(gt_backend backend, uint32_t device, gt_device *handle)
{
    static __typeof__(gt_tap_default) *real; /* atomic */
    __typeof__(real) found = __atomic_load_n(&real, __ATOMIC_ACQUIRE);
    if (!found) {
        found = (__typeof__(found))gputap_function("gt_tap_default");
        __atomic_store_n(&real, found, __ATOMIC_RELEASE);
    }
    if (found)
        return found(backend, device, handle);

    if (handle)
        *handle = (gt_device){0};
    return GT_ERROR_UNAVAILABLE;
}
