/* Decides when to busy-poll for an echo (a kernel's reply for clock sync), within a CPU budget. */
#include "source/lane/lane.h"

#include "base/clock.h"

static const int64_t GOOD_ERROR_NS = 2500;
static const int64_t LONGEST_WATCH_NS = NS_PER_MS;

/* A slow bus may never give a good error, so watching takes at most a twentieth of the time. */
static const int64_t REST_PER_WATCH = 19;

bool echo_watch_update(struct echo_watch *watch, struct echo_status echo, int64_t now_ns)
{
    if (watch->watching) {
        int64_t watched_ns = MIN(now_ns - watch->since_ns, LONGEST_WATCH_NS);
        watch->watching = !echo.arrived && watched_ns < LONGEST_WATCH_NS;
        watch->rest_until_ns = now_ns + watched_ns * REST_PER_WATCH;
    } else if (echo.due && echo.error_ns > GOOD_ERROR_NS && now_ns >= watch->rest_until_ns) {
        watch->watching = true;
        watch->since_ns = now_ns;
    }
    return watch->watching;
}
