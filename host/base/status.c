/* The thread's last error, warnings, and the check of option structs. */
#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { MESSAGE_BYTES = 1024, LARGEST_OPTIONS_BYTES = 4096 };

static _Thread_local char last_error[MESSAGE_BYTES];

void set_error(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    memcpy(last_error, message, strlen(message) + 1);
}

const char *gt_last_error(void)
{
    return last_error;
}

const char *gt_version(void)
{
    return GPUTAP_VERSION;
}

void say(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char visible[2 * MESSAGE_BYTES];
    text_for_terminal(visible, sizeof visible, message);
    fprintf(stderr, "gputap: %s\n", visible);
}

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
