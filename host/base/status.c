/* Keeps each thread's last error message, and prints warnings on stderr. */
#include "base/status.h"

#include <stdio.h>
#include <string.h>

#include "base/phrase.h"
#include "base/text.h"

enum { MESSAGE_BYTES = 1024 };

static _Thread_local char last_error[MESSAGE_BYTES];

void set_error(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    FORMAT_INTO(message, format);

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

void log_warning(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    FORMAT_INTO(message, format);

    char visible[2 * MESSAGE_BYTES];
    text_for_terminal(visible, sizeof visible, message);
    fprintf(stderr, "gputap: %s\n", visible);
}
