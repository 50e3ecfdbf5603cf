/* A buffer builds a byte string of variable-length integers, and a reader takes one apart. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/macros.h"

enum { VARINT_MAX_BYTES = 10 };

/* A growable byte string. All zeros is empty. `failed` stays set once memory has run out. */
struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Returns where `size` more bytes may be written, or NULL. The caller advances buffer->size. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_uint(struct buffer *buffer, uint64_t value);
void buffer_put_int(struct buffer *buffer, int64_t value);
void buffer_put_blob(struct buffer *buffer, const void *bytes, size_t size); /* size, then bytes */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Puts a NUL after the bytes, without counting it, for buffer_text. */
void buffer_terminate(struct buffer *buffer);

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->size && !buffer->failed ? (const char *)buffer->bytes : "";
}

/* Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that small negative numbers code to few bytes. */
static inline uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t coded)
{
    return (int64_t)(coded >> 1 ^ -(coded & 1));
}

static inline uint8_t *varint_write(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* A cursor in bytes that it does not own. Reading past the end gives zeros, and sets `failed`. */
struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

uint64_t reader_long_uint(struct reader *reader); /* reader_uint's slow path */

static inline uint64_t reader_uint(struct reader *reader)
{
    if (reader->left == 0 || *reader->next >= 0x80)
        return reader_long_uint(reader);
    reader->left--;
    return *reader->next++;
}

static inline int64_t reader_int(struct reader *reader)
{
    return unzigzag(reader_uint(reader));
}

/* Fails, and gives 0, for a value above `max`. */
uint64_t reader_uint_to(struct reader *reader, uint64_t max);
struct reader reader_blob(struct reader *reader);

#endif
