/* Executes PTX on CPU threads, for the stand-in CUDA driver. It knows what nvcc and the Python DSLs
 * emit for this project's kernels, and anything else ends the process. Each thread runs by itself,
 * which sm_70 and later allow, until an instruction makes it wait for its warp or block. */
#ifndef PTX_PTX_H
#define PTX_PTX_H

#include "base/vector.h"

enum { PTX_MAX_PARAMETERS = 32, PTX_PARAMETER_BYTES = 512 };

struct ptx_variable {
    char *name;
    uint64_t address;
    size_t size;
};

struct ptx_module {
    struct ptx_kernel *kernels;
    struct vector variables; /* struct ptx_variable: the global and the constant ones */
};

struct ptx_kernel {
    char *name;
    struct vector code;      /* struct instruction */
    struct vector registers; /* uint64_t: what a thread starts with */
    size_t shared_bytes;
    size_t local_bytes;
    uint64_t required_threads; /* in a block, or 0 */

    size_t parameter_bytes;
    size_t parameter_count;
    struct {
        size_t offset;
        size_t size;
    } parameters[PTX_MAX_PARAMETERS];

    struct ptx_module *module;
    struct ptx_kernel *next;
};

struct ptx_launch {
    const struct ptx_kernel *kernel;
    uint64_t number; /* its %gridid */
    uint32_t grid[3];
    uint32_t block[3];
    size_t dynamic_shared_bytes;
    _Alignas(16) char parameters[PTX_PARAMETER_BYTES];
};

/* Returns the module's kernels, and allocates its variables on the current device. */
struct ptx_kernel *ptx_parse(const char *text);

/* Returns when the grid has ended. A few CPU threads share its resident blocks. */
void ptx_run(const struct ptx_launch *launch);

#endif
