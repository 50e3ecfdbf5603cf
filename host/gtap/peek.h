/* Finds who wrote a .gtap file, when, and whether it has ended, by reading only its two ends. */
#ifndef GTAP_PEEK_H
#define GTAP_PEEK_H

#include <zstd.h>

#include "base/macros.h"
#include "base/status.h"

enum { GTAP_PEEK_TEXT_BYTES = 256 };

/* The process that wrote a trace. What the trace lacks is 0, or an empty text. */
struct gtap_author {
    int64_t rank;
    int64_t pid;
    char host[GTAP_PEEK_TEXT_BYTES];
    char job[GTAP_PEEK_TEXT_BYTES];
    char run[GTAP_PEEK_TEXT_BYTES];

    /* These are as in struct process_start. */
    int64_t began_ns;
    uint64_t ranks;
    uint64_t reruns;
    char launcher[GTAP_PEEK_TEXT_BYTES];
};

/* Opens the file, and does what both of the next two functions do. */
gt_status gtap_peek(const char *path, struct gtap_author *author, bool *has_ended);

/* Returns false if the file does not start as a trace does. */
bool gtap_peek_author(int descriptor, ZSTD_DCtx *decompressor, struct gtap_author *author);

/* Whether the first `size` bytes have a trace's proper end. */
bool gtap_peek_ended(int descriptor, ZSTD_DCtx *decompressor, int64_t size);

/* When a trace was written, on the wall clock. A time that the trace does not show is 0. */
struct gtap_lifetime {
    bool is_trace;
    int64_t first_ns;
    int64_t last_ns;
    bool has_ended;
};

/* As gtap_peek_author, for a file that may be gzipped. Such a file shows only its first time. */
struct gtap_lifetime gtap_peek_lifetime(const char *path, ZSTD_DCtx *decompressor,
                                        struct gtap_author *author);

#endif
