/* Decides when the poller stays awake for an echo.
 *
 * An echo bounds the device's clock tightly only if the beacon was fresh and the echo is seen at
 * once, and neither is so while the poller sleeps. A lane sends its echo at the end of a window, so
 * the poller can tell when one is coming. */
#ifndef SOURCE_LANE_ECHO_WATCH_H
#define SOURCE_LANE_ECHO_WATCH_H

#include "base/macros.h"

struct echo_watch {
    bool watching;
    int64_t since_ns;
    int64_t rest_until_ns;
};

struct echo_status {
    bool arrived;
    bool due;         /* within a round or two */
    int64_t error_ns; /* of the clock's fit; needed only if one is due */
};

/* Call this after each round. Returns whether to start the next one without sleeping. */
bool echo_watch_update(struct echo_watch *watch, struct echo_status echo, int64_t now_ns);

#endif
