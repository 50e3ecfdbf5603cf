/* Reduces a track of the HTML timeline to a bounded number of blocks. A block is one event, or
 * neighbouring events that together are shorter than the track's resolution. */
#ifndef REPORT_HTML_BLOCKS_H
#define REPORT_HTML_BLOCKS_H

#include "base/json/writer.h"
#include "export/spool/spool.h"

enum { BLOCK_LAYERS = 10 };

/* A block's time in one layer. A layer is spans of one colour: a stage, or a kind of GPU work. */
struct layer_time {
    uint32_t layer;
    uint32_t site; /* one of the layer's sites */
    float ns;
};

struct block {
    int64_t start_ns;
    int64_t end_ns;
    uint64_t count;
    uint32_t site; /* of the longest event */
    bool open;
    bool failed;
    bool accumulated; /* it is, or contains, an accumulated span */
    bool is_exact;    /* it is never merged */

    union {
        struct {
            int64_t busy_ns;
            int64_t longest_ns;
        };
        struct { /* of a counter */
            int64_t min;
            int64_t max;
        };
    };

    /* These are valid only in a block of one event. */
    uint64_t bytes; /* or its turns */
    uint64_t value;
    uint64_t cycles;
    uint64_t id;
    int64_t nested_ns;
    struct place place;
    uint32_t channel;
    bool has_value;
    bool has_channel;
    bool is_message;

    /* Time in layers beyond the first BLOCK_LAYERS is not listed. */
    uint8_t layer_count;
    struct layer_time layers[BLOCK_LAYERS];
};

enum strip_kind { STRIP_SPANS, STRIP_MARKS, STRIP_COUNTER };

/* One row of a track: blocks that do not overlap, in order. */
struct strip {
    enum strip_kind kind;
    uint32_t series;
    struct vector blocks;
};

/* The caller sets the first two fields, and zeroes the other fields. */
struct track_blocks {
    uint64_t max_blocks;
    int64_t extent_ns;

    /* The caller may set this between events. Such events are not merged until they make up half of
     * the blocks that the track may have. */
    bool wants_exact;
    uint64_t exact_count;

    struct vector strips; /* a span is in the first strip of spans that is free */
    uint64_t count;
    int64_t resolution_ns;
    uint64_t left_out; /* events for which there were no more strips */
    bool failed;
};

/* Events must come in the spool's order, which is by start time within a track. */
void track_blocks_add(struct track_blocks *track, const struct spooled *event, int64_t start_ns,
                      uint32_t layer);
void track_blocks_free(struct track_blocks *track);

/* Adds the strip to the JSON array that is being written. */
void strip_write(struct json_writer *json, const struct strip *strip);

#endif
