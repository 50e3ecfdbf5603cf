/* Counts each thread's calls to the allocator, the plugin's and the loader's included. */
#ifndef TESTS_NCCL_ALLOCATIONS_H
#define TESTS_NCCL_ALLOCATIONS_H

#include <stdint.h>

/* Returns the count since this thread last asked. It is always 0 under a sanitizer, which has its
 * own allocator. */
uint64_t allocations_take(void);

#endif
