/* The process's default taps, and how the kernels that ask for one get it. */
#ifndef RUNTIME_DEFAULT_TAP_H
#define RUNTIME_DEFAULT_TAP_H

#include "backend/backend.h"
#include "source/hip/call.h"

/* Copies the current device's default tap to that address on it, unless the address is 0. If the
 * tap cannot be opened, it copies an inert one and warns. */
void default_tap_fill_in(const struct backend *backend, uint64_t address);

/* Whether the process has ever had a default tap of that back end. */
bool default_tap_was_opened(gt_backend backend);

/* Closes the device's default tap, if it has one. */
void default_tap_close(const struct backend_device *device);

/* default_tap_hip.c: the first two go before and after each wrapped call. */
void default_tap_before_hip_call(const struct hip_call *call);
void default_tap_after_hip_call(const struct hip_call *call, int result);
void default_tap_note_hip_variable(const void *variable, bool is_default_tap);

/* A forked child calls all three, the first for default_tap.c. */
void default_tap_after_fork(void);
void default_tap_cuda_after_fork(void);
void default_tap_hip_after_fork(void);

#endif
