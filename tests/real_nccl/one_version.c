/* The plugin, exporting only the version of the interface that VERSION and SYMBOL give. */
#include "runtime/hooks.h"

GT_API struct nccl_profiler SYMBOL;

__attribute__((constructor)) static void fill(void)
{
    gt_private_nccl_profiler(&SYMBOL, VERSION);
}
