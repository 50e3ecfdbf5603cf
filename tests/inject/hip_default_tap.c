/* Checks what `gputap run` puts in the default tap's variables, on the stand-in for HIP. */
#include <gputap/gputap.h>
#include <hip/hip_runtime_api.h>
#include <string.h>
#include <sys/mman.h>

#include "source/hip/call.h"
#include "stand_in/stand_in.h"
#include "support/program.h"

#define OK(call) EXPECT((call) == hipSuccess)

enum { UNITS = 2, PAGE_BYTES = 4096 };

static gt_device tap_in(size_t variable)
{
    EXPECT(stand_in_hip_variable(variable));
    return *(const gt_device *)stand_in_hip_variable(variable);
}

static gt_device launch(void)
{
    OK(hipLaunchKernel("kernel", (dim3){1, 1, 1}, (dim3){1, 1, 1}, (void *[]){&(int64_t){1}}, 0,
                       NULL));
    gt_device first = tap_in(0);
    gt_device own;
    EXPECT(gt_tap_default(GT_BACKEND_HIP, 0, &own) == GT_OK && own.backend == GT_BACKEND_HIP);
    EXPECT(memcmp(&first, &own, sizeof own) == 0 && tap_in(1).control == own.control);
    return own;
}

int main(void)
{
    EXPECT(tap_in(0).layout == 0 && !stand_in_hip_variable(UNITS));
    gt_device first = launch();
    OK(hipSetDevice(1));
    gt_device second = launch();
    EXPECT(second.control != first.control);

    hipModule_t module;
    OK(hipModuleLoadData(&module, HIP_DEFAULT_TAP_SYMBOL));
    OK(hipModuleLoadData(&module, "another variable"));
    OK(hipGetLastError());
    EXPECT(tap_in(UNITS).control == second.control && tap_in(UNITS + 1).layout == 0);

    /* The real runtime frees the pool here. */
    OK(hipDeviceReset());
    void *page = (void *)((second.control + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES);
    EXPECT(mprotect(page, 4 << 20, PROT_NONE) == 0);
    gt_flush();
    EXPECT(launch().control != second.control);

    OK(hipSetDevice(0));
    EXPECT(launch().control == first.control);
    return 0;
}
