/* Joins sends with receives by id, and passes each pair on as an EVENT_DELIVERY. */
#ifndef ANALYSIS_JOIN_MESSAGES_H
#define ANALYSIS_JOIN_MESSAGES_H

#include "event/batcher.h"
#include "event/catalog.h"

/* A send or receive counts as unmatched once this many later ones have had to wait. */
enum { MESSAGES_WAITING = 1 << 18 };

/* Deliveries go to the sinks that follow it in the chain. */
struct messages {
    struct sink sink;
    struct catalog *catalog;
    struct pending_ends *pending; /* made at the first message */
    struct vector send_sites;     /* struct send_site, by site */
    bool any_lost;
    struct batcher batcher;
};

void messages_init(struct messages *messages, struct catalog *catalog, struct sink *next);

/* Counts the ends that still wait as unmatched. */
void messages_give_up(struct messages *messages);
void messages_free(struct messages *messages);

#endif
