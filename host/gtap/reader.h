/* The source that reads a .gtap file, which may be growing, cut off or damaged. */
#ifndef GTAP_READER_H
#define GTAP_READER_H

#include <zstd.h>

#include "base/io/input.h"
#include "event/catalog.h"
#include "event/sink.h"

/* Reads the whole file. It adds one process to the catalog. */
gt_status gtap_read(struct input *input, struct catalog *catalog, struct sink *sink);

/* The first `end_bytes` of a file, for a reading that another thread may cancel. */
struct gtap_prefix {
    uint64_t end_bytes; /* reading moves it to where the last chunk read ends */
    bool cancelled;     /* atomic */
};

static inline bool gtap_prefix_is_cancelled(const struct gtap_prefix *prefix)
{
    return __atomic_load_n(&prefix->cancelled, __ATOMIC_RELAXED);
}

gt_status gtap_read_prefix(struct input *input, struct gtap_prefix *prefix, struct catalog *catalog,
                           struct sink *sink);

/* Makes a reader for a file that comes a piece at a time. The process is in the catalog already. */
struct gtap_reader *gtap_reader_new(struct catalog *catalog, struct sink *sink, uint32_t process);
void gtap_reader_free(struct gtap_reader *reader);

/* Reads the whole chunks in `input`, and leaves input->next where the next piece must start. Sets
 * *has_begun once a chunk was sound. */
gt_status gtap_reader_take(struct gtap_reader *reader, struct input *input, bool *has_begun);

/* Finds who wrote a .gtap file and whether it has ended, by reading only its two ends. */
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
