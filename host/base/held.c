/* Keeps each thread's count of the memory that it holds in rows. */
#include "base/held.h"

static _Thread_local int64_t count;

/* Atomic. A thread's first use of its count may allocate, so none is kept until one is read. */
static bool is_watched;

const int64_t *held_bytes(void)
{
    __atomic_store_n(&is_watched, true, __ATOMIC_RELAXED);
    return &count;
}

void held_add(size_t bytes)
{
    if (__atomic_load_n(&is_watched, __ATOMIC_RELAXED))
        count += (int64_t)bytes;
}

void held_subtract(size_t bytes)
{
    if (__atomic_load_n(&is_watched, __ATOMIC_RELAXED))
        count -= (int64_t)bytes;
}
