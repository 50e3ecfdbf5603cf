/* Compresses and frames chunks, and writes them to a trace. If the job has closed the trace's
 * descriptor, it opens the file again. */
#include "gtap/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/random.h"

enum {
    COMPRESSION_LEVEL = 1,
    OWN_BLOCK_BYTES = 256,
    BLOCK_HEADERS_BYTES = 256,
    HIGH_DESCRIPTOR = 768,
    MAX_LOSSES = 16 /* of the descriptor, in one write */
};

/* Moves the descriptor to a high number. A daemon closes them all, and then reuses the low ones. */
static int move_high(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (moved < 0)
        return descriptor;
    close(descriptor);
    return moved;
}

void gtap_output_init(struct gtap_output *output, int descriptor, const char *path)
{
    off_t position = lseek(descriptor, 0, SEEK_CUR); /* -1 in a pipe */
    *output = (struct gtap_output){.descriptor = move_high(descriptor),
                                   .path = path,
                                   .compressor = ZSTD_createCCtx(),
                                   .written_bytes = (uint64_t)MAX(position, 0)};
    if (fstat(output->descriptor, &output->about) != 0 || !output->compressor)
        output->error = errno;
}

bool gtap_output_is(const struct gtap_output *output, const struct stat *about)
{
    return about->st_dev == output->about.st_dev && about->st_ino == output->about.st_ino;
}

static bool leads_to(const struct gtap_output *output, int descriptor)
{
    struct stat about;
    return fstat(descriptor, &about) == 0 && gtap_output_is(output, &about);
}

/* The job may take the new descriptor's number at any moment, and it is then not ours to close. */
static void open_again(struct gtap_output *output)
{
    struct stat about;
    if (!output->path || !S_ISREG(output->about.st_mode) || stat(output->path, &about) != 0 ||
        !gtap_output_is(output, &about))
        return;

    int descriptor = open(output->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;

    bool is_whole = leads_to(output, descriptor) &&
                    lseek(descriptor, 0, SEEK_END) == (off_t)output->written_bytes;
    if (!leads_to(output, descriptor))
        return;

    if (is_whole) {
        flock(descriptor, LOCK_EX | LOCK_NB);
        output->descriptor = move_high(descriptor);
    } else {
        close(descriptor);
    }
}

/* The job may still be closing descriptors, so one that is lost again is not yet an error. */
void gtap_output_write(struct gtap_output *output, const uint8_t *bytes, size_t size)
{
    for (int losses = 0; size > 0 && !output->error;) {
        if (losses == MAX_LOSSES) {
            output->error = EBADF;
        } else if (!leads_to(output, output->descriptor)) {
            losses++;
            open_again(output);
        } else {
            ssize_t done = write(output->descriptor, bytes, size);
            if (done >= 0) {
                bytes += done;
                size -= (size_t)done;
                output->written_bytes += (size_t)done;
            } else if (errno == EBADF) {
                losses++;
            } else if (errno != EINTR) {
                output->error = errno;
            }
        }
    }
}

void gtap_make_header(uint8_t header[GTAP_HEADER_BYTES])
{
    memcpy(header, GTAP_MAGIC, sizeof GTAP_MAGIC - 1);
    gtap_put_u32(header + 8, GTAP_VERSION);
    gtap_put_u32(header + 12, gtap_checksum(header, 12));
}

void gtap_make_chunk_header(uint8_t *out, size_t packed_size, size_t size)
{
    gtap_put_u32(out, gtap_u32((const uint8_t *)GTAP_CHUNK_MARK));
    gtap_put_u32(out + 4, (uint32_t)packed_size);
    gtap_put_u32(out + 8, (uint32_t)size);
    gtap_put_u32(out + 12, gtap_checksum(out + GTAP_CHUNK_HEADER_BYTES, packed_size));
    gtap_put_u32(out + 16, gtap_checksum(out, 16));
}

/* Each large plane starts a block of the frame, and so gets a code table of its own. Returns the
 * packed size, or 0. */
static size_t pack(ZSTD_CCtx *compressor, const struct buffer *chunk, ZSTD_outBuffer out)
{
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(compressor, chunk->size);

    ZSTD_inBuffer in = {chunk->bytes, 0, 0};
    for (struct reader items = {chunk->bytes, chunk->size, false}; items.left && !items.failed;) {
        in.size = chunk->size - items.left;
        bool is_plane = reader_uint(&items) == GTAP_PLANE;
        if (reader_blob(&items).left >= OWN_BLOCK_BYTES && is_plane &&
            ZSTD_compressStream2(compressor, &out, &in, ZSTD_e_flush) != 0)
            return 0;
    }

    in.size = chunk->size;
    return ZSTD_compressStream2(compressor, &out, &in, ZSTD_e_end) == 0 ? out.pos : 0;
}

/* Readers refuse a file that unpacks to too many times its size, so a chunk that compressed that
 * well gets a skippable frame after its own. Its bytes are random, so that they stay if the file is
 * gzipped. Returns the new packed size. */
static size_t pad(uint8_t *packed, size_t packed_size, size_t size, uint64_t seed)
{
    enum { FRAME_HEADER_BYTES = 8 };
    size_t min_size = size / (GTAP_MAX_UNPACKING - 1);
    if (packed_size >= min_size)
        return packed_size;

    uint8_t *frame = packed + packed_size;
    size_t added = min_size - packed_size;
    gtap_put_u32(frame, ZSTD_MAGIC_SKIPPABLE_START);
    gtap_put_u32(frame + 4, (uint32_t)added);
    for (size_t i = 0; i < added; i++)
        frame[FRAME_HEADER_BYTES + i] = (uint8_t)random_next(&seed);
    return min_size + FRAME_HEADER_BYTES;
}

void gtap_output_write_chunk(struct gtap_output *output, const struct buffer *chunk)
{
    if (output->written_bytes == 0) {
        uint8_t header[GTAP_HEADER_BYTES];
        gtap_make_header(header);
        gtap_output_write(output, header, sizeof header);
    }
    if (output->error)
        return;

    size_t max_bytes = ZSTD_compressBound(chunk->size) + BLOCK_HEADERS_BYTES;
    uint8_t *out = buffer_reserve(&output->packed, GTAP_CHUNK_HEADER_BYTES + max_bytes);
    size_t size = out && !chunk->failed
                      ? pack(output->compressor, chunk,
                             (ZSTD_outBuffer){out + GTAP_CHUNK_HEADER_BYTES, max_bytes, 0})
                      : 0;
    if (size == 0) {
        output->error = ENOMEM;
        return;
    }

    size = pad(out + GTAP_CHUNK_HEADER_BYTES, size, chunk->size, output->written_bytes);
    gtap_make_chunk_header(out, size, chunk->size);
    gtap_output_write(output, out, GTAP_CHUNK_HEADER_BYTES + size);
}

void gtap_output_start_again(struct gtap_output *output)
{
    if (!output->error &&
        (ftruncate(output->descriptor, 0) != 0 || lseek(output->descriptor, 0, SEEK_SET) != 0))
        output->error = errno;
    output->written_bytes = 0;
}

void gtap_output_close(struct gtap_output *output)
{
    if (leads_to(output, output->descriptor)) {
        flock(output->descriptor, LOCK_UN); /* a forked child may still share the descriptor */
        close(output->descriptor);
    }
    ZSTD_freeCCtx(output->compressor);
    buffer_free(&output->packed);
}
