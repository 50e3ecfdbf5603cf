/* Exports the symbols that the CUDA driver and NVTX look for in an injected library. */
#include "runtime/hooks.h"

GT_API int InitializeInjection(void);
GT_API int InitializeInjectionNvtx2(nvtx_get_exports *get_exports);

/* This returns 1 in any case, since 0 would keep the driver from starting. */
int InitializeInjection(void)
{
    if (gt_private_attach())
        gt_private_start_cupti();
    return 1;
}

/* Each copy of NVTX in the process calls this, at its first use. */
int InitializeInjectionNvtx2(nvtx_get_exports *get_exports)
{
    return gt_private_start_nvtx(get_exports);
}
