/* Parses a list of requests for estimates. */
#include "analysis/what_if_requests.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const double MAX_FACTOR = 1000;

static gt_status add(struct what_if_requests *requests, const char *item, int length,
                     const char *label)
{
    if (requests->count == MAX_WHAT_IF_REQUESTS)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s asks for more than %d estimates", label,
                    MAX_WHAT_IF_REQUESTS);

    struct what_if_request *request = &requests->items[requests->count];
    snprintf(request->site, sizeof request->site, "%.*s", length, item);
    char *sign = strrchr(request->site, '=');
    if (length >= (int)sizeof request->site || !sign || sign == request->site ||
        !text_to_double(sign + 1, &request->factor) ||
        !(request->factor >= 1 / MAX_FACTOR && request->factor <= MAX_FACTOR))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "%s has \"%.*s\": expected SITE=FACTOR, such as load=4, with a factor from "
                    "%g to %g",
                    label, length, item, 1 / MAX_FACTOR, MAX_FACTOR);

    *sign = '\0';
    requests->count++;
    return GT_OK;
}

/* A site's name may have a comma, so an item ends at the first comma after its equals sign. */
gt_status what_if_requests_parse(struct what_if_requests *requests, const char *list,
                                 const char *label)
{
    gt_status status = GT_OK;
    for (const char *next = list ? list : ""; status == GT_OK && *(next += strspn(next, ", "));) {
        size_t length = strcspn(next, "=");
        length += strcspn(next + length, ",");
        status = add(requests, next, (int)MIN(length, sizeof requests->items->site), label);
        next += length;
    }
    return status;
}
