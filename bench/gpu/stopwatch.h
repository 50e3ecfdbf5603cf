/* Timing work on the default stream between two events, with a deadline. */
#ifndef BENCH_GPU_STOPWATCH_H
#define BENCH_GPU_STOPWATCH_H

#include <time.h>
#include <unistd.h>

#include "gpu_checked.h"

/* A kernel that waits for another block gives up by itself after the first of these. Any other
 * kernel that is still running after the second ends with the process. */
enum { KERNEL_DEADLINE_SECONDS = 10, STOPWATCH_DEADLINE_SECONDS = 15 };

class stopwatch
{
public:
    stopwatch()
    {
        CHECK(GPU(EventCreate)(&before_));
        CHECK(GPU(EventCreate)(&after_));
    }

    stopwatch(const stopwatch &) = delete;
    stopwatch &operator=(const stopwatch &) = delete;

    ~stopwatch()
    {
        CHECK(GPU(EventDestroy)(before_));
        CHECK(GPU(EventDestroy)(after_));
    }

    void start()
    {
        CHECK(GPU(EventRecord)(before_, nullptr));
    }

    /* Waits for the work, and returns its seconds. */
    double stop()
    {
        CHECK(GPU(GetLastError)());
        CHECK(GPU(EventRecord)(after_, nullptr));

        time_t deadline = time(nullptr) + STOPWATCH_DEADLINE_SECONDS;
        for (; GPU(StreamQuery)(nullptr) == GPU(ErrorNotReady); usleep(POLL_US)) {
            if (time(nullptr) > deadline) {
                fprintf(stderr, "a kernel met its deadline of %d s\n", STOPWATCH_DEADLINE_SECONDS);
                _exit(EXIT_FAILURE); /* the runtime's exit handlers could wait for the kernel */
            }
        }
        (void)GPU(GetLastError)(); /* some runtimes keep "not ready" as their last error */

        float ms = 0;
        CHECK(GPU(StreamSynchronize)(nullptr));
        CHECK(GPU(EventElapsedTime)(&ms, before_, after_));
        return ms / 1e3;
    }

private:
    enum { POLL_US = 100 };

    GPU(Event_t) before_ = nullptr;
    GPU(Event_t) after_ = nullptr;
};

#endif
