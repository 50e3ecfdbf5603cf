/* Joins sends with receives by id, and passes each pair on as an EVENT_DELIVERY. */
#ifndef ANALYSIS_JOIN_MESSAGES_H
#define ANALYSIS_JOIN_MESSAGES_H

#include "event/batcher.h"
#include "event/catalog.h"

/* An end is given up on when this many others have had to wait after it. */
enum { MESSAGES_WAITING = 1 << 18 };

/* Deliveries go to the sinks that follow it in the chain. */
struct messages {
    struct sink sink;
    struct catalog *catalog;
    struct waiting_room *room;    /* made at the first message */
    struct vector delivery_sites; /* by the send's site: the delivery's + 1 */
    bool any_lost;
    struct batcher batcher;
};

void messages_init(struct messages *messages, struct catalog *catalog, struct sink *next);

/* Counts the ends that still wait as unmatched. */
void messages_give_up(struct messages *messages);
void messages_free(struct messages *messages);

#endif
