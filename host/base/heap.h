/* Keeps the polling thread clear of the locks in the C library's heap, so that it can complete the
 * trace of a dying process. The thread that crashed, or that a signal interrupted, may hold one.
 *
 * Each thread has its own part of that heap, and freeing or resizing a block locks the part that
 * the block came from. So the polling thread must do neither to a block that the job's threads got
 * from malloc. Even once is too often, since malloc would then hand it that block again. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdbool.h>

/* While this is on, the calling thread's small blocks come from outside the heap, so the polling
 * thread may take them over. That memory is never reused, and is enough for one pipeline. */
void heap_allocate_aside(bool is_on);

/* From now on the library frees nothing, and maps what it needs. It is safe in a signal handler. */
void heap_abandon(void);

#endif
