/* Copies that own their strings: what the monitor keeps, and what its readers get. */
#ifndef MONITOR_PIECES_H
#define MONITOR_PIECES_H

#include "base/macros.h"
#include "monitor/query.h"

/* Longer texts and lists are cut. */
enum { TEXT_MAX_BYTES = 4096, MAX_PAIRS = 32 };

/* Allocations that are freed together. All zeros is none. */
struct pieces {
    struct piece *newest;
    bool failed;
};

/* Gives NULL for NULL, and if memory ran out. */
const char *pieces_text(struct pieces *pieces, const char *text);

/* Sets `count` to the number copied. */
const struct gt_pair *pieces_pairs(struct pieces *pieces, const struct gt_pair *pairs,
                                   size_t *count);
void pieces_free(struct pieces *pieces);

/* Each points the row at copies of what it pointed to. */
void pieces_own_entry(struct pieces *pieces, struct gt_log_entry *entry);
void pieces_own_active(struct pieces *pieces, struct gt_active *active);
void pieces_own_alert(struct pieces *pieces, struct gt_alert *alert);

#endif
