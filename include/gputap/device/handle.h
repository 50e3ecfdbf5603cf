/* The handle that the host passes to a kernel, shared by gputap.h and device.h. */
#ifndef GPUTAP_DEVICE_HANDLE_H
#define GPUTAP_DEVICE_HANDLE_H

/* NVRTC has no <stdint.h>. */
typedef unsigned int gt_u32;
typedef unsigned long long gt_u64;
typedef long long gt_i64;

#ifdef __cplusplus
#define GT_STATIC_ASSERT(condition, text) static_assert(condition, text)
#else
#define GT_STATIC_ASSERT(condition, text) _Static_assert(condition, text)
#endif

typedef enum gt_backend {
    GT_BACKEND_DEFAULT = 0, /* CUDA if there is such a GPU, else HIP, else CPU */
    GT_BACKEND_CPU = 1,
    GT_BACKEND_CUDA = 2,
    GT_BACKEND_HIP = 3
} gt_backend;

/* Passed by value. All zeros, another back end or another layout gives inert lanes.
 *
 * `layout`, `backend` and `control` are frozen: in every layout, a kernel that was built for a
 * different one stores its own number in the 64-bit word at `control`, for the host to report. The
 * rest is here because a kernel reads its parameters without a register or a trip to memory. */
typedef struct gt_device {
    gt_u32 layout;
    gt_u32 backend;
    gt_u64 directory; /* in device memory */
    gt_u64 control;   /* in host memory, less than 4 GiB before any chunk */
    gt_u32 lanes;
    gt_u32 window_bytes; /* of a chunk */
} gt_device;

GT_STATIC_ASSERT(sizeof(gt_device) == 32, "the size of gt_device is frozen");

#endif
