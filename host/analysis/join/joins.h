/* Joins the collectives and transfers that the host describes with the kernels' spans that are
 * tagged with their ids, and passes each on as an operation. */
#ifndef ANALYSIS_JOIN_JOINS_H
#define ANALYSIS_JOIN_JOINS_H

#include <sys/queue.h>

#include "base/id_map.h"
#include "event/catalog.h"
#include "event/sink.h"

/* Operations go to the sinks that follow it in the chain. */
struct joins {
    struct sink sink;
    const struct catalog *catalog;
    struct id_map by_id;
    struct id_map by_call;     /* transfers, by the calls that copy for them */
    TAILQ_HEAD(, join) by_age; /* the oldest first */
    struct vector parts;

    struct id_map passed;       /* the latest operations that were passed on */
    struct vector passed_order; /* uint64_t: a ring of their ids */
    uint64_t passed_count;

    int64_t now_ns; /* as of the latest joins_tick */
    uint64_t losses;
};

void joins_init(struct joins *joins, const struct catalog *catalog, struct sink *next);

/* Passes on operations that ended a short while ago. The delay lets their lanes be drained. */
void joins_tick(struct joins *joins, int64_t now_ns);

/* Passes on the operations that ended before this time, up to which every lane has been drained.
 * With INT64_MAX, transfers stop waiting for the GPU's times of their copies. */
void joins_finish(struct joins *joins, int64_t before_ns);

/* Appends a struct operation for each collective that has begun and not ended. */
void joins_list_open(const struct joins *joins, int64_t now_ns, struct vector *operations);
void joins_free(struct joins *joins);

#endif
