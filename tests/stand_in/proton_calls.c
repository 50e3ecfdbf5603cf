/* The driver's calls that only Proton makes, so that the benchmark against it can be rehearsed. */
#include <cuda.h>
#include <stdlib.h>

#include "stand_in/stand_in.h"

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    *pp = malloc(bytesize);
    return *pp ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *p)
{
    free(p);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    *leastPriority = *greatestPriority = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    REQUIRE(priority == 0);
    return cuStreamCreate(phStream, flags);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    (void)hStream;
    return cuMemcpyDtoH(dstHost, srcDevice, ByteCount);
}
