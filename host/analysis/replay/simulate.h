/* Runs a model again on a simulated clock, as it was or with one thing changed. */
#ifndef ANALYSIS_REPLAY_SIMULATE_H
#define ANALYSIS_REPLAY_SIMULATE_H

#include "analysis/replay/model.h"

struct scenario {
    uint32_t site; /* NONE to change nothing */
    gt_change change;
    double factor;
    bool keeps_unexplained; /* else waits of unknown cause take no time */
    bool ignores_pools;     /* every task stays on its lane */
};

/* What happened to one segment. */
struct outcome {
    double end_ns;
    double
        own_ns;       /* its length; for a wait that was released, the time since its
                       * signal's span ended, which is negative if the signal came earlier in that span */
    double queued_ns; /* of a copy's issue: the copy's time waiting for and using the bandwidth */
    uint32_t before;  /* the segment that held it up: its lane's previous one, or a signal */
    uint32_t need;    /* that released a wait, or NONE */
};

/* The result, and the working memory. All zeros is an empty one, which can be used many times. */
struct simulation {
    double end_ns;
    double busiest_ns;      /* the most work of any lane */
    double bandwidth_ns;    /* during which copies used the bandwidth */
    uint32_t last;          /* the segment that ended last */
    struct vector outcomes; /* struct outcome, by segment */

    struct vector runners;
    struct vector heap;
    struct vector slots;
    struct vector raised;
    struct vector next_tasks;
};

/* Returns false if memory ran out. */
bool model_simulate(const struct model *model, struct scenario scenario,
                    struct simulation *simulation);
void simulation_free(struct simulation *simulation);

static inline struct outcome *simulation_outcome(const struct simulation *simulation,
                                                 uint32_t segment)
{
    return vector_at(&simulation->outcomes, struct outcome, segment);
}

#endif
