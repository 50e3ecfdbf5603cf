/* The calls that CuTe DSL's host code makes to its runtime library, over the stand-in driver.
 *
 * That code loads machine code, so the test first hands over the PTX with stand_in_use_ptx. */
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "ptx/ptx.h"
#include "stand_in/stand_in.h"

enum { SHARED_BYTES = 227 * 1024 };

static const char *next_ptx;

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the DSL's */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void stand_in_use_ptx(const char *ptx)
{
    next_ptx = ptx;
}

CUresult _cudaLibraryLoadData(CUmodule *library, ...)
{
    REQUIRE(next_ptx);
    CUresult result = cuModuleLoadData(library, next_ptx);
    next_ptx = NULL;
    return result;
}

CUresult _cudaLibraryGetKernel(CUfunction *kernel, CUmodule library, const char *name)
{
    return cuModuleGetFunction(kernel, library, name);
}

CUresult _cudaLaunchKernelEx(const cudaLaunchConfig_t *config, CUfunction kernel, void **arguments)
{
    dim3 grid = config->gridDim;
    dim3 block = config->blockDim;
    return cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                          (unsigned)config->dynamicSmemBytes, config->stream, arguments, NULL);
}

CUresult _cudaGetDevice(int *device)
{
    return cuCtxGetDevice(device);
}

CUresult _cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, ...)
{
    REQUIRE(attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin);
    *value = SHARED_BYTES;
    return CUDA_SUCCESS;
}

CUresult _cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUfunction kernel, ...)
{
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    *value = (int)((const struct ptx_kernel *)kernel)->shared_bytes;
    return CUDA_SUCCESS;
}

/* These raise limits that the interpreter does not have. */
CUresult _cudaFuncSetAttribute(void)
{
    return CUDA_SUCCESS;
}

CUresult _cudaKernelSetAttributeForDevice(void)
{
    return CUDA_SUCCESS;
}

/* The DSL's code names these, and they are never to be called. */
CUresult _cudaLaunchKernel(void)
{
    stand_in_fault("%s is not imitated", __func__);
}

CUresult _cudaOccupancyMaxActiveBlocksPerMultiprocessor(void)
{
    stand_in_fault("%s is not imitated", __func__);
}
/* NOLINTEND(bugprone-reserved-identifier) */
