/* Unpacks a trace's first and last chunks, to find its writer and its end mark. Both are small: the
 * first holds only the process, and the end follows a cut. */
#include "gtap/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "gtap/format.h"
#include "gtap/items.h"

enum { PACKED_BYTES = 8192, UNPACKED_BYTES = 16384 };

/* Returns the chunk's items, or no bytes unless a sound chunk starts at `header`. */
static struct reader unpack(ZSTD_DCtx *decompressor, const uint8_t *header, size_t left,
                            uint8_t out[UNPACKED_BYTES])
{
    if (left < GTAP_CHUNK_HEADER_BYTES || !gtap_is_chunk_header(header) ||
        gtap_u32(header + 4) > left - GTAP_CHUNK_HEADER_BYTES || !gtap_is_chunk_sound(header))
        return (struct reader){0};

    size_t size = ZSTD_decompressDCtx(decompressor, out, UNPACKED_BYTES,
                                      header + GTAP_CHUNK_HEADER_BYTES, gtap_u32(header + 4));
    return (struct reader){out, ZSTD_isError(size) ? 0 : size, false};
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

bool gtap_peek_author(int descriptor, ZSTD_DCtx *decompressor, struct gtap_author *author)
{
    uint8_t packed[PACKED_BYTES];
    uint8_t unpacked[UNPACKED_BYTES];
    ssize_t size = pread(descriptor, packed, sizeof packed, GTAP_HEADER_BYTES);
    struct reader chunk = unpack(decompressor, packed, (size_t)MAX(size, 0), unpacked);
    if (reader_uint(&chunk) != GTAP_PROCESS)
        return false;

    struct reader item = reader_blob(&chunk);
    struct catalog names = {0};
    union catalog_entry entry = {0};
    gtap_code_entry(&(struct gtap_coder){.in = &item, .catalog = &names}, CATALOG_PROCESSES,
                    &entry);

    author->rank = entry.process.rank;
    author->pid = entry.process.pid;
    copy_text(author->host, entry.process.host);
    copy_text(author->job, entry.process.job);
    copy_text(author->run, find_run(entry.process.settings));
    catalog_free(&names);
    return !item.failed;
}

bool gtap_peek_ended(int descriptor, ZSTD_DCtx *decompressor, int64_t size)
{
    uint8_t packed[PACKED_BYTES];
    uint8_t unpacked[UNPACKED_BYTES];
    int64_t length = MIN(size, PACKED_BYTES);
    if (pread(descriptor, packed, (size_t)length, size - length) != length)
        return false;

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
