/* Copies that own their strings: what the monitor keeps, and what its readers get. */
#ifndef MONITOR_ARENA_H
#define MONITOR_ARENA_H

#include "base/macros.h"
#include "monitor/query.h"

/* Longer texts and lists are cut. */
enum { TEXT_MAX_BYTES = 4096, MAX_PAIRS = 32 };

/* Allocations that are freed together. All zeros is none. */
struct arena {
    struct piece *newest;
    bool failed;
};

/* Gives NULL for NULL, and if memory ran out. */
const char *arena_text(struct arena *arena, const char *text);

/* Sets `count` to the number copied. */
const struct gt_pair *arena_pairs(struct arena *arena, const struct gt_pair *pairs, size_t *count);
void arena_free(struct arena *arena);

/* Each points the row at copies of what it pointed to. */
void arena_own_entry(struct arena *arena, struct gt_log_entry *entry);
void arena_own_active(struct arena *arena, struct gt_active *active);
void arena_own_alert(struct arena *arena, struct gt_alert *alert);

#endif
