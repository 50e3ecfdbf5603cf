/* The memory of taps, and what becomes of it when a tap is closed but not freed.
 *
 * A kernel or a graph may hold a closed tap's gt_device for ever, so its pool can be neither freed
 * nor reset. But the protocol can go on where it stopped. So once closed taps hold much memory, a
 * new tap with the same options and names takes over the oldest pool that nothing has written to
 * since. A writer that turns up later still is then one more of the new tap's, with the same names.
 *
 * All but tap_memory_get and tap_memory_free need the runtime's lock. Those two call the driver. */
#ifndef RUNTIME_TAP_MEMORY_H
#define RUNTIME_TAP_MEMORY_H

#include <gputap/gputap.h>
#include <sys/queue.h>

#include "backend/pool.h"
#include "source/source.h"

struct tap_memory {
    struct pool pool;
    struct source *lanes; /* NULL before the first tap is attached, and once none can follow */
    uint64_t options_hash;
    size_t taps;       /* those that have had it, and have not been freed */
    size_t turns;      /* atomic: how many taps have had it */
    size_t kept_bytes; /* what it holds while it is closed; 0 while it is open */
    int64_t process;   /* after a fork, the memory belongs to the parent */
    TAILQ_ENTRY(tap_memory) link;
};

/* Takes over a closed tap's memory, or maps a new pool, and counts one more tap as having it. */
gt_status tap_memory_get(const struct gt_tap_options *options, struct tap_memory **out);

/* Call this once the tap that had it open has been closed, or could not be opened. */
void tap_memory_close(struct tap_memory *memory);

/* Counts one tap fewer. Returns whether that was the last, and the memory is to be freed. */
bool tap_memory_release(struct tap_memory *memory);
void tap_memory_free(struct tap_memory *memory);

/* Forgets the closed taps' memory, in the child of a fork. */
void tap_memory_after_fork(void);

#endif
