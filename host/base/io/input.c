/* Reading a file through zlib, and from UTF-16 where it is that. */
#include "base/io/input.h"

#include <errno.h>
#include <string.h>

#include "base/io/read_ahead.h"
#include "base/text.h"

enum {
    READ_BYTES = READ_AHEAD_BLOCK_BYTES,
    ALLOWED_MIB = 128,
    MAX_INFLATION = 250 /* deflate can reach 1,032 */
};

static const uint8_t nothing[INPUT_PADDING_BYTES];

gt_status input_open(struct input *input, const char *path)
{
    *input = (struct input){.path = path, .file = gzopen(path, "rbe")};
    if (!input->file)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));

    gzbuffer(input->file, READ_BYTES / 2);
    input->gzipped = !gzdirect(input->file);
    input->next = input->end = nothing;
    return GT_OK;
}

void input_close(struct input *input)
{
    read_ahead_stop(input->ahead);
    gzclose(input->file);
    buffer_free(&input->window);
    buffer_free(&input->wide);
}

bool input_check_growth(struct input *input, uint64_t packed_bytes, uint64_t grown_bytes,
                        unsigned most_times)
{
    if (grown_bytes <= ((uint64_t)ALLOWED_MIB << 20) + packed_bytes * most_times)
        return true;

    input->ended = true;
    input->status = FAIL(GT_ERROR_FORMAT,
                         "%s: refused as a decompression bomb: its first %s unpack to %s, and the "
                         "limit is %d MiB plus %u times their size",
                         input->path, text_of_bytes((double)packed_bytes).text,
                         text_of_bytes((double)grown_bytes).text, ALLOWED_MIB, most_times);
    return false;
}

/* Reads up to READ_BYTES. */
static size_t read_bytes(struct input *input, uint8_t *out)
{
    /* A file that ends within its first block is not worth a thread. */
    if (input->gzipped && input->read_bytes == READ_BYTES && !input->ahead)
        input->ahead = read_ahead_start(input->file);

    int got = input->ahead ? (int)read_ahead_take(input->ahead, out, &input->packed_bytes)
                           : gzread(input->file, out, READ_BYTES);
    if (input->gzipped && !input->ahead)
        input->packed_bytes = gzoffset(input->file);
    if (got > 0) {
        input->read_bytes += (size_t)got;
        if (input->packed_bytes > 0)
            input_check_growth(input, (uint64_t)input->packed_bytes, input->read_bytes,
                               MAX_INFLATION);
        return (size_t)got;
    }

    read_ahead_stop(input->ahead);
    input->ahead = NULL;

    int error;
    const char *message = gzerror(input->file, &error);
    input->ended = true;
    input->cut_off = error == Z_BUF_ERROR;
    if (error == Z_ERRNO)
        input->status = FAIL(GT_ERROR_SYSTEM, "%s", message);
    else if (error != Z_OK && !input->cut_off)
        input->status = FAIL(GT_ERROR_FORMAT, "%s (the gzip data is damaged)", message);
    return 0;
}

static bool read_byte(struct input *input, uint8_t *byte)
{
    struct buffer *wide = &input->wide;
    if (input->wide_used == wide->size) {
        input->wide_used = 0;
        wide->size = input->ended ? 0 : read_bytes(input, wide->bytes);
    }
    if (wide->size)
        *byte = wide->bytes[input->wide_used++];
    return wide->size > 0;
}

static bool read_unit(struct input *input, uint32_t *unit)
{
    uint8_t bytes[2];
    if (!read_byte(input, &bytes[0]) || !read_byte(input, &bytes[1]))
        return false;
    *unit = (uint32_t)bytes[input->utf16 - 1] << 8 | bytes[2 - input->utf16];
    return true;
}

static size_t read_utf16(struct input *input, uint8_t *out)
{
    size_t size = 0;
    uint32_t low;
    for (uint32_t unit; size + 4 <= READ_BYTES && read_unit(input, &unit);) {
        if (unit >> 10 == 0xd800 >> 10 && read_unit(input, &low))
            unit = utf16_join(unit, low);
        size += utf8_write((char *)out + size, unit);
    }
    return size;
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
        window->size += input->utf16 ? read_utf16(input, out) : read_bytes(input, out);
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

/* The bytes at hand become the first to be converted. */
static void start_utf16(struct input *input, bool little, size_t mark_bytes)
{
    input->wide = input->window;
    input->wide_used = (size_t)(input->next - input->window.bytes) + mark_bytes;
    input->window = (struct buffer){0};
    input->next = input->end = nothing;
    input->utf16 = 1 + little;
    input->ended = false;
}

void input_start_text(struct input *input)
{
    if (input_have(input, 3) < 3 || input->status != GT_OK)
        return;

    const uint8_t *first = input->next;
    if (!memcmp(first, "\xef\xbb\xbf", 3))
        input->next += 3;
    else if (!memcmp(first, "\xff\xfe", 2) || !memcmp(first, "\xfe\xff", 2))
        start_utf16(input, first[0] == 0xff, 2);
    else if (!first[0] != !first[1]) /* with no mark: JSON starts in ASCII */
        start_utf16(input, !first[1], 0);
}
