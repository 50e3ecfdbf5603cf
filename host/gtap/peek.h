/* Finds who wrote a .gtap file and whether it has ended, by reading only its two ends. */
#ifndef GTAP_PEEK_H
#define GTAP_PEEK_H

#include <zstd.h>

#include "base/status.h"

enum { GTAP_PEEK_TEXT_BYTES = 256 };

/* The process that wrote a trace. A text that the trace lacks is empty. */
struct gtap_author {
    int64_t rank;
    int64_t pid;
    char host[GTAP_PEEK_TEXT_BYTES];
    char job[GTAP_PEEK_TEXT_BYTES];
    char run[GTAP_PEEK_TEXT_BYTES];
};

/* Opens the file, and does what both of the next two functions do. */
gt_status gtap_peek(const char *path, struct gtap_author *author, bool *has_ended);

/* Returns false if the file does not start as a trace does. */
bool gtap_peek_author(int descriptor, ZSTD_DCtx *decompressor, struct gtap_author *author);

/* Whether the first `size` bytes have a trace's proper end. */
bool gtap_peek_ended(int descriptor, ZSTD_DCtx *decompressor, int64_t size);

#endif
