/* The source that drains one tap's lanes. */
#ifndef SOURCE_LANE_LANES_H
#define SOURCE_LANE_LANES_H

#include <gputap/gputap.h>

#include "backend/pool.h"
#include "event/catalog.h"
#include "event/sink.h"
#include "source/crew.h"

/* The time between audits, which look for corrupt slots; see audit.c. */
#define LANES_AUDIT_NS (250 * NS_PER_MS)

struct lanes_setup {
    const struct pool *pool;
    const struct gt_tap_options *names; /* of sites and roles; read only while opening */
    struct catalog *catalog;
    struct sink *sink;
    struct crew *crew; /* or NULL */
    int64_t (*now_ns)(void);
    uint32_t process;
    uint32_t tap;
};

gt_status lanes_open(const struct lanes_setup *setup, struct source **source);

/* Drains for the last time and skips corrupt slots. If there are any, it takes up to 40 ms. */
void lanes_finish(struct source *source);

/* Pauses the writers for good, and frees the source. The pool stays mapped. */
void lanes_close(struct source *source);

/* Pauses the writers and lets go of the catalog, but keeps each lane's position. Only the functions
 * below may then be called, on any thread. */
void lanes_suspend(struct source *source);

/* Whether every writer had closed its lane when the source was suspended. */
bool lanes_are_all_closed(struct source *source);

/* Whether anything has been written since. It reads the pool. */
bool lanes_have_news(struct source *source);

/* Goes on reading the same pool, for a tap of any pipeline. After a failure it stays suspended. */
gt_status lanes_resume(const struct lanes_setup *setup, struct source *source);

/* Frees the source without touching the pool. */
void lanes_free(struct source *source);

#endif
