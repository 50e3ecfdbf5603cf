/* The estimates that a user asks for, such as "load=4", besides those that are always made. */
#ifndef ANALYSIS_WHAT_IF_REQUESTS_H
#define ANALYSIS_WHAT_IF_REQUESTS_H

#include "base/status.h"

/* The factor of the estimates that are always made. */
#define WHAT_IF_FACTOR 2.0

enum { MAX_WHAT_IF_REQUESTS = 16 };

struct what_if_requests {
    size_t count;
    struct what_if_request {
        char site[256];
        double factor;
    } items[MAX_WHAT_IF_REQUESTS];
};

#define EACH_REQUEST(requests, request)                             \
    for (const struct what_if_request *request = (requests)->items; \
         request < (requests)->items + (requests)->count; request++)

/* Adds the requests in a list such as "load=4,mma=1.5", which may be NULL. An error names the list
 * as `label`. */
gt_status what_if_requests_parse(struct what_if_requests *requests, const char *list,
                                 const char *label);

#endif
