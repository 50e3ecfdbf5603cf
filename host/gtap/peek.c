/* Unpacks a trace's first and last chunks, to find its writer, its times and its end mark. The
 * first holds only the process, and the end follows a cut, so both are small. */
#include "gtap/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io/file_kind.h"
#include "gtap/coder.h"

enum { PACKED_BYTES = 8192, UNPACKED_BYTES = 16384 };

/* The first is nearly always enough of each end. The second has a whole chunk even after a kill. */
enum { USUAL_BYTES = 2048, LONG_TAIL_BYTES = 2 << 20 };

/* Returns as much of the chunk's items as fits, or no bytes unless a sound chunk starts there. */
static struct reader unpack(ZSTD_DCtx *decompressor, const uint8_t *header, size_t left,
                            uint8_t out[UNPACKED_BYTES])
{
    if (left < GTAP_CHUNK_HEADER_BYTES || !gtap_is_chunk_header(header) ||
        gtap_u32(header + 4) > left - GTAP_CHUNK_HEADER_BYTES || !gtap_is_chunk_sound(header))
        return (struct reader){0};

    ZSTD_inBuffer packed = {header + GTAP_CHUNK_HEADER_BYTES, gtap_u32(header + 4), 0};
    ZSTD_outBuffer unpacked = {out, UNPACKED_BYTES, 0};
    ZSTD_DCtx_reset(decompressor, ZSTD_reset_session_only);
    bool failed = ZSTD_isError(ZSTD_decompressStream(decompressor, &unpacked, &packed));
    return (struct reader){out, failed ? 0 : unpacked.pos, false};
}

static void copy_text(char *out, const char *text)
{
    snprintf(out, GTAP_PEEK_TEXT_BYTES, "%s", text ? text : "");
}

/* Returns the value of `run`, which is the last of the settings, or NULL. */
static const char *find_run(const char *settings)
{
    static const char key[] = " run=";
    const char *run = NULL;
    for (const char *next = settings; next && (next = strstr(next, key)); next++)
        run = next + strlen(key);
    return run;
}

/* Reads a chunk's items about its process. Returns false if the first is not one of them. */
static bool read_process(struct reader chunk, struct catalog *names, struct process *process)
{
    union catalog_entry entry = {0};
    bool is_sound = false;
    for (bool is_first = true; chunk.left && (is_first || is_sound); is_first = false) {
        uint64_t type = reader_uint(&chunk);
        struct reader item = reader_blob(&chunk);
        struct gtap_coder coder = {.in = &item, .catalog = names};
        if (item.failed)
            break;

        if (type == GTAP_PROCESS) {
            gtap_code_entry(&coder, CATALOG_PROCESSES, &entry);
            entry.process.alive_ns = item.left ? get_time(&item) : 0;
            is_sound = !item.failed;
        } else if (type == GTAP_START) {
            gtap_code_start(&coder, &entry.process.start);
        }
    }
    *process = entry.process;
    return is_sound;
}

static bool read_author(struct reader chunk, struct gtap_author *author)
{
    struct catalog names = {0};
    struct process process;
    bool is_sound = read_process(chunk, &names, &process);

    *author = (struct gtap_author){.rank = process.rank,
                                   .pid = process.pid,
                                   .began_ns = process.start.began_ns,
                                   .ranks = process.start.ranks,
                                   .reruns = process.start.reruns};
    copy_text(author->host, process.host);
    copy_text(author->job, process.job);
    copy_text(author->run, find_run(process.settings));
    copy_text(author->launcher, process.start.launcher);
    catalog_free(&names);
    return is_sound;
}

bool gtap_peek_author(int descriptor, ZSTD_DCtx *decompressor, struct gtap_author *author)
{
    uint8_t packed[PACKED_BYTES];
    uint8_t unpacked[UNPACKED_BYTES];
    ssize_t size = pread(descriptor, packed, sizeof packed, GTAP_HEADER_BYTES);
    return read_author(unpack(decompressor, packed, (size_t)MAX(size, 0), unpacked), author);
}

/* `packed` has a file's last bytes. */
static bool has_end(ZSTD_DCtx *decompressor, const uint8_t *packed, int64_t length)
{
    uint8_t unpacked[UNPACKED_BYTES];
    for (int64_t body = 0; body <= length - GTAP_CHUNK_HEADER_BYTES; body++) {
        const uint8_t *header = packed + length - body - GTAP_CHUNK_HEADER_BYTES;
        if (gtap_u32(header + 4) != body)
            continue;

        struct reader chunk =
            unpack(decompressor, header, (size_t)body + GTAP_CHUNK_HEADER_BYTES, unpacked);
        uint64_t last = 0;
        bool names_signal = false;
        while (chunk.left && !chunk.failed) {
            uint64_t type = reader_uint(&chunk);
            last = type == GTAP_PLANE ? last : type;
            names_signal |= reader_blob(&chunk).left > 0 && type == GTAP_END;
        }
        if (last)
            return last == GTAP_END && !names_signal && !chunk.failed;
    }
    return false;
}

bool gtap_peek_ended(int descriptor, ZSTD_DCtx *decompressor, int64_t size)
{
    uint8_t packed[PACKED_BYTES];
    int64_t length = MIN(size, PACKED_BYTES);
    return pread(descriptor, packed, (size_t)length, size - length) == length &&
           has_end(decompressor, packed, length);
}

gt_status gtap_peek(const char *path, struct gtap_author *author, bool *has_ended)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));

    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    bool is_trace = decompressor && gtap_peek_author(descriptor, decompressor, author);
    *has_ended =
        is_trace && gtap_peek_ended(descriptor, decompressor, lseek(descriptor, 0, SEEK_END));
    ZSTD_freeDCtx(decompressor);
    close(descriptor);
    return is_trace ? GT_OK
                    : FAIL(GT_ERROR_FORMAT, "%s is not a .gtap trace, or is still empty", path);
}

/* Returns the wall-clock time that a chunk at `header` gives for its process, or 0. */
static int64_t time_of_chunk(ZSTD_DCtx *decompressor, const uint8_t *header, size_t left)
{
    uint8_t unpacked[UNPACKED_BYTES];
    struct catalog names = {0};
    struct process process;
    bool is_sound = read_process(unpack(decompressor, header, left, unpacked), &names, &process);
    catalog_free(&names);

    int128 time_ns = (int128)process.alive_ns + process.epoch_offset_ns;
    return is_sound && process.alive_ns ? (int64_t)CLAMP(time_ns, 0, EVENT_TIME_LIMIT_NS) : 0;
}

/* Returns the time of the first or the last chunk among these bytes that has one, or 0. A few
 * chunks are tried at most, so that bytes made to look like many cost little. */
static int64_t find_time(ZSTD_DCtx *decompressor, const uint8_t *bytes, size_t size, bool is_last)
{
    int64_t time_ns = 0;
    for (size_t i = 0, tries = 4; !time_ns && tries && i + GTAP_CHUNK_HEADER_BYTES <= size; i++) {
        size_t at = is_last ? size - GTAP_CHUNK_HEADER_BYTES - i : i;
        if (gtap_is_chunk_header(bytes + at)) {
            time_ns = time_of_chunk(decompressor, bytes + at, size - at);
            tries--;
        }
    }
    return time_ns;
}

/* These two return whether so many bytes were enough to show a time. */
static bool read_tail(int descriptor, ZSTD_DCtx *decompressor, int64_t max_bytes,
                      struct gtap_lifetime *lifetime)
{
    int64_t size = lseek(descriptor, 0, SEEK_END);
    int64_t length = MIN(max_bytes, size);
    uint8_t *tail = length > 0 ? malloc((size_t)length) : NULL;
    if (tail && pread(descriptor, tail, (size_t)length, size - length) == length) {
        lifetime->last_ns = find_time(decompressor, tail, (size_t)length, true);
        int64_t end_length = MIN(length, PACKED_BYTES);
        lifetime->has_ended = has_end(decompressor, tail + length - end_length, end_length);
    }
    free(tail);
    return lifetime->last_ns || length == size;
}

static bool read_head(const char *path, ZSTD_DCtx *decompressor, size_t max_bytes,
                      struct gtap_author *author, struct gtap_lifetime *lifetime)
{
    uint8_t head[PACKED_BYTES];
    uint8_t unpacked[UNPACKED_BYTES];
    size_t size = file_read_start(path, (char *)head, max_bytes);
    lifetime->is_trace =
        size > GTAP_HEADER_BYTES && read_author(unpack(decompressor, head + GTAP_HEADER_BYTES,
                                                       size - GTAP_HEADER_BYTES, unpacked),
                                                author);
    if (lifetime->is_trace)
        lifetime->first_ns =
            author->began_ns > 0 ? author->began_ns : find_time(decompressor, head, size, false);
    return lifetime->first_ns;
}

struct gtap_lifetime gtap_peek_lifetime(const char *path, ZSTD_DCtx *decompressor,
                                        struct gtap_author *author)
{
    struct gtap_lifetime lifetime = {0};
    if (!read_head(path, decompressor, USUAL_BYTES, author, &lifetime))
        read_head(path, decompressor, PACKED_BYTES, author, &lifetime);

    int descriptor = lifetime.is_trace ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return lifetime;

    if (!read_tail(descriptor, decompressor, USUAL_BYTES, &lifetime))
        read_tail(descriptor, decompressor, LONG_TAIL_BYTES, &lifetime);
    close(descriptor);
    return lifetime;
}
