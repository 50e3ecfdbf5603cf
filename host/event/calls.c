/* Classifies GPU API calls by the parts of their names that all vendors use. */
#include "event/calls.h"

#include <string.h>

#include "base/text.h"

/* A call has the type of the first row whose text is in its name. GT_OPERATION_USER means other. */
static const struct name_pattern {
    const char *part;
    gt_operation_type type;
} patterns[] = {
    {"Launch", GT_OPERATION_KERNEL_LAUNCH},
    {"Graphics", GT_OPERATION_USER}, /* so that graphics interop does not match "Graph" */
    {"Graph", GT_OPERATION_GRAPH},
    {"BeginCapture", GT_OPERATION_GRAPH},
    {"EndCapture", GT_OPERATION_GRAPH},
    {"Memcpy", GT_OPERATION_MEMORY_TRANSFER},
    {"Memset", GT_OPERATION_MEMORY_TRANSFER},
    {"MemPrefetch", GT_OPERATION_MEMORY_TRANSFER},
    {"Synchronize", GT_OPERATION_SYNCHRONIZATION},
    {"EventRecord", GT_OPERATION_SYNCHRONIZATION},
    {"StreamWait", GT_OPERATION_SYNCHRONIZATION},
    {"ModuleLoad", GT_OPERATION_MODULE_LOAD},
    {"LibraryLoad", GT_OPERATION_MODULE_LOAD},
    {"LinkAdd", GT_OPERATION_MODULE_COMPILE},
    {"LinkComplete", GT_OPERATION_MODULE_COMPILE},
    {"CompileProgram", GT_OPERATION_MODULE_COMPILE},
    {"Malloc", GT_OPERATION_ALLOCATION},
    {"MemAlloc", GT_OPERATION_ALLOCATION},
    {"HostAlloc", GT_OPERATION_ALLOCATION},
    {"HostRegister", GT_OPERATION_ALLOCATION},
    {"HostUnregister", GT_OPERATION_ALLOCATION},
    {"MemCreate", GT_OPERATION_ALLOCATION},
    {"MemRelease", GT_OPERATION_ALLOCATION},
    {"MemMap", GT_OPERATION_ALLOCATION},
    {"MemUnmap", GT_OPERATION_ALLOCATION},
    {"Free", GT_OPERATION_ALLOCATION},
    {"Init", GT_OPERATION_RUNTIME_INIT},
    {"CtxCreate", GT_OPERATION_RUNTIME_INIT},
    {"PrimaryCtxRetain", GT_OPERATION_RUNTIME_INIT},
    {"DeviceReset", GT_OPERATION_RUNTIME_SHUTDOWN},
    {"CtxDestroy", GT_OPERATION_RUNTIME_SHUTDOWN},
    {"PrimaryCtxRelease", GT_OPERATION_RUNTIME_SHUTDOWN},
    {"PrimaryCtxReset", GT_OPERATION_RUNTIME_SHUTDOWN},
};

gt_operation_type call_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (strstr(name, patterns[i].part))
            return patterns[i].type;
    return GT_OPERATION_USER;
}

bool is_api_call_category(const char *category)
{
    static const char *const categories[] = {"cuda_runtime", "cuda_driver", "hip_runtime",
                                             "Runtime"};
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (!text_compare(category, categories[i]))
            return true;
    return false;
}

/* `work_name` is NULL if the call started no kernel or copy. A pageable copy always blocks. */
bool call_may_block(const char *name, const char *work_name)
{
    if (work_name)
        return strstr(name, "Memcpy") && (!strstr(name, "Async") || strstr(work_name, "Pageable"));
    return strstr(name, "Synchronize") || (strstr(name, "Free") && !strstr(name, "Async"));
}
