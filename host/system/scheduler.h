/* Measures how long the program's threads have run, and how long they have waited for a CPU. */
#ifndef SYSTEM_SCHEDULER_H
#define SYSTEM_SCHEDULER_H

#include "base/table.h"

struct cpu_times {
    uint64_t running_ns;
    uint64_t waiting_ns; /* ready to run, while the scheduler ran some other thread */
};

/* Returns the sums over all threads but gputap's own, since the previous call. `threads`
 * starts empty, and its owner frees it. What a thread did between the last call and its exit is
 * missed. The sums are 0 if Linux does not keep these times. */
struct cpu_times scheduler_read(struct table *threads);

#endif
