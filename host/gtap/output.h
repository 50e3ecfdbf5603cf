/* An open trace file, to which chunks are compressed and written. One thread at a time. */
#ifndef GTAP_OUTPUT_H
#define GTAP_OUTPUT_H

#include <sys/stat.h>
#include <zstd.h>

#include "base/buffer.h"
#include "gtap/format.h"

struct gtap_output {
    int descriptor;
    struct stat about;
    const char *path; /* where it can be opened again, or NULL */
    ZSTD_CCtx *compressor;
    struct buffer packed;
    uint64_t written_bytes;
    int error; /* the first; nothing is written after it */
};

void gtap_make_header(uint8_t header[GTAP_HEADER_BYTES]);
/* The packed bytes are already in place, after it. */
void gtap_make_chunk_header(uint8_t *out, size_t packed_size, size_t size);

/* Takes the descriptor, at its position. */
void gtap_output_init(struct gtap_output *output, int descriptor, const char *path);

/* Whether that is this file. */
bool gtap_output_is(const struct gtap_output *output, const struct stat *about);

void gtap_output_write(struct gtap_output *output, const uint8_t *bytes, size_t size);

/* After the file's header, if it is empty. */
void gtap_output_write_chunk(struct gtap_output *output, const struct buffer *chunk);
void gtap_output_close(struct gtap_output *output);

#endif
