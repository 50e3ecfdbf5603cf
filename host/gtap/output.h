/* Creates a trace file, and compresses and writes chunks to it. One thread uses it at a time. */
#ifndef GTAP_OUTPUT_H
#define GTAP_OUTPUT_H

#include <limits.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/status.h"
#include "gtap/format.h"

struct gtap_output {
    int descriptor;
    struct stat about;
    const char *path; /* where it can be opened again, or NULL */
    ZSTD_CCtx *compressor;
    struct buffer packed;
    uint64_t written_bytes;
    int error; /* the first errno; nothing is written after it */
};

void gtap_make_header(uint8_t header[GTAP_HEADER_BYTES]);
/* Fills in a chunk's header at `out`. The packed bytes must already follow it. */
void gtap_make_chunk_header(uint8_t *out, size_t packed_size, size_t size);

/* Takes over the descriptor, and will write from its current position. */
void gtap_output_init(struct gtap_output *output, int descriptor, const char *path);

/* Whether `about` describes the file that is being written. */
bool gtap_output_is(const struct gtap_output *output, const struct stat *about);

void gtap_output_write(struct gtap_output *output, const uint8_t *bytes, size_t size);

/* Compresses and writes a chunk. An empty file gets its header first. */
void gtap_output_write_chunk(struct gtap_output *output, const struct buffer *chunk);

/* Empties the file. */
void gtap_output_start_again(struct gtap_output *output);
void gtap_output_close(struct gtap_output *output);

/* path.c opens a trace without destroying another recording. One thread calls these at a time. */

/* Where a process is to record. */
struct gtap_target {
    const char *path;
    const char *run;    /* the id that `gputap run` gave, or NULL */
    bool keeps_earlier; /* an earlier run's trace there must not be lost */
};

/* Makes the folders, and opens and locks the file. An earlier run's trace there is emptied, or
 * moved into GTAP_EARLIER_FOLDER; either way, *reruns becomes one more
 * than that trace's. If the file is in use, of this run, or no trace, this process adds its id to
 * the name. If this process finished it earlier, it is opened at its end. */
gt_status gtap_path_open(const struct gtap_target *target, char used[PATH_MAX], int *descriptor,
                         uint64_t *reruns);

/* Makes the folders above a file. It changes `path` meanwhile, but restores it. */
void gtap_path_make_folders(char *path);

/* Whether the file is a trace with that setting of `run`. */
bool gtap_path_is_of_run(const char *path, const char *run);

/* Remembers a finished trace, so that gtap_path_open appends to it rather than emptying it. */
void gtap_path_remember(int descriptor);

#endif
