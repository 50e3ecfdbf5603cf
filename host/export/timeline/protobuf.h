/* Writes fields into a buffer in the wire format of Protocol Buffers. */
#ifndef EXPORT_TIMELINE_PROTOBUF_H
#define EXPORT_TIMELINE_PROTOBUF_H

#include <string.h>

#include "base/buffer.h"

enum wire_type { WIRE_VARINT, WIRE_FIXED64, WIRE_SIZED };

/* This also serves for int32, int64, bool and enum fields. */
static inline void proto_uint(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_put_uint(out, field << 3 | WIRE_VARINT);
    buffer_put_uint(out, value);
}

/* This also serves for a double's bits. */
static inline void proto_fixed64(struct buffer *out, unsigned field, uint64_t value)
{
    uint8_t bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
    buffer_put_uint(out, field << 3 | WIRE_FIXED64);
    buffer_append(out, bytes, sizeof bytes);
}

static inline void proto_string(struct buffer *out, unsigned field, const char *text)
{
    buffer_put_uint(out, field << 3 | WIRE_SIZED);
    buffer_put_blob(out, text, strlen(text));
}

/* Moves `message` into `out` as one of its fields, and leaves it empty. */
static inline void proto_nest(struct buffer *out, unsigned field, struct buffer *message)
{
    buffer_put_uint(out, field << 3 | WIRE_SIZED);
    buffer_put_blob(out, message->bytes, message->size);
    out->failed |= message->failed;
    message->size = 0;
}

#endif
