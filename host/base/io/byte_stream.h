/* Reads a file or a pipe from its start, inflating it if it is gzipped. zlib's gzread would do
 * that, but it cannot say how much of a pipe it has consumed, which is what shows a bomb. */
#ifndef BASE_IO_BYTE_STREAM_H
#define BASE_IO_BYTE_STREAM_H

#include <zlib.h>

#include "base/macros.h"

struct byte_stream {
    int descriptor;
    bool gzipped;
    uint64_t packed_bytes; /* of a gzipped file: how many have been inflated */

    /* Once it has ended, at most one of these says what went wrong. */
    bool ended;
    bool cut_off;       /* the gzip data stops short */
    int error;          /* an errno */
    const char *damage; /* what is wrong with the gzip data */

    z_stream inflater; /* its input is the unused part of `bytes`, in a plain file too */
    uint8_t bytes[1 << 17];
};

/* Returns NULL, with errno set, if the file cannot be opened. */
struct byte_stream *byte_stream_open(const char *path);

/* Returns how many bytes it read, which is fewer than `size` only at the end. */
size_t byte_stream_read(struct byte_stream *stream, uint8_t *out, size_t size);

void byte_stream_close(struct byte_stream *stream);

#endif
