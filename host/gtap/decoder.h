/* Turns the items of .gtap chunks into catalog entries and calls of a sink. */
#ifndef GTAP_DECODER_H
#define GTAP_DECODER_H

#include "event/batcher.h"
#include "gtap/events.h"
#include "gtap/items.h"

struct gtap_decoder {
    struct catalog *catalog;
    struct sink *sink;
    uint32_t process;
    bool saw_end;
    const char *too_many;    /* what the catalog had no room for, or NULL */
    uint64_t argument_bytes; /* of the events read so far */
    int64_t max_held_bytes;  /* unless 0, a chunk is given up once held_bytes is past this */

    struct renumbering numbers;
    struct gtap_coder coder;
    struct vector open_spans; /* this and the next are the latest lists that were read */
    struct vector open_operations;
    struct events_reader events;
    struct small_batches small_batches;
};

/* Stops, and returns false, at an item that is malformed, or for which there is no room. */
bool gtap_decode_chunk(struct gtap_decoder *decoder, struct reader chunk);

/* Empties the lists of open spans and operations, since a damaged chunk may have closed them. */
void gtap_decoder_forget_open(struct gtap_decoder *decoder);
void gtap_decoder_free(struct gtap_decoder *decoder);

#endif
