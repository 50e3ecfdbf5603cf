/* Reports what went wrong: to the caller, or on stderr when there is no caller to tell. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include <gputap/host/types.h>

#include "base/macros.h"

void set_error(const char *format, ...) PRINTF_LIKE(1);

/* Sets the text of gt_last_error, which may be among the arguments, and yields `status`. */
#define FAIL(status, ...) (set_error(__VA_ARGS__), (status))
#define FAIL_NO_MEMORY() FAIL(GT_ERROR_NO_MEMORY, "out of memory")

/* Prints one line on stderr, with control characters made visible. */
void log_warning(const char *format, ...) PRINTF_LIKE(1);

#define LOG_WARNING_ONCE(...)                                          \
    do {                                                               \
        static bool has_warned;                                        \
        if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) \
            log_warning(__VA_ARGS__);                                  \
    } while (0)

#endif
