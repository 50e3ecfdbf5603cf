/* The CUDA stand-in's events. Each happens as it is recorded, as it would on an idle stream. */
#include <cuda.h>
#include <stdlib.h>

#include "base/clock.h"
#include "stand_in/stand_in.h"
#include "stand_in/stream.h"

#undef cuEventElapsedTime

struct CUevent_st {
    int64_t at_ns; /* 0 until it is recorded */
};

static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static bool has_context(void)
{
    CUcontext context = NULL;
    return cuCtxGetCurrent(&context) == CUDA_SUCCESS && context;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

void stand_in_check_capture(const char *function)
{
    if (streams_are_capturing() && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        stand_in_fault("%s would spoil the capture of a graph", function);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    REQUIRE(has_context() && Flags == CU_EVENT_DEFAULT);
    *phEvent = calloc(1, sizeof **phEvent);
    return *phEvent ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    free(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    (void)hStream;
    REQUIRE(has_context());
    hEvent->at_ns = clock_now_ns();
    return CUDA_SUCCESS;
}

/* In any other mode, this could spoil a graph that another thread is capturing. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    REQUIRE(capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED && hStart->at_ns && hEnd->at_ns);
    *pMilliseconds = (float)(hEnd->at_ns - hStart->at_ns) / 1e6F;
    return CUDA_SUCCESS;
}
