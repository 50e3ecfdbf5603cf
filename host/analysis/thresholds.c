/* Parses a list of thresholds, and checks each value against its unit. */
#include "analysis/thresholds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum unit { SHARE, RATIO, SECONDS, NS, BYTES };

static const char *const expected[] = {"a share from 0 to 1, or a percentage such as 40%",
                                       "a ratio", "seconds, above 0", "nanoseconds", "bytes"};

#define ROW(name, value, unit) {#name, offsetof(struct thresholds, name), unit},
#define LISTED(name, value, unit) " " #name

static const struct row {
    const char *name;
    size_t offset;
    enum unit unit;
} table[] = {THRESHOLDS(ROW)};

static gt_status set(struct thresholds *thresholds, char *item, const char *label)
{
    char *text = item + strcspn(item, "=");
    if (*text)
        *text++ = '\0';

    const struct row *row = table;
    while (row < table + COUNT_OF(table) && strcasecmp(row->name, item) != 0)
        row++;
    if (row == table + COUNT_OF(table))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s has \"%s\": expected NAME=VALUE, for one of%s",
                    label, item, THRESHOLDS(LISTED));

    bool is_percent = text_ends_with(text, "%");
    text[strlen(text) - is_percent] = '\0';

    double value = 0;
    bool is_valid =
        text_to_double(text, &value) && value >= 0 && (!is_percent || row->unit <= RATIO);
    value /= is_percent ? 100 : 1;
    if (!is_valid || (row->unit == SHARE && value > 1) || (row->unit == SECONDS && value == 0))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s has %s=%s%s: expected %s", label, item, text,
                    is_percent ? "%" : "", expected[row->unit]);

    *(double *)((char *)thresholds + row->offset) = value;
    if (row->offset == offsetof(struct thresholds, error_rate))
        thresholds->recent_error_rate = value;
    thresholds->has_hang_seconds |= row->offset == offsetof(struct thresholds, hang_seconds);
    return GT_OK;
}

gt_status thresholds_parse(struct thresholds *thresholds, const char *list, const char *label)
{
    static const char separators[] = ", ";

    gt_status status = GT_OK;
    for (const char *next = list ? list : "";
         status == GT_OK && *(next += strspn(next, separators));) {
        char item[128];
        size_t length = strcspn(next, separators);
        snprintf(item, sizeof item, "%.*s", (int)MIN(length, sizeof item), next);
        status = set(thresholds, item, label);
        next += length;
    }
    return status;
}

gt_status thresholds_parse_variable(struct thresholds *thresholds)
{
    static const char name[] = "GPUTAP_THRESHOLDS";
    return thresholds_parse(thresholds, getenv(name), name);
}
