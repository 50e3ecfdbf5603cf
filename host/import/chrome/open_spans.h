/* Spans of a Chrome trace whose begin has been read, but not yet their end. */
#ifndef IMPORT_CHROME_OPEN_SPANS_H
#define IMPORT_CHROME_OPEN_SPANS_H

#include "base/id_map.h"
#include "base/vector.h"
#include "event/batch.h"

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

#endif
