/* A trial runs all of a kernel's models under one scenario, and sums their critical paths. */
#ifndef ANALYSIS_REPLAY_TRIAL_H
#define ANALYSIS_REPLAY_TRIAL_H

#include "analysis/replay/simulate.h"

/* One site's part in the critical path. */
struct site_on_path {
    double ns;
    double queued_ns; /* of the copies that it waits for, like the next */
    double latency_ns;
    double slot_waits; /* times that the path waits there for a slot in a queue */
    bool is_serial;    /* the path waits for turns at this stage */
};

struct trial {
    const struct vector *models;
    struct simulation *simulation; /* working memory, which trials share */
    bool failed;

    double length_ns;
    double untraced_ns;  /* on the path */
    double bandwidth_ns; /* during which copies used the bandwidth */
    double busiest_ns;   /* the work of the busiest lane of each model */
    struct vector sites; /* struct site_on_path, by site */
};

/* Starts the sums again, and then adds each model's. */
void trial_run(struct trial *trial, struct scenario scenario);
void trial_start(struct trial *trial);
void trial_add(struct trial *trial, const struct model *model, struct scenario scenario);

static inline struct site_on_path *trial_site(const struct trial *trial, uint32_t site)
{
    return vector_at(&trial->sites, struct site_on_path, site);
}

/* Returns the site of what limits the trial's run, or NONE, and sets the change that lifts it. */
uint32_t trial_limit(const struct trial *trial, gt_change *change);

/* Returns the stage that a signal stands for, or NONE. A send stands for the stage before it, and
 * the end of a wait for the stage after it. */
uint32_t stage_of_signal(const struct model *model, const struct segment *signal);

#endif
