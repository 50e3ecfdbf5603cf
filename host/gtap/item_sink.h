/* Turns a sink's callbacks into .gtap items, and such items back into callbacks. It covers all but
 * events and the catalog, which traces and partial results each store in their own way. */
#ifndef GTAP_ITEM_SINK_H
#define GTAP_ITEM_SINK_H

#include "gtap/format.h"
#include "gtap/items.h"

struct gtap_item_sink {
    struct sink sink;
    struct buffer item;
    struct gtap_coder coder;                     /* writes to `item` */
    void (*begin)(struct gtap_item_sink *items); /* called before each item; may be NULL */

    /* Stores and empties `item`. `process` is NONE for an item that belongs to no one process. */
    void (*end)(struct gtap_item_sink *items, enum gtap_item type, uint32_t process);
};

/* Returns the value for the `sink` field. */
struct sink gtap_item_callbacks(void);

/* Reads a digest, counter, operation, sums or note item, and passes it to the sinks. Other types
 * are ignored, including the lists of what is open, which the caller reads itself. */
void gtap_replay_item(struct gtap_coder *coder, uint64_t type, uint32_t process, struct sink *sink);

#endif
