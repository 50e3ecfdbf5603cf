/* Finds the process's default tap, for a kernel that has no parameter for one. */
#ifndef GPUTAP_DEVICE_DEFAULT_TAP_H
#define GPUTAP_DEVICE_DEFAULT_TAP_H

#include "target.h"

/* On a GPU, gputap finds this variable by its symbol, and fills it in before the module's first
 * launch. It is a template so that only the modules that use it have it. Like a parameter, it is
 * read without a register. */
#if GT_HAS_GRID && __cplusplus >= 201402L && defined(__HIP__)
template <int>
static __attribute__((constant)) gt_device gputap_default_tap;

namespace
{
/* clang registers the variable with the runtime only if the host's code refers to it. */
template <int Zero>
struct gt_default_tap_user {
    __attribute__((used)) static void *on_host()
    {
        return &gputap_default_tap<Zero>;
    }

    static GT_METHOD gt_device read()
    {
        return gputap_default_tap<Zero>;
    }
};
} // namespace

#define gt_default_tap() gt_default_tap_user<0>::read()
#elif GT_HAS_GRID && __cplusplus >= 201402L
template <int>
__constant__ gt_device gputap_default_tap;

#define gt_default_tap() (gt_device(gputap_default_tap<0>))
#elif !GT_HAS_GRID
/* The address is NULL unless the process has gputap's library, or the one that it preloads. In a
 * program that is not position-independent, the linker makes it NULL for good unless every use goes
 * through the global offset table. Only gcc can be told to see to that. */
static int gt_weak_tap_default(gt_backend backend, gt_u32 device, gt_device *handle)
#ifndef __clang__
    __attribute__((noplt))
#endif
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
