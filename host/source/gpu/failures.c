/* Marks a call that failed, and logs the first one that tells of a kernel's fault. */
#include <gputap/host/monitor.h>

#include "source/gpu/work.h"

/* CUDA's runtime and driver, and HIP, all give these errors the same numbers. */
static const char *fault_of(int result)
{
    static const struct {
        int result;
        const char *fault;
    } faults[] = {{214, "met an uncorrectable error in the GPU's memory"},
                  {700, "accessed an illegal address"},
                  {702, "ran for longer than the driver allows"},
                  {710, "failed an assertion"},
                  {714, "overflowed or corrupted its stack"},
                  {715, "ran an illegal instruction"},
                  {716, "accessed a misaligned address"},
                  {717, "accessed the wrong address space"},
                  {718, "jumped to an invalid address"},
                  {719, "trapped or raised an exception"},
                  {721, "left tensor memory allocated"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].result == result)
            return faults[i].fault;
    return NULL;
}

/* After a fault, every call on the device fails with the same error. */
void gpu_call_fail(gt_span span, const char *name, int result)
{
    static bool has_logged; /* atomic */
    gt_span_set_int(span, "result", result);
    gt_span_fail(span, NULL);

    const char *fault = fault_of(result);
    if (fault && !__atomic_exchange_n(&has_logged, true, __ATOMIC_RELAXED))
        gt_log(GT_LEVEL_CRITICAL, 0, GPU_FAULT_SOURCE, "A kernel %s: %s returned error %d.", fault,
               name, result);
}
