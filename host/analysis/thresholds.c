/* Reading a list of thresholds. */
#include "analysis/thresholds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define ROW(name, value) {#name, offsetof(struct thresholds, name)},
#define LISTED(name, value) " " #name

static const struct row {
    const char *name;
    size_t offset;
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
    bool is_time = row->offset == offsetof(struct thresholds, hang_seconds);
    bool is_ns = text_ends_with(row->name, "_ns");
    bool is_ratio = row->offset == offsetof(struct thresholds, high_variance) ||
                    row->offset == offsetof(struct thresholds, short_span_steps);
    bool is_share = !is_time && !is_ns && !is_ratio;
    text[strlen(text) - is_percent] = '\0';

    double value;
    if (is_time && (is_percent || !text_to_double(text, &value) || !(value > 0)))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s has %s=%s%s: expected seconds, above 0", label,
                    item, text, is_percent ? "%" : "");
    if (is_ns && (is_percent || !text_to_double(text, &value) || value < 0))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s has %s=%s%s: expected nanoseconds", label, item,
                    text, is_percent ? "%" : "");
    if (!text_to_double(text, &value) || value < 0 || (is_share && value > (is_percent ? 100 : 1)))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s has %s=%s%s: expected %s", label, item, text,
                    is_percent ? "%" : "",
                    is_share ? "a share from 0 to 1, or a percentage such as 40%" : "a ratio");

    *(double *)((char *)thresholds + row->offset) = is_percent ? value / 100 : value;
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
