/* Finds flows, the arrows between a process's events that share an id: from a call to its kernels
 * and copies, from a host span to each lane that worked on it, and from a send to its receive. */
#ifndef EXPORT_SPOOL_FLOWS_H
#define EXPORT_SPOOL_FLOWS_H

#include "export/spool/spool.h"

enum flow_kind { FLOW_LAUNCH, FLOW_OPERATION, FLOW_MESSAGE };

/* The start or the finish of one arrow. */
struct flow_end {
    struct spool_key event;
    uint64_t flow; /* from 1; each has one start and one finish */
    enum flow_kind kind;
    bool starts;
    bool is_last; /* a finish that is later than its start; clock error can reverse them */
};

struct flows {
    struct sorter candidates;
    struct sorter ends; /* in the spool's order */
    const struct flow_end *next_end;
    uint64_t count;
    struct vector taken; /* struct flow_end */
    bool failed;
};

void flows_init(struct flows *flows);
void flows_add(struct flows *flows, const struct catalog *catalog, const struct spooled *spooled);

/* Pairs the ends. If events were lost, messages that share an id cannot be told apart. */
void flows_join(struct flows *flows, bool any_lost);

/* Returns the event's struct flow_ends. Events must be asked about in the spool's order. */
const struct vector *flows_of(struct flows *flows, const struct spooled *spooled);

gt_status flows_status(const struct flows *flows);
void flows_free(struct flows *flows);

#endif
