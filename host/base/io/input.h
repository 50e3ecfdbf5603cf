/* Reading a file as a stream, whether or not it is gzipped. */
#ifndef BASE_IO_INPUT_H
#define BASE_IO_INPUT_H

#include <zlib.h>

#include "base/buffer.h"
#include "base/status.h"

/* This many zeros follow the bytes at hand, so that a scanner needs no test for their end. */
enum { INPUT_PADDING_BYTES = 32 };

struct input {
    const char *path;
    const uint8_t *next; /* the bytes at hand */
    const uint8_t *end;

    gzFile file;
    bool gzipped;
    uint64_t read_bytes;
    int64_t packed_bytes; /* that those were inflated from; not above 0 for a pipe or plain file */
    struct read_ahead *ahead; /* while there is one, the file is its thread's */
    struct buffer window;
    bool ended;
    bool cut_off;     /* the gzip stream stops short */
    gt_status status; /* of reading; gt_last_error says more */
};

gt_status input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Skips a UTF-8 byte order mark. Fails for a file in UTF-16, saying how to convert it. */
gt_status input_start_text(struct input *input);

/* For when the content makes no sense: reads a gzip stream to its checksum, which may say why. */
void input_check_rest(struct input *input);

/* Refuses a file whose `packed_bytes` have grown, past an allowance, more than `most_times` over.
 * That ends the input. */
bool input_check_growth(struct input *input, uint64_t packed_bytes, uint64_t grown_bytes,
                        unsigned most_times);

size_t input_refill(struct input *input, size_t wanted);

/* Returns how many bytes are at hand: `wanted` or more, unless the file ends. May move them. */
static inline size_t input_have(struct input *input, size_t wanted)
{
    size_t at_hand = (size_t)(input->end - input->next);
    return LIKELY(at_hand >= wanted) ? at_hand : input_refill(input, wanted);
}

#endif
