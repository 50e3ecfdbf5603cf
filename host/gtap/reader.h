/* The source that reads a .gtap file, which may be growing, cut off or damaged. */
#ifndef GTAP_READER_H
#define GTAP_READER_H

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

#endif
