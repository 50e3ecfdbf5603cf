/* Turns the entries of a Chrome trace into events, one at a time. */
#ifndef IMPORT_CHROME_EVENTS_H
#define IMPORT_CHROME_EVENTS_H

#include "base/id_map.h"
#include "base/vector.h"
#include "event/batch.h"
#include "event/batcher.h"
#include "import/chrome/names.h"
#include "import/chrome/ranks.h"

/* Spans of a Chrome trace whose begin has been read, but not yet their end. */

/* What pairs an end with its begin. A thread's spans are one chain, and so are the asynchronous
 * spans of one category and id. */
struct pairing_key {
    uint64_t chain;
    uint64_t name; /* 0 matches any */
    uint64_t process;
};

struct begun {
    struct pairing_key key;
    struct begun *outer;
    struct event event;
    uint32_t track;
    size_t details_size;
    uint8_t details[];
};

/* All zeros is an empty one. */
struct begun_spans {
    struct id_map chains; /* the innermost of each */
    size_t bytes;
};

/* Returns false if there is no room. */
bool begun_add(struct begun_spans *spans, struct pairing_key key, const struct event *event,
               uint32_t track, const struct buffer *details);

/* Removes and returns the innermost span that this key closes, or NULL. The caller frees it. */
struct begun *begun_take(struct begun_spans *spans, struct pairing_key key);

/* Appends a struct instance for each span that is still open, with its age at `now_ns`. */
void begun_list(const struct begun_spans *spans, int64_t now_ns, struct vector *open);
void begun_free(struct begun_spans *spans);

struct chrome_events {
    struct chrome_names names;
    struct begun_spans begun;
    struct chrome_rank *rank; /* of the entry that is being taken */
    struct track_batches batches;
    size_t batched_bytes;
    struct buffer details;
    bool keeps_arguments;
    int64_t last_ns;
    int64_t base_shift_ns; /* see chrome_cycles_place */
};

void chrome_events_init(struct chrome_events *events, struct catalog *catalog, struct sink *sink);

/* What is skipped or repaired is counted in the rank's `import`. */
void chrome_events_take(struct chrome_events *events, struct chrome_rank *rank,
                        const struct entry *entry);

/* Call it for each rank at the end of each file. */
void chrome_events_end_cycle(struct chrome_events *events, struct chrome_rank *rank);

/* Passes on what is still batched, and the spans that never ended. */
void chrome_events_finish(struct chrome_events *events, const struct chrome_ranks *ranks);
void chrome_events_free(struct chrome_events *events);

#endif
