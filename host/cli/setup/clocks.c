/* Checks the clock that events are timed on, and the wall clock by which hosts are compared. */
#include <stdio.h>
#include <string.h>
#include <sys/timex.h>

#include "base/clock.h"
#include "base/quick_clock.h"
#include "base/text.h"
#include "cli/setup/checks.h"

enum { ROUNDS = 50, READINGS = 200 };

/* A reading from the vDSO takes tens of nanoseconds; one through the kernel or a bus, hundreds. */
static const double COSTLY_NS = 200;
static const int64_t COARSE_NS = NS_PER_US;

/* This takes the quickest round, since the others may have been interrupted. */
static double reading_cost_ns(void)
{
    int64_t min_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_ns = clock_now_ns();
        int64_t end_ns = start_ns;
        for (int reading = 0; reading < READINGS; reading++)
            end_ns = clock_now_ns();
        min_ns = MIN(min_ns, end_ns - start_ns);
    }
    return (double)min_ns / READINGS;
}

void probe_clock(struct check *check)
{
    struct short_text source = clock_source();
    struct timespec step = {0};
    clock_getres(CLOCK_MONOTONIC, &step);
    int64_t step_ns = step.tv_sec * NS_PER_S + step.tv_nsec;
    double cost_ns = reading_cost_ns();

    const char *remedy = NULL;
    if (step_ns > COARSE_NS)
        remedy = "Short host spans will be wrong. Use a kernel with high-resolution timers.";
    else if (cost_ns > COSTLY_NS)
        remedy = "A host span reads it twice. Choose tsc as the kernel's clock source, if it is "
                 "offered; dmesg says why it was not chosen.";
    check_set(check, remedy ? CHECK_WARNING : CHECK_OK, remedy,
              "CLOCK_MONOTONIC%s%s has a resolution of %s, and a reading takes %s.",
              *source.text ? " from " : "", source.text, text_of_ns((double)step_ns).text,
              text_of_ns(cost_ns).text);
}

void probe_ntp(struct check *check)
{
    static const char remedy[] = "Run chrony or another NTP client on each host. Ranks are aligned "
                                 "by their collectives, but their logs are not.";

    struct timex state = {0};
    int result = adjtimex(&state);
    if (result < 0)
        check_set(check, CHECK_WARNING, remedy,
                  "The kernel does not say whether the wall clock is synchronized: %s.",
                  strerror(errno));
    else if (result == TIME_ERROR || (state.status & STA_UNSYNC))
        check_set(check, CHECK_WARNING, remedy, "The wall clock is not synchronized.");
    else
        check_set(check, CHECK_OK, NULL, "The wall clock is synchronized, to within %s.",
                  text_of_ns((double)state.maxerror * NS_PER_US).text);
}
