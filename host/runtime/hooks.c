/* Letting NVTX's and HIP's calls through to their sources, and starting the trace at the first. */
#include "runtime/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "runtime/runtime.h"
#include "source/gpu/collector.h"
#include "source/hip/hip.h"
#include "source/nvtx/nvtx.h"

static unsigned asked_by_run;
static unsigned asked_by_init; /* atomic */

/* A bad list is reported where the settings are loaded. */
static void read_run(void)
{
    const char *list = getenv("GPUTAP_SOURCES");
    if (getenv("GPUTAP_RUN") && sources_parse(list, "", &asked_by_run) != GT_OK)
        asked_by_run = ALL_SOURCES;
}

bool gt_private_wants(enum source_id source)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_run);
    return (asked_by_run | __atomic_load_n(&asked_by_init, __ATOMIC_RELAXED)) >> source & 1;
}

static void *library_with(const char *symbol)
{
    void *address = dlsym(RTLD_DEFAULT, symbol);
    Dl_info about;
    return address && dladdr(address, &about) ? about.dli_fbase : NULL;
}

void hooks_start(unsigned sources)
{
    __atomic_store_n(&asked_by_init, sources, __ATOMIC_RELAXED);

    void *hip = sources >> SOURCE_HIP & 1 ? library_with("hipMalloc") : NULL;
    if (hip && hip != library_with("gt_private_before_exit"))
        SAY_ONCE("HIP is not traced: link libgputap-preload.so before it, or use gputap run");
}

void hooks_stop(void)
{
    if (gt_private_wants(SOURCE_HIP))
        collectors_run(COLLECT_ENDED);
    __atomic_store_n(&asked_by_init, 0, __ATOMIC_RELAXED);
}

static bool nvtx_is_tracing(void)
{
    return gt_private_wants(SOURCE_NVTX) && gt_private_attach();
}

bool gt_private_start_nvtx(nvtx_get_exports *get_exports)
{
    return nvtx_connect(get_exports, nvtx_is_tracing);
}

static void enter_hip(struct hip_call *call)
{
    static pthread_once_t after_runtime = PTHREAD_ONCE_INIT;
    hip_call_enter(call, gt_private_wants(SOURCE_HIP) && gt_private_attach());

    /* HIP has started by now, and its events must be read before it is torn down. */
    if (call->timing)
        pthread_once(&after_runtime, runtime_end_at_exit);
}

const struct hip_tracer *gt_private_hip_tracer(size_t call_size)
{
    static const struct hip_tracer tracer = {enter_hip, hip_call_leave};
    return call_size == sizeof(struct hip_call) ? &tracer : NULL;
}
