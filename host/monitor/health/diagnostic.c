/* Fills in the result of one diagnostic, whether built in or the program's own. */
#include <string.h>

#include "base/phrase.h"
#include "monitor/health/diagnostics.h"

void diagnostic_begin(struct gt_diagnostic *result, const char *name, int64_t now_ns)
{
    *result = (struct gt_diagnostic){.time_ns = now_ns, .passed = true};
    snprintf(result->name, sizeof result->name, "%s", name);
}

void gt_diagnostic_set(struct gt_diagnostic *result, const char *key, double value)
{
    if (!result || !key)
        return;

    size_t index = 0;
    size_t count = MIN(result->data_count, GT_DIAGNOSTIC_DATA);
    while (index < count &&
           strncmp(result->data[index].key, key, sizeof result->data->key - 1) != 0)
        index++;
    if (index == GT_DIAGNOSTIC_DATA)
        return;

    snprintf(result->data[index].key, sizeof result->data->key, "%s", key);
    result->data[index].value = value;
    result->data_count = MAX(count, index + 1);
    result->measured = true;
}

static void append_once(char *text, size_t size, const char *more)
{
    size_t used = strnlen(text, size - 1);
    text[used] = '\0';
    if (more && !strstr(text, more))
        snprintf(text + used, size - used, "%s%s", used ? " " : "", more);
}

void gt_diagnostic_fail(struct gt_diagnostic *result, gt_level severity, const char *message,
                        const char *remedy)
{
    if (!result)
        return;

    result->passed = false;
    result->severity = MAX(result->severity, severity);
    append_once(result->message, sizeof result->message, message);
    append_once(result->remedy, sizeof result->remedy, remedy);
}

void diagnostic_failf(struct gt_diagnostic *result, gt_level severity, const char *remedy,
                      const char *format, ...)
{
    char message[sizeof result->message];
    FORMAT_INTO(message, format);
    gt_diagnostic_fail(result, severity, message, remedy);
}

/* The fields are bounded here, since a program's own diagnostic may have written to them
 * directly. */
void diagnostic_end(struct gt_diagnostic *result, const char *passed)
{
    result->name[sizeof result->name - 1] = '\0';
    result->message[sizeof result->message - 1] = '\0';
    result->remedy[sizeof result->remedy - 1] = '\0';
    result->data_count = MIN(result->data_count, GT_DIAGNOSTIC_DATA);
    for (size_t i = 0; i < result->data_count; i++)
        result->data[i].key[sizeof result->data->key - 1] = '\0';

    result->measured |= !result->passed;
    result->severity = result->passed
                           ? GT_LEVEL_INFO
                           : CLAMP(result->severity, GT_LEVEL_WARNING, GT_LEVEL_CRITICAL);
    if (result->passed && !result->message[0])
        snprintf(result->message, sizeof result->message, "%s",
                 result->measured ? passed : "There was nothing to judge.");
}
