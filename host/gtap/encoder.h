/* The sink that encodes what it is given as the items of a .gtap chunk. */
#ifndef GTAP_ENCODER_H
#define GTAP_ENCODER_H

#include "gtap/events.h"
#include "gtap/item_sink.h"

/* Receives a finished chunk. It takes the buffer's memory, and leaves an empty buffer. */
typedef void gtap_chunk_receiver(void *destination, struct buffer *chunk);

struct gtap_encoder {
    struct sink sink; /* encodes events; `items`, the next sink in the chain, encodes all else */
    struct gtap_item_sink items;
    const struct catalog *catalog;
    uint32_t process;
    gtap_chunk_receiver *take;
    void *destination;
    size_t chunk_bytes; /* a chunk ends once it has this many; the owner may lower it */

    struct buffer chunk;
    struct buffer definition; /* a catalog entry, which goes in before the item that uses it */
    uint64_t chunk_number;    /* from 1 */
    uint64_t encoded_bytes;
    uint32_t devices_defined;
    uint32_t renamed_written;                 /* how many entries of catalog->renamed are written */
    struct vector defined_in[CATALOG_TABLES]; /* uint64_t: the latest chunk to define each entry */
    struct events_writer events;
};

void gtap_encoder_init(struct gtap_encoder *encoder, const struct catalog *catalog,
                       uint32_t process, gtap_chunk_receiver *take, void *destination);

/* Records a member of a communicator, so that readers know of it even if it makes no call. */
void gtap_encoder_record_member(struct gtap_encoder *encoder, uint32_t member);

/* Records the process's `alive_ns`, even if there is nothing else to record. */
void gtap_encoder_record_alive(struct gtap_encoder *encoder);

/* Records that the timeline lacks the events that had ended by `until_ns`, and whether their
 * statistics by lane, SM and value were lost too. */
void gtap_encoder_record_trimmed(struct gtap_encoder *encoder, int64_t until_ns,
                                 bool lacks_breakdowns);

/* Call when the process's clock offset (its alignment) has changed. Later chunks repeat it. */
void gtap_encoder_record_clock_offset(struct gtap_encoder *encoder);

/* Ends the current chunk, if there is one, and hands it on. A full chunk ends by itself. */
void gtap_encoder_cut(struct gtap_encoder *encoder);

/* Marks the trace as complete. Adding more afterwards makes it incomplete again. */
void gtap_encoder_end(struct gtap_encoder *encoder);
/* The same, for a process that this signal is about to kill. 0 is no signal. */
void gtap_encoder_end_by_signal(struct gtap_encoder *encoder, int signal_number);
void gtap_encoder_free(struct gtap_encoder *encoder);

#endif
