/* Grows byte buffers, and writes and reads the variable-length integers (LEB128) in them. */
#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->bytes || size > buffer->capacity - buffer->size) {
        size_t capacity = MAX(buffer->size + size + 64, 2 * buffer->capacity);
        uint8_t *bytes = realloc(buffer->bytes, capacity);
        if (!bytes) {
            buffer->failed = true;
            return NULL;
        }
        buffer->bytes = bytes;
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *out = size ? buffer_reserve(buffer, size) : NULL;
    if (out) {
        memcpy(out, bytes, size);
        buffer->size += size;
    }
}

void buffer_put_uint(struct buffer *buffer, uint64_t value)
{
    uint8_t *out = buffer_reserve(buffer, VARINT_MAX_BYTES);
    if (out)
        buffer->size += (size_t)(varint_write(out, value) - out);
}

void buffer_put_int(struct buffer *buffer, int64_t value)
{
    buffer_put_uint(buffer, zigzag(value));
}

void buffer_put_blob(struct buffer *buffer, const void *bytes, size_t size)
{
    buffer_put_uint(buffer, size);
    buffer_append(buffer, bytes, size);
}

void buffer_terminate(struct buffer *buffer)
{
    uint8_t *out = buffer_reserve(buffer, 1);
    if (out)
        *out = 0;
}

void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

static uint64_t reader_fail(struct reader *reader)
{
    reader->left = 0;
    reader->failed = true;
    return 0;
}

uint64_t reader_long_uint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && reader->left > 0; shift += 7) {
        uint8_t byte = *reader->next++;
        reader->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return reader_fail(reader);
}

uint64_t reader_uint_to(struct reader *reader, uint64_t max)
{
    uint64_t value = reader_uint(reader);
    return value <= max ? value : reader_fail(reader);
}

struct reader reader_blob(struct reader *reader)
{
    uint64_t size = reader_uint(reader);
    if (size > reader->left)
        size = reader_fail(reader);

    struct reader blob = {reader->next, size, reader->failed};
    if (size) {
        reader->next += size;
        reader->left -= size;
    }
    return blob;
}
