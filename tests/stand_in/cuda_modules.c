/* The CUDA stand-in's libraries, and the variables of its modules.
 * A library has one kernel here, and is loaded on each device when that first needs it. */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/ptx.h"
#include "stand_in/stand_in.h"

enum { MAX_LIBRARIES = 8 };

/* Its address is both its CUlibrary and its kernel's CUkernel. */
static struct library {
    char *text;
    struct ptx_kernel *loaded[STAND_IN_DEVICES];
} libraries[MAX_LIBRARIES];

static struct library *library_of(void *handle)
{
    return (uintptr_t)handle - (uintptr_t)libraries < sizeof libraries ? handle : NULL;
}

struct ptx_kernel *stand_in_kernel_of(void *function)
{
    struct library *library = library_of(function);
    if (!library)
        return function;

    REQUIRE(library->text && stand_in_device >= 0);
    if (!library->loaded[stand_in_device]) {
        stand_in_enter_undo("loading a library", true);
        library->loaded[stand_in_device] = ptx_parse(library->text);
    }
    return library->loaded[stand_in_device];
}

/* As with the real driver, the handle of a library that was unloaded is used again. */
CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned numJitOptions,
                           CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned numLibraryOptions)
{
    REQUIRE(!jitOptions && !jitOptionsValues && !numJitOptions);
    REQUIRE(!libraryOptions && !libraryOptionValues && !numLibraryOptions);
    struct library *vacant = libraries;
    for (; vacant->text; vacant++)
        REQUIRE(vacant + 1 < libraries + MAX_LIBRARIES);

    vacant->text = strdup(code);
    *library = (CUlibrary)vacant;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    struct library *known = library_of(library);
    REQUIRE(known);
    free(known->text);
    *known = (struct library){0};
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name)
{
    const struct library *known = library_of(library);
    REQUIRE(known && strstr(known->text, name));
    *pKernel = (CUkernel)library;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    if (!library_of(kernel))
        return CUDA_ERROR_INVALID_HANDLE;
    *pFunc = (CUfunction)stand_in_kernel_of(kernel);
    return CUDA_SUCCESS;
}

/* A module's handle is its list of kernels. */
CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    if (!hfunc || library_of(hfunc))
        return CUDA_ERROR_INVALID_HANDLE;
    *hmod = (CUmodule)((struct ptx_kernel *)hfunc)->module->kernels;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    const struct ptx_module *module = ((struct ptx_kernel *)hmod)->module;
    vector_each (&module->variables, const struct ptx_variable, variable) {
        if (strcmp(variable->name, name) == 0) {
            *dptr = variable->address;
            *bytes = variable->size;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}
