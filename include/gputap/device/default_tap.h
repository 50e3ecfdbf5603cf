/* Finds the process's default tap, for a kernel that has no parameter for one. */
#ifndef GPUTAP_DEVICE_DEFAULT_TAP_H
#define GPUTAP_DEVICE_DEFAULT_TAP_H

#include "target.h"

#if GT_HAS_GRID && __cplusplus >= 201402L
/* Before a module's first launch on a device, gputap finds this by its symbol and fills it in. It
 * is a template so that only the modules that use it have it. Like a parameter, it is read without
 * a register or a trip to memory. */
#ifdef __HIP__
template <int>
__attribute__((constant)) gt_device gputap_default_tap;
#else
template <int>
__constant__ gt_device gputap_default_tap;
#endif

#define gt_default_tap() (gt_device(gputap_default_tap<0>))
#elif !GT_HAS_GRID
/* The address is NULL unless the process has gputap's library, or the one that it preloads. */
static int gt_weak_tap_default(gt_backend backend, gt_u32 device, gt_device *handle)
    __attribute__((weakref("gt_tap_default")));

GT_INLINE gt_device gt_default_cpu_tap(void)
{
    gt_device tap = {0, 0, 0, 0, 0, 0};
    if (gt_weak_tap_default)
        gt_weak_tap_default(GT_BACKEND_CPU, 0, &tap);
    return tap;
}

#define gt_default_tap() gt_default_cpu_tap()
#endif

#endif
