/* Makes gputap a tool of rocprofiler-sdk, without keeping the program's own profiler out.
 *
 * The SDK takes tools only once, before the HSA runtime starts. So gputap joins in if the program
 * starts the SDK, and otherwise starts it at the last moment. It cannot simply announce itself in
 * the environment: HIP would start the SDK as it loads, before PyTorch's profiler is there to be
 * found, and would abort if the SDK is not installed. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/binding.h"
#include "runtime/hooks.h"

enum { HSA_ERROR = 0x1000, ROCPROFILER_ERROR = 1 };

static const char TOOL[] = "libgputap-rocprofiler.so";
static const char TOOLS_VARIABLE[] = "ROCP_TOOL_LIBRARIES";

/* The SDK sets these as it starts. A child that inherited them would start it too early. */
static const char *const sdk_variables[] = {"ROCPROFILER_REGISTER_FORCE_LOAD",
                                            "ROCPROFILER_REGISTER_LIBRARY",
                                            "HSA_TOOLS_ROCPROFILER_V1_TOOLS"};

static bool has_tried; /* atomic */

/* Returns whether to use the SDK now, and writes the path of gputap's tool for it. */
static bool should_join(char path[PATH_MAX])
{
    const char *enabled = getenv("ROCPROFILER_REGISTER_ENABLED");
    if (__atomic_exchange_n(&has_tried, true, __ATOMIC_RELAXED) || getenv(TOOLS_VARIABLE) ||
        (enabled && !strcmp(enabled, "0")))
        return false;

    __typeof__(gt_private_wants) *wants = (__typeof__(wants))gputap_function("gt_private_wants");
    return wants && wants("hip") && path_beside(TOOL, TOOL, path, PATH_MAX) && !strchr(path, ':') &&
           access(path, R_OK) == 0;
}

static int configure_both(int (*force_configure)(void *), void *program_tool)
{
    char path[PATH_MAX];
    bool joins = should_join(path) && setenv(TOOLS_VARIABLE, path, true) == 0;
    int result = force_configure(program_tool);
    if (joins)
        unsetenv(TOOLS_VARIABLE);
    return result;
}

static int is_profiler(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(info->dlpi_name, "librocprofiler-sdk.") ||
           strstr(info->dlpi_name, "libroctracer") || strstr(info->dlpi_name, "librocprofiler64");
}

/* A program that has loaded one of AMD's profiling libraries may yet start it. */
static bool has_other_profiler(void)
{
    bool is_set = getenv("HSA_TOOLS_LIB");
    for (size_t i = 0; i < COUNT_OF(sdk_variables); i++)
        is_set |= getenv(sdk_variables[i]) != NULL;
    return is_set || dl_iterate_phdr(is_profiler, NULL);
}

/* Only the SDK beside the HSA runtime is sure to be of the same release. It is opened globally, so
 * that the runtime finds this copy. */
static bool start_sdk(int (*start_hsa)(void))
{
    char tool_path[PATH_MAX];
    char sdk_path[PATH_MAX];
    void *in_hsa;
    memcpy((void *)&in_hsa, (const void *)&start_hsa, sizeof in_hsa);
    if (has_other_profiler() ||
        !path_beside(in_hsa, "librocprofiler-sdk.so.1", sdk_path, sizeof sdk_path) ||
        access(sdk_path, R_OK) != 0 || !should_join(tool_path))
        return false;

    any_function *tool = function_in(dlopen(tool_path, RTLD_NOW), "rocprofiler_configure");
    any_function *force_configure =
        tool ? function_in(dlopen(sdk_path, RTLD_LAZY | RTLD_GLOBAL), "rocprofiler_force_configure")
             : NULL;
    if (force_configure)
        ((int (*)(any_function *))force_configure)(tool);
    else
        preload_say("rocprofiler-sdk is not used: %s", dlerror());
    return force_configure != NULL;
}

static int start_after_sdk(int (*start_hsa)(void))
{
    static bool has_started; /* atomic */
    bool has_sdk =
        !__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED) && start_sdk(start_hsa);
    int result = start_hsa();
    for (size_t i = 0; has_sdk && i < COUNT_OF(sdk_variables); i++)
        unsetenv(sdk_variables[i]);
    return result;
}

#define CONFIGURE_BOTH(identifier, ...) return configure_both(REAL(identifier), tool);
#define START_AFTER_SDK(identifier, ...) return start_after_sdk(REAL(identifier));

DEFINE_WRAPPERS(rocprofiler_force_configure, "rocprofiler_force_configure", (void *tool),
                ROCPROFILER_ERROR, CONFIGURE_BOTH, )
DEFINE_WRAPPERS(hsa_init, "hsa_init", (void), HSA_ERROR, START_AFTER_SDK, )

struct wrapped *const rocprofiler_wrapped[] = {&rocprofiler_force_configure_wrapped,
                                               &hsa_init_wrapped, NULL};
