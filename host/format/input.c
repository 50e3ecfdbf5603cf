/* Reading a file through zlib, and from UTF-16 where it is that. */
#include "format/input.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

enum { READ_BYTES = 1 << 18 };

gt_status input_open(struct input *input, const char *path)
{
    *input = (struct input){.path = path, .file = gzopen(path, "rbe")};
    if (!input->file)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));

    gzbuffer(input->file, READ_BYTES / 2);
    input->next = input->end = (const uint8_t *)"";
    return GT_OK;
}

void input_close(struct input *input)
{
    gzclose(input->file);
    buffer_free(&input->window);
}

static size_t read_bytes(struct input *input, void *out, unsigned size)
{
    int got = gzread(input->file, out, size);
    if (got > 0)
        return (size_t)got;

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

static bool read_unit(struct input *input, uint32_t *unit)
{
    uint8_t bytes[2];
    if (read_bytes(input, bytes, 2) < 2)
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
        uint8_t *out = buffer_reserve(window, READ_BYTES);
        if (!out) {
            input->ended = true;
            input->status = FAIL_NO_MEMORY();
            break;
        }

        /* The first read is short, so that a byte-order mark is seen before anything after it. */
        unsigned size = gztell(input->file) == 0 ? 2 : READ_BYTES;
        window->size += input->utf16 ? read_utf16(input, out) : read_bytes(input, out, size);
    }

    if (window->bytes) {
        input->next = window->bytes;
        input->end = window->bytes + window->size;
    }
    return window->size;
}

void input_check_rest(struct input *input)
{
    while (!gzdirect(input->file) && input_have(input, 1))
        input->next = input->end;
}

void input_start_text(struct input *input)
{
    if (input_have(input, 2) < 2)
        return;

    bool little = !memcmp(input->next, "\xff\xfe", 2);
    if (little || !memcmp(input->next, "\xfe\xff", 2)) {
        input->utf16 = 1 + little;
        input->next += 2;
    } else if (input_have(input, 3) >= 3 && !memcmp(input->next, "\xef\xbb\xbf", 3)) {
        input->next += 3;
    }
}
