/* Exports the symbol that rocprofiler-sdk looks for in a tool. It has a library of its own, since
 * HIP starts the SDK as soon as it sees the symbol. */
#include "runtime/hooks.h"

GT_API const void *rocprofiler_configure(uint32_t version, const char *version_text,
                                         uint32_t priority, void *client);

const void *rocprofiler_configure(uint32_t version, const char *version_text, uint32_t priority,
                                  void *client)
{
    (void)version_text, (void)priority, (void)client;
    return gt_private_rocprofiler_tool(version, __builtin_return_address(0));
}
