/* A workload: the program of a simulated kernel, with every random draw already made.
 *
 * A group of lanes shares a list of jobs, and a job is a list of steps. Lanes meet only through
 * counters. Since the steps hold their own durations, two runs that differ by one change do the
 * same work, whatever the order of their events. Running out of memory aborts. */
#ifndef SUPPORT_PIPELINES_WORKLOAD_H
#define SUPPORT_PIPELINES_WORKLOAD_H

#include "base/vector.h"

enum family { FAMILY_PIPELINE, FAMILY_GEMM, FAMILY_PHASES, FAMILY_GRAPH, FAMILIES };
extern const char *const family_names[FAMILIES];

enum sim_site_kind {
    SIM_STAGE,
    SIM_OUTER, /* a span around jobs, whose self time is the gaps between their spans */
    SIM_WAIT,
    SIM_WAIT_SLOT, /* for room in a queue */
    SIM_WAIT_COPY,
    SIM_MESSAGE
};

struct sim_site {
    char name[24];
    enum sim_site_kind kind;
    uint32_t depth; /* a queue's slots, or 1 for a mutex */
    bool summed;    /* it is written as an accumulated span */
};

enum step_kind {
    STEP_WORK,   /* works for `ns` */
    STEP_GAP,    /* spends `ns` outside any span of its own */
    STEP_WAIT,   /* waits until the counter reaches `amount` */
    STEP_TAKE,   /* takes the counter as a fair semaphore, which starts at the site's depth */
    STEP_REUSE,  /* waits until the counter of the slot's previous item reaches `amount` */
    STEP_SIGNAL, /* adds 1 to the counter */
    STEP_COPY,   /* holds the link for `amount` ns, and signals the counter `ns` after that */
    STEP_SEND,   /* writes a message; the nth send of a counter pairs with its nth receive */
    STEP_RECEIVE,
    STEP_EXIT /* the lane takes no more jobs */
};

/* A wait that blocks ends `ns` after its signal. STEP_REUSE has a counter for each item, and the
 * slot's previous item is `stride` times the site's depth before `item`. */
struct step {
    uint8_t kind;
    uint8_t stride;
    uint16_t site;
    uint32_t counter;
    uint32_t amount;
    uint32_t item;
    uint32_t ns;
};

struct sim_job {
    size_t first_step;
    size_t end_step;
};

struct sim_group {
    char role[24];
    uint32_t lanes;
    bool dynamic; /* a free lane claims the next job; otherwise they are dealt out in turn */
    uint32_t outer_site;
    uint32_t outer_jobs; /* in each outer span, or 0 for no such spans */
    size_t first_job;
    size_t jobs;
};

struct sim_lane {
    uint32_t group;
    uint32_t member; /* its number in the group */
    uint32_t block;
    double slowness; /* multiplies its work */
    int64_t start_ns;
};

struct workload {
    enum family family;
    uint64_t seed;
    char description[1024];
    bool has_roles;
    bool has_messages;
    bool nested;
    bool accumulated;
    double jitter;     /* the standard deviation of a stage, over its mean */
    uint32_t wake_ns;  /* the mean time from a signal to the end of the wait that it ends */
    uint32_t check_ns; /* what a wait takes if it does not block */
    uint32_t gap_ns;   /* the mean untraced time before a span */

    uint32_t counters;
    struct vector sites;  /* struct sim_site */
    struct vector groups; /* struct sim_group */
    struct vector lanes;  /* struct sim_lane */
    struct vector jobs;   /* struct sim_job */
    struct vector steps;  /* struct step */
};

/* Returns `memory`, unless it is NULL. */
void *sim_must(void *memory);

static inline struct sim_site *workload_site(const struct workload *workload, uint32_t site)
{
    return vector_at(&workload->sites, struct sim_site, site);
}

/* Returns the number of the site with this name, or NONE. */
uint32_t workload_find_site(const struct workload *workload, const char *name);
void workload_describe(struct workload *workload, const char *format, ...) PRINTF_LIKE(2);
void workload_free(struct workload *workload);

/* Returns a number from 0 to 1 that depends only on the seed and the arguments. */
double workload_draw(const struct workload *workload, uint64_t stream, uint64_t item);

/* The rest build a workload. A lane or job joins the latest group, and a step the latest job. */
uint32_t add_site(struct workload *workload, enum sim_site_kind kind, const char *prefix,
                  const char *name);
uint32_t add_counters(struct workload *workload, uint32_t count);
struct sim_group *add_group(struct workload *workload, const char *role, bool dynamic);
void add_lane(struct workload *workload, uint32_t block, double slowness);
void add_job(struct workload *workload);
void add_step(struct workload *workload, struct step step);

/* These draw the gap before the span, and the jitter or the time to wake, from site and item. */
void add_work(struct workload *workload, uint32_t site, uint32_t item, double mean_ns);
void add_wait(struct workload *workload, enum step_kind kind, uint32_t site, struct step step);

void add_signal(struct workload *workload, uint32_t counter);
/* Adds a send or a receive, if the workload has messages. */
void add_message(struct workload *workload, enum step_kind kind, uint32_t site, uint32_t counter);

#endif
