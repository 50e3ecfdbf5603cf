/* Copies an option struct from a caller that was built against an older or newer gputap. */
#include "base/options.h"

#include <string.h>

enum { LARGEST_OPTIONS_BYTES = 4096 };

gt_status options_copy(void *copy, size_t copy_size, const void *options, const char *type_name)
{
    memset(copy, 0, copy_size);
    if (!options)
        return GT_OK;

    size_t size = *(const size_t *)options;
    if (size < sizeof size || size > LARGEST_OPTIONS_BYTES)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s.size is %zu: expected sizeof(struct %s)",
                    type_name, size, type_name);

    for (size_t offset = copy_size; offset < size; offset++)
        if (((const char *)options)[offset])
            return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s sets a field that gputap %s does not have",
                        type_name, GPUTAP_VERSION);

    memcpy(copy, options, MIN(size, copy_size));
    return GT_OK;
}
