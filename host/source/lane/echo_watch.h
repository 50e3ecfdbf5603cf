/* When the poller stays awake for an echo.
 *
 * An echo pins the device's clock down only as tightly as the beacon was fresh and the echo was
 * promptly seen, and a sleeping poller spoils both. But a lane echoes at the end of each window, so
 * the poller can tell when one is coming. */
#ifndef SOURCE_LANE_ECHO_WATCH_H
#define SOURCE_LANE_ECHO_WATCH_H

#include "base/macros.h"

struct echo_watch {
    bool watching;
    int64_t since_ns;
    int64_t rest_until_ns;
};

struct echo_news {
    bool arrived;
    bool due;         /* within a round or two */
    int64_t error_ns; /* of the clock's fit; needed only if one is due */
};

/* After a round of the lanes: whether to go round again without sleeping. */
bool echo_watch_update(struct echo_watch *watch, struct echo_news news, int64_t now_ns);

#endif
