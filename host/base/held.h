/* Counts the memory that a thread holds in rows: the rows of tables, the pages of histograms and of
 * sparse arrays, and arenas. A few bytes of a file can ask for such a row, so readers watch it. */
#ifndef BASE_HELD_H
#define BASE_HELD_H

#include "base/macros.h"

/* Returns this thread's count of bytes. One thread may free what another allocated, so only a
 * change in it means anything. */
const int64_t *held_bytes(void);

void held_add(size_t bytes);
void held_subtract(size_t bytes);

#endif
