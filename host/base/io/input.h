/* Reads a file as a stream of bytes, inflating it if it is gzipped. */
#ifndef BASE_IO_INPUT_H
#define BASE_IO_INPUT_H

#include "base/buffer.h"
#include "base/io/byte_stream.h"
#include "base/status.h"

/* This many zeros follow the bytes at hand, so that a scanner needs no test for their end. */
enum { INPUT_PADDING_BYTES = 32 };

struct input {
    const char *path;
    const uint8_t *next; /* the bytes at hand, which the caller consumes */
    const uint8_t *end;

    struct byte_stream *file;
    bool gzipped;
    uint64_t read_bytes;
    uint64_t packed_bytes;    /* read_bytes before inflation; 0 for a plain file */
    int64_t held_before;      /* held_bytes, when the reading began */
    struct read_ahead *ahead; /* if not NULL, its thread owns `file` */
    struct buffer window;
    bool ended;
    bool cut_off;     /* the gzip stream stops short */
    gt_status status; /* of reading; gt_last_error says more */
};

gt_status input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Skips a UTF-8 byte order mark. Fails for a file in UTF-16, saying how to convert it. */
gt_status input_start_text(struct input *input);

/* Reads a gzip stream on to its checksum, so that `status` shows whether the data is damaged. */
void input_check_rest(struct input *input);

/* Guards against decompression bombs. Returns false, and ends the input with an error, if
 * `grown_bytes` is more than a fixed allowance plus `max_ratio` the `packed_bytes`. */
bool input_check_growth(struct input *input, uint64_t packed_bytes, uint64_t grown_bytes,
                        unsigned max_ratio);

/* Returns how much memory reading a file may hold in rows, as base/held.h counts it. */
int64_t input_max_held_bytes(uint64_t file_bytes);

/* Returns false, and ends the input with an error, if reading it holds more than that. */
bool input_check_memory(struct input *input, uint64_t file_bytes);

size_t input_refill(struct input *input, size_t wanted); /* input_have's slow path */

/* Returns how many bytes are at hand: `wanted` or more, unless the file ends. May move them. */
static inline size_t input_have(struct input *input, size_t wanted)
{
    size_t at_hand = (size_t)(input->end - input->next);
    return LIKELY(at_hand >= wanted) ? at_hand : input_refill(input, wanted);
}

/* Inflates a gzip file on a thread of its own, a few blocks ahead of whoever parses it. */
enum { READ_AHEAD_BLOCK_BYTES = 1 << 18 };

struct read_ahead;

/* The thread owns the file until it is stopped. Returns NULL if no thread can be started. */
struct read_ahead *read_ahead_start(struct byte_stream *file);

/* Copies out the next block and `packed_bytes` as of its end. Returns its size, or 0 at the end. */
size_t read_ahead_take(struct read_ahead *ahead, uint8_t *out, uint64_t *packed_bytes);

/* Ends the thread and frees `ahead`, which may be NULL. */
void read_ahead_stop(struct read_ahead *ahead);

#endif
