/* The constants and the framing of the .gtap format, which docs/trace-format.md describes. */
#ifndef GTAP_FORMAT_H
#define GTAP_FORMAT_H

#include <string.h>
#include <zlib.h>

#include "base/buffer.h"

#define GTAP_MAGIC "\x89GTAP\r\n\x1a"
#define GTAP_CHUNK_MARK "\x89GTC"

/* A trace that a later run would have replaced is moved into this folder, beside it. */
#define GTAP_EARLIER_FOLDER "gputap-earlier"

enum {
    GTAP_VERSION = 1,
    GTAP_HEADER_BYTES = 16, /* magic, version, checksum */
    GTAP_CHUNK_MARK_BYTES = 4,
    GTAP_CHUNK_HEADER_BYTES = 20, /* mark, packed size, size, their checksum, its own checksum */
    GTAP_MAX_CHUNK_BYTES = 64 << 20,
    /* The most times that a file may grow in unpacking. At six bytes a span, this ratio leaves each
     * span a twentieth of a bit. The writer pads any chunk that compresses better. */
    GTAP_MAX_UNPACKING = 1000,
    GTAP_MAX_LISTED = 1 << 18 /* spans or operations in an item, which keeps it within a chunk */
};

enum gtap_item {
    GTAP_PROCESS = 1,
    GTAP_DEVICE,
    GTAP_SITE,
    GTAP_TRACK,
    GTAP_EVENTS,
    GTAP_DIGEST,
    GTAP_COUNTER,
    GTAP_OPEN_SPANS,
    GTAP_END,
    GTAP_MEMBER,
    GTAP_OPERATION,
    GTAP_OPEN_OPERATIONS,
    GTAP_ALIGNMENT,
    GTAP_NOTE,
    GTAP_TRIMMED,
    GTAP_SUMS,
    GTAP_PLANE,
    GTAP_START,
    GTAP_ITEMS
};

static inline void gtap_put_u32(uint8_t *out, uint32_t value)
{
    for (int byte = 0; byte < 4; byte++)
        out[byte] = (uint8_t)(value >> 8 * byte);
}

static inline uint32_t gtap_u32(const uint8_t *in)
{
    return in[0] | (uint32_t)in[1] << 8 | (uint32_t)in[2] << 16 | (uint32_t)in[3] << 24;
}

static inline uint32_t gtap_checksum(const uint8_t *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

static inline bool gtap_is_chunk_header(const uint8_t *header)
{
    return !memcmp(header, GTAP_CHUNK_MARK, GTAP_CHUNK_MARK_BYTES) &&
           gtap_u32(header + 16) == gtap_checksum(header, 16);
}

/* Checks the checksum of the chunk's packed bytes, which must follow the header in memory. */
static inline bool gtap_is_chunk_sound(const uint8_t *header)
{
    return gtap_u32(header + 12) ==
           gtap_checksum(header + GTAP_CHUNK_HEADER_BYTES, gtap_u32(header + 4));
}

#endif
