/* Finds the variable through which a CUDA module's kernels reach the default tap. */
#ifndef BACKEND_CUDA_MODULES_H
#define BACKEND_CUDA_MODULES_H

#include "backend/backend.h"

/* Returns the calling thread's context, or NULL if it has none or the driver is too old. */
void *cuda_current_context(void);

/* Takes a CUfunction or a CUkernel, and returns its module in the current context, or NULL. */
void *cuda_module_of(void *function);

/* Returns the variable's address on the device, or 0 if the module has none. */
uint64_t cuda_default_tap_in(void *module);

#endif
