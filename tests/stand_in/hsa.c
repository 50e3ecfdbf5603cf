/* A stand-in for the HSA runtime. As rocprofiler-register does for the real one, it reports to the
 * SDK only if that has asked for it before the runtime starts. */
#include "stand_in/hsa.h"

#include <dlfcn.h>
#include <stdlib.h>

static hsa_submitter *sdk;

int hsa_init(void)
{
    if (!getenv("ROCPROFILER_REGISTER_FORCE_LOAD") || getenv("STAND_IN_HSA_NO_TOOLS"))
        return 0;

    __typeof__(stand_in_sdk_attach) *attach;
    *(void **)&attach =
        dlsym(dlopen("librocprofiler-sdk.so.1", RTLD_NOW | RTLD_NOLOAD), "stand_in_sdk_attach");
    sdk = attach();
    return 0;
}

void stand_in_hsa_submit(const struct hsa_work *work)
{
    if (sdk)
        sdk(work);
}
