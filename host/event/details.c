/* Packs an event's extra key-value arguments into bytes, and unpacks them. */
#include "event/details.h"

#include <string.h>

/* Cuts a long text between UTF-8 characters. Returns the end of what it wrote. */
static uint8_t *pack_text(uint8_t *out, const char *text, size_t max)
{
    text = text ? text : "";
    size_t size = strnlen(text, max);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    return mempcpy(varint_write(out, size), text, size);
}

size_t detail_pack(uint8_t *out, enum detail_type type, const char *key, uint64_t bits,
                   const char *string)
{
    uint8_t *end = pack_text(varint_write(out, type), key, DETAIL_KEY_BYTES);
    end = type == DETAIL_STRING ? pack_text(end, string, DETAIL_STRING_BYTES)
                                : varint_write(end, bits);
    return (size_t)(end - out);
}

void details_put(struct buffer *details, enum detail_type type, const char *key, uint64_t bits,
                 const char *string)
{
    uint8_t *out = buffer_reserve(details, DETAIL_MAX_BYTES);
    if (out)
        details->size += detail_pack(out, type, key, bits, string);
}

void details_put_uint(struct buffer *details, const char *key, uint64_t value)
{
    details_put(details, DETAIL_UINT, key, value, NULL);
}

void details_put_string(struct buffer *details, const char *key, const char *value)
{
    details_put(details, DETAIL_STRING, key, 0, value);
}

void event_put_details(struct event *event, struct buffer *of_batch, const struct buffer *details)
{
    event->details = 0;
    if (!details || !details->size)
        return;

    size_t offset = of_batch->size;
    buffer_put_blob(of_batch, details->bytes, details->size);
    event->details = of_batch->failed ? 0 : (uint32_t)offset + 1;
}

struct reader details_of(const struct batch *batch, const struct event *event)
{
    if (!event->details)
        return (struct reader){0};

    size_t offset = event->details - 1;
    struct reader rest = {batch->details.next + offset, batch->details.left - offset, false};
    return reader_blob(&rest);
}

bool details_next(struct reader *details, struct detail *detail)
{
    if (!details->left)
        return false;

    *detail = (struct detail){.type = (enum detail_type)reader_uint_to(details, DETAIL_STRING)};
    detail->key = reader_blob(details);
    if (detail->type == DETAIL_STRING)
        detail->string = reader_blob(details);
    else
        detail->bits = reader_uint(details);
    return !details->failed;
}
