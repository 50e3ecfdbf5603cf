/* Asks the CUDA driver for a function's module, and for the default tap's variable in that. */
#include "backend/cuda_modules.h"

#include <pthread.h>

#include "backend/cuda_api.h"
#include "backend/library.h"

/* gputap_default_tap<0>, in <gputap/device/default_tap.h> */
#define DEFAULT_TAP_SYMBOL "_Z18gputap_default_tapILi0EE"

static struct functions {
    CUDA_MODULE_FUNCTIONS(LIBRARY_POINTER)
} cuda;

static void find_functions(void)
{
    static const struct library_symbol symbols[] = {CUDA_MODULE_FUNCTIONS(LIBRARY_SYMBOL)};
    library_bind(library_in_process(cuda_backend.library), symbols, COUNT_OF(symbols), &cuda);
}

void *cuda_current_context(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);

    void *context;
    bool is_usable = cuda.cuCtxGetCurrent && cuda.cuFuncGetModule && cuda.cuModuleGetGlobal_v2;
    return is_usable && cuda.cuCtxGetCurrent(&context) == 0 ? context : NULL;
}

/* A launch takes either kind of handle, and only a refusal tells which one it was given. Drivers
 * before CUDA 12 have no CUkernel. */
void *cuda_module_of(void *function)
{
    void *module;
    if (cuda.cuFuncGetModule(&module, function) == 0)
        return module;

    bool is_kernel = cuda.cuKernelGetFunction && cuda.cuKernelGetFunction(&function, function) == 0;
    return is_kernel && cuda.cuFuncGetModule(&module, function) == 0 ? module : NULL;
}

uint64_t cuda_default_tap_in(void *module)
{
    unsigned long long address;
    size_t bytes;
    bool found = cuda.cuModuleGetGlobal_v2(&address, &bytes, module, DEFAULT_TAP_SYMBOL) == 0;
    return found && bytes == sizeof(gt_device) ? address : 0;
}
