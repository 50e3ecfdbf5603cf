/* Statuses, and the enumerations that the rest of the host API shares. */
#ifndef GPUTAP_HOST_TYPES_H
#define GPUTAP_HOST_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../device/handle.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GT_API __attribute__((visibility("default")))

typedef enum gt_status {
    GT_OK = 0,
    GT_ERROR_INVALID_ARGUMENT = 1,
    GT_ERROR_NO_MEMORY = 2,
    GT_ERROR_NOT_INITIALIZED = 3,
    GT_ERROR_UNAVAILABLE = 4, /* a driver or a device is absent */
    GT_ERROR_DRIVER = 5,
    GT_ERROR_SYSTEM = 6,
    GT_ERROR_FORMAT = 7
} gt_status;

/* Returns a sentence that says why this thread's latest failing call failed. */
GT_API const char *gt_last_error(void);
GT_API const char *gt_version(void);

typedef enum gt_level {
    GT_LEVEL_DEFAULT = 0, /* info */
    GT_LEVEL_TRACE = 1,
    GT_LEVEL_DEBUG = 2,
    GT_LEVEL_INFO = 3,
    GT_LEVEL_WARNING = 4,
    GT_LEVEL_ERROR = 5,
    GT_LEVEL_CRITICAL = 6
} gt_level;

/* What a site's time is spent on. Only work counts towards a bottleneck or an imbalance. */
typedef enum gt_site_class {
    GT_SITE_WORK = 0,
    GT_SITE_WAIT = 1, /* held up by another block, a peer or memory */
    GT_SITE_IDLE = 2  /* nothing to do */
} gt_site_class;

#ifdef __cplusplus
}
#endif

#endif
