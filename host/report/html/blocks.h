/* One track as a bounded number of blocks. A block is an event, or a run of neighbours that is no
 * longer than the track's resolution; so a span longer than that is never merged. */
#ifndef REPORT_HTML_BLOCKS_H
#define REPORT_HTML_BLOCKS_H

#include "export/spool/spool.h"

enum { BLOCK_SHARES = 10 };

/* A block's time in the spans that are drawn alike: one stage, or one kind of work on a GPU. */
struct block_share {
    uint32_t layer;
    uint32_t site; /* one of theirs */
    float ns;
};

struct block {
    int64_t start_ns;
    int64_t end_ns;
    uint64_t count;
    uint32_t site; /* of the longest */
    bool open;
    bool failed;
    bool accumulated; /* it is, or has, a sum of turns */

    union {
        struct {
            int64_t busy_ns;
            int64_t longest_ns;
        };
        struct { /* of a counter */
            int64_t least;
            int64_t most;
        };
    };

    /* Of a single event. */
    uint64_t bytes; /* or its turns */
    uint64_t value;
    bool has_value;

    /* The time of any further layers is in none of these. */
    uint8_t share_count;
    struct block_share shares[BLOCK_SHARES];
};

enum strip_kind { STRIP_SPANS, STRIP_MARKS, STRIP_COUNTER };

/* Blocks that do not overlap, in order. */
struct strip {
    enum strip_kind kind;
    uint32_t series;
    struct vector blocks;
};

/* The caller sets the first two fields, and zeroes the rest. */
struct track_blocks {
    uint64_t allowance; /* of blocks */
    int64_t extent_ns;

    struct vector strips; /* a span is in the first strip of spans that is free */
    uint64_t count;
    int64_t resolution_ns;
    uint64_t left_out; /* events for which there were no more strips */
    bool failed;
};

/* Events come in the spool's order. */
void track_blocks_add(struct track_blocks *track, const struct spooled *event, int64_t start_ns,
                      uint32_t layer);
void track_blocks_free(struct track_blocks *track);

#endif
