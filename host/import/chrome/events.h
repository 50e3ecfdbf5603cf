/* Turns the entries of a Chrome trace into events, one at a time. */
#ifndef IMPORT_CHROME_EVENTS_H
#define IMPORT_CHROME_EVENTS_H

#include "event/track_batches.h"
#include "import/chrome/names.h"
#include "import/chrome/open_spans.h"
#include "import/kineto/collectives.h"

struct chrome_events {
    struct chrome_names names;
    struct begun_spans begun;
    struct kineto_collectives collectives;
    struct track_batches batches;
    size_t batched_bytes;
    struct buffer details;
    bool keeps_arguments;
    int64_t last_ns;
};

/* What is skipped or repaired is counted in `import`. */
void chrome_events_init(struct chrome_events *events, struct catalog *catalog, uint32_t process,
                        struct import *import, struct sink *sink);
void chrome_events_take(struct chrome_events *events, const struct entry *entry);

/* Passes on what is still batched, and the spans that never ended. */
void chrome_events_finish(struct chrome_events *events);
void chrome_events_free(struct chrome_events *events);

#endif
