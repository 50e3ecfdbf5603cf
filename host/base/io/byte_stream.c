/* Reads plain bytes, or inflates one gzip member after another. */
#include "base/io/byte_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GZIP_ONLY = 16 }; /* added to the window's bits */

/* Returns 0 at the end of the file, or after an error. */
static size_t read_some(struct byte_stream *stream, uint8_t *out, size_t size)
{
    ssize_t got = -1;
    while (!stream->error && (got = read(stream->descriptor, out, size)) < 0)
        stream->error = errno == EINTR ? 0 : errno;
    return (size_t)MAX(got, 0);
}

/* Returns whether that many unused bytes are at hand, after reading more if need be. */
static bool have(struct byte_stream *stream, size_t wanted)
{
    z_stream *inflater = &stream->inflater;
    for (size_t got = 1; got && inflater->avail_in < wanted; inflater->avail_in += (uInt)got) {
        inflater->next_in = memmove(stream->bytes, inflater->next_in, inflater->avail_in);
        got = read_some(stream, stream->bytes + inflater->avail_in,
                        sizeof stream->bytes - inflater->avail_in);
    }
    return inflater->avail_in >= wanted;
}

static bool starts_member(struct byte_stream *stream)
{
    return have(stream, 2) && !memcmp(stream->inflater.next_in, "\x1f\x8b", 2);
}

struct byte_stream *byte_stream_open(const char *path)
{
    struct byte_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;

    memset(stream, 0, offsetof(struct byte_stream, bytes));
    stream->inflater.next_in = stream->bytes;
    stream->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (stream->descriptor < 0) {
        free(stream);
        return NULL;
    }

    stream->gzipped = starts_member(stream);
    if (stream->gzipped && inflateInit2(&stream->inflater, GZIP_ONLY + MAX_WBITS) != Z_OK)
        stream->error = ENOMEM;
    stream->ended = stream->error;
    return stream;
}

static size_t copy_some(struct byte_stream *stream, uint8_t *out, size_t size)
{
    z_stream *unused = &stream->inflater;
    size_t got = MIN(unused->avail_in, size);
    memcpy(out, unused->next_in, got);
    unused->next_in += got;
    unused->avail_in -= (uInt)got;

    got = got ? got : read_some(stream, out, size);
    stream->ended = got == 0;
    return got;
}

/* As gzip does, it ignores whatever follows the last member. */
static size_t inflate_some(struct byte_stream *stream, uint8_t *out, size_t size)
{
    z_stream *inflater = &stream->inflater;
    have(stream, 1);
    uInt before = inflater->avail_in;
    inflater->next_out = out;
    inflater->avail_out = (uInt)size;
    int result = inflate(inflater, Z_NO_FLUSH);
    stream->packed_bytes += before - inflater->avail_in;

    if (result == Z_STREAM_END && starts_member(stream))
        result = inflateReset(inflater);
    else if (result == Z_BUF_ERROR)
        stream->cut_off = !stream->error;
    else if (result == Z_MEM_ERROR)
        stream->error = ENOMEM;
    else if (result != Z_OK && result != Z_STREAM_END)
        stream->damage = inflater->msg ? inflater->msg : "it cannot be inflated";
    stream->ended = result != Z_OK;
    return size - inflater->avail_out;
}

size_t byte_stream_read(struct byte_stream *stream, uint8_t *out, size_t size)
{
    size_t done = 0;
    while (done < size && !stream->ended)
        done += (stream->gzipped ? inflate_some : copy_some)(stream, out + done, size - done);
    return done;
}

void byte_stream_close(struct byte_stream *stream)
{
    if (stream->gzipped)
        inflateEnd(&stream->inflater);
    close(stream->descriptor);
    free(stream);
}
