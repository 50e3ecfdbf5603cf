/* The entry points of the injected and preloaded libraries. They connect CUDA, NVTX and HIP to
 * their sources, and under `gputap run` the first call from any of them starts the trace. */
#include "runtime/hooks.h"

#include "runtime/default_tap.h"
#include "runtime/runtime.h"
#include "runtime/sources.h"
#include "source/cupti/cupti.h"
#include "source/hip/hip.h"
#include "source/nvtx/nvtx.h"

/* Each source's bit is looked up once, to spare its calls a search by name. These are atomic. */
static unsigned nvtx_bit, hip_bit;

bool gt_private_wants(const char *source)
{
    return sources_wanted() & sources_named(source);
}

void gt_private_start_cupti(void)
{
    static pthread_once_t after_driver = PTHREAD_ONCE_INIT;
    if (cupti_start())
        pthread_once(&after_driver, runtime_end_at_exit);
}

const struct cupti_sharing *gt_private_share_cupti(void *library, bool is_alone,
                                                   size_t sharing_size)
{
    bool is_wanted = sharing_size == sizeof(struct cupti_sharing) && gt_private_wants("cuda");
    const struct cupti_sharing *sharing = cupti_share(library, is_wanted, is_alone);
    return sharing_size == sizeof *sharing ? sharing : NULL;
}

static bool nvtx_is_tracing(void)
{
    return (sources_wanted() & __atomic_load_n(&nvtx_bit, __ATOMIC_RELAXED)) && gt_private_attach();
}

bool gt_private_start_nvtx(nvtx_get_exports *get_exports)
{
    __atomic_store_n(&nvtx_bit, sources_named("nvtx"), __ATOMIC_RELAXED);
    return nvtx_connect(get_exports, nvtx_is_tracing);
}

static void enter_hip(struct hip_call *call)
{
    static pthread_once_t after_runtime = PTHREAD_ONCE_INIT;
    bool is_wanted = sources_wanted() & __atomic_load_n(&hip_bit, __ATOMIC_RELAXED);
    default_tap_before_hip_call(call);
    hip_call_enter(call, is_wanted && gt_private_attach());

    /* HIP has started by now, and its events must be read before it is torn down. */
    if (call->timing || call->is_left_to_sdk)
        pthread_once(&after_runtime, runtime_end_at_exit);
}

static void leave_hip(struct hip_call *call, int result)
{
    hip_call_leave(call, result);
    default_tap_after_hip_call(call, result);
}

const void *gt_private_rocprofiler_tool(uint32_t version, const void *caller)
{
    return hip_sdk_tool(version, caller);
}

const struct hip_tracer *gt_private_hip_tracer(size_t call_size)
{
    static const struct hip_tracer tracer = {enter_hip, leave_hip, default_tap_note_hip_variable};
    __atomic_store_n(&hip_bit, sources_named("hip"), __ATOMIC_RELAXED);
    return call_size == sizeof(struct hip_call) ? &tracer : NULL;
}
