/* Reads a plain or gzipped file into a window of bytes that parsers scan in place. */
#include "base/io/input.h"

#include <errno.h>
#include <string.h>

#include "base/held.h"
#include "base/text.h"

enum {
    READ_BYTES = READ_AHEAD_BLOCK_BYTES,
    ALLOWED_MIB = 128,
    MAX_INFLATION = 250 /* deflate can reach 1,032 */
};

/* The allowance covers a full table of rows by lane, which a short trace of a large GPU can fill.
 * Beyond that, each row or page of a real trace stands for a time that takes a byte or more. */
enum { ALLOWED_HELD_MIB = 512, MAX_HELD_PER_BYTE = 512 };

static const uint8_t nothing[INPUT_PADDING_BYTES];

gt_status input_open(struct input *input, const char *path)
{
    *input =
        (struct input){.path = path, .file = byte_stream_open(path), .held_before = *held_bytes()};
    if (!input->file)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));

    input->gzipped = input->file->gzipped;
    input->next = input->end = nothing;
    return GT_OK;
}

void input_close(struct input *input)
{
    read_ahead_stop(input->ahead);
    byte_stream_close(input->file);
    buffer_free(&input->window);
}

bool input_check_growth(struct input *input, uint64_t packed_bytes, uint64_t grown_bytes,
                        unsigned max_ratio)
{
    if (grown_bytes <= ((uint64_t)ALLOWED_MIB << 20) + packed_bytes * max_ratio)
        return true;

    input->ended = true;
    input->status = FAIL(GT_ERROR_FORMAT,
                         "%s: refused as a decompression bomb: its first %s unpack to %s, and the "
                         "limit is %d MiB plus %u times their size",
                         input->path, text_of_bytes((double)packed_bytes).text,
                         text_of_bytes((double)grown_bytes).text, ALLOWED_MIB, max_ratio);
    return false;
}

int64_t input_max_held_bytes(uint64_t file_bytes)
{
    return ((int64_t)ALLOWED_HELD_MIB << 20) + (int64_t)file_bytes * MAX_HELD_PER_BYTE;
}

bool input_check_memory(struct input *input, uint64_t file_bytes)
{
    if (*held_bytes() - input->held_before <= input_max_held_bytes(file_bytes))
        return true;

    input->ended = true;
    input->status = FAIL(GT_ERROR_FORMAT,
                         "%s: refused as a decompression bomb: its first %s need more memory than "
                         "the limit, which is %d MiB plus %d times their size",
                         input->path, text_of_bytes((double)file_bytes).text, ALLOWED_HELD_MIB,
                         MAX_HELD_PER_BYTE);
    return false;
}

/* Reads up to READ_BYTES, and returns how many. At 0, the input has ended. */
static size_t read_bytes(struct input *input, uint8_t *out)
{
    /* A file that ends within its first block is not worth a thread. */
    if (input->gzipped && input->read_bytes == READ_BYTES && !input->ahead)
        input->ahead = read_ahead_start(input->file);

    size_t got = input->ahead ? read_ahead_take(input->ahead, out, &input->packed_bytes)
                              : byte_stream_read(input->file, out, READ_BYTES);
    if (!input->ahead)
        input->packed_bytes = input->file->packed_bytes;
    if (got > 0) {
        input->read_bytes += got;
        if (input_check_memory(input, input->gzipped ? input->packed_bytes : input->read_bytes) &&
            input->gzipped)
            input_check_growth(input, input->packed_bytes, input->read_bytes, MAX_INFLATION);
        return got;
    }

    read_ahead_stop(input->ahead);
    input->ahead = NULL;

    const struct byte_stream *file = input->file;
    input->ended = true;
    input->cut_off = file->cut_off;
    if (file->error)
        input->status = FAIL(file->error == ENOMEM ? GT_ERROR_NO_MEMORY : GT_ERROR_SYSTEM, "%s: %s",
                             input->path, strerror(file->error));
    else if (file->damage)
        input->status =
            FAIL(GT_ERROR_FORMAT, "%s: %s (the gzip data is damaged)", input->path, file->damage);
    return 0;
}

size_t input_refill(struct input *input, size_t wanted)
{
    struct buffer *window = &input->window;
    size_t at_hand = (size_t)(input->end - input->next);
    if (input->ended)
        return at_hand;

    if (at_hand)
        memmove(window->bytes, input->next, at_hand);
    window->size = at_hand;

    while (window->size < wanted && !input->ended) {
        uint8_t *out = buffer_reserve(window, READ_BYTES + INPUT_PADDING_BYTES);
        if (!out) {
            input->ended = true;
            input->status = FAIL_NO_MEMORY();
            break;
        }
        window->size += read_bytes(input, out);
    }

    if (window->bytes) {
        memset(window->bytes + window->size, 0, INPUT_PADDING_BYTES);
        input->next = window->bytes;
        input->end = window->bytes + window->size;
    }
    return window->size;
}

void input_check_rest(struct input *input)
{
    while (input->gzipped && input_have(input, 1))
        input->next = input->end;
}

gt_status input_start_text(struct input *input)
{
    if (input_have(input, 3) < 3)
        return GT_OK;

    /* JSON starts with ASCII characters, and in UTF-16 every other byte of those is zero. */
    const uint8_t *first = input->next;
    bool has_mark = !memcmp(first, "\xff\xfe", 2) || !memcmp(first, "\xfe\xff", 2);
    if (has_mark || (!first[0] != !first[1] && !first[0] == !first[2]))
        return FAIL(GT_ERROR_FORMAT,
                    "%s: the file is in UTF-16, and gputap reads only UTF-8: %sconvert it with "
                    "`iconv -f UTF-16%s -t UTF-8`",
                    input->path, input->gzipped ? "unzip it, and " : "",
                    has_mark   ? ""
                    : first[0] ? "LE"
                               : "BE");

    if (!memcmp(first, "\xef\xbb\xbf", 3))
        input->next += 3;
    return GT_OK;
}
