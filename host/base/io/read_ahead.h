/* Inflates a gzip file on a thread of its own, a few blocks ahead of whoever parses it. */
#ifndef BASE_IO_READ_AHEAD_H
#define BASE_IO_READ_AHEAD_H

#include <zlib.h>

#include "base/macros.h"

enum { READ_AHEAD_BLOCK_BYTES = 1 << 18 };

struct read_ahead;

/* The thread owns the file until it is stopped. Returns NULL if no thread can be started. */
struct read_ahead *read_ahead_start(gzFile file);

/* Copies out the next block and its gzoffset. Returns its size, or 0 at the end or an error. */
size_t read_ahead_take(struct read_ahead *ahead, uint8_t *out, int64_t *offset);

/* Ends the thread and frees `ahead`, which may be NULL. */
void read_ahead_stop(struct read_ahead *ahead);

#endif
