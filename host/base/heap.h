/* Lets the library do without the C library's heap while its process dies. The thread that crashed,
 * or that a signal interrupted, may hold a lock of that heap, or may have corrupted it. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stddef.h>

/* From now on the library frees nothing, and maps what it needs. It is safe in a signal handler. */
void heap_abandon(void);

#endif
