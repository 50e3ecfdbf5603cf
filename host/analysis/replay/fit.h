/* What the files that find a model's dependencies share. Each tries one kind of cause on a class of
 * waits, and fit.c says in which order. */
#ifndef ANALYSIS_REPLAY_FIT_H
#define ANALYSIS_REPLAY_FIT_H

#include "analysis/replay/model.h"

/* Values for the fields of a series' key, besides the numbers of groups and sites. */
#define ANY (NONE - 1)
#define BEFORE_WORK (NONE - 2) /* as a context: the waits that are not final */
#define BY_TILES (NONE - 3)    /* as a context: none, so that copies.c can fill the series itself */

/* The end of a segment. */
struct moment {
    double ns;
    uint32_t segment;
};

/* A scope is some lanes: all of them, those of one block, or one. */
enum { SCOPE_OF_ALL };

/* The ends of the segments of one site in one scope, in order of time. With a `context` of ANY they
 * are the ends of its spans. Else they are the ends of the segments that have that context. */
struct series {
    struct series_key {
        uint32_t scope;
        uint32_t group; /* or ANY */
        uint32_t site;
        uint32_t context;
    } key;
    uint32_t lead_ns; /* the moments come this long before the segments' ends */
    struct vector moments;
    uint32_t counter_plus_one;
};

/* The waits of one group of lanes at one site. A wait is long if it is worth explaining. */
struct wait_class {
    struct wait_class_key {
        uint32_t group;
        uint32_t site;
    } key;
    size_t count;
    size_t lanes;
    size_t with_messages;
    uint32_t latest_lane;
    uint32_t next_stage; /* after the first of the waits */
    double long_from_ns;
    double long_ns; /* the sum of the long waits */
    double wake_ns; /* a wait may end this long after its signal, however short it is */
    double pass_ns; /* the shortest, if that is not long; else 0 */
    double lag_ns;  /* the usual time from a signal to the end of the wait */
    bool is_fitted;
    bool leads_to_several; /* stages */
    bool may_be_pool;      /* no lane has a queue of its own */

    /* What fit_queues found. */
    struct vector lines;
    double explained; /* the share of the long waits */
    bool explains_first;
};

/* Wait number k of `waits`, from 0, needs (step * k + offset) / period of the `signals`. */
struct line {
    struct series *waits;
    struct series *signals;
    int64_t step;
    int64_t period;
    int64_t offset;
    enum { IN_ORDER_OF_TIME, SIGNALS_DEALT, BOTH_DEALT } order; /* see dealt.c */
    double slack_ns;     /* by which a signal's span may end after the wait that it ended */
    double gain_ns;      /* the time that its waits spent before their signals came */
    double explained_ns; /* the whole time of those waits */
    size_t explained;    /* how many they are */
    gt_wait_cause cause;
    uint32_t depth;
};

/* What is known of one wait so far. */
struct wait_state {
    struct wait_class *class;
    double signal_ns;        /* the latest of the signals that it needs */
    uint32_t need;           /* which is that one */
    uint32_t releasing_site; /* see tasks.c */
    bool is_long;
};

struct fitter {
    struct model *model;
    struct table *known_queues; /* from the models that have the start; see queues.c */
    bool has_shared_blocks;     /* there are several blocks, and some have several lanes */
    struct moment *in_order;    /* every segment */
    struct moment *by_block;    /* the same, a block at a time */
    uint32_t *block_firsts;
    struct wait_state *waits; /* by segment */
    uint32_t *counts;         /* working memory, as long as any series */
    struct table series;
    struct table classes;
};

bool fitter_open(struct fitter *fitter, struct model *model);
void fitter_close(struct fitter *fitter);

static inline uint32_t scope_of_block(uint32_t block)
{
    return 1 + block;
}

static inline uint32_t scope_of_lane(const struct fitter *fitter, uint32_t lane)
{
    return 1 + fitter->model->selection->block_count + lane;
}

static inline bool scope_is_lane(const struct fitter *fitter, uint32_t scope)
{
    return scope >= scope_of_lane(fitter, 0);
}

bool scope_has_lane(const struct fitter *fitter, uint32_t scope, uint32_t lane);

/* Returns the segments of all lanes, or of one block, in the order of their ends. */
struct vector fitter_moments(const struct fitter *fitter, uint32_t scope);

/* The series is empty if memory ran out. */
struct series *fitter_series(struct fitter *fitter, struct series_key key);

/* Returns a copy of a series in which every moment is `lead_ns` earlier. */
struct series *fitter_series_with_lead(struct fitter *fitter, struct series_key key,
                                       uint32_t lead_ns);

static inline const struct moment *series_at(const struct series *series, size_t index)
{
    return vector_at(&series->moments, struct moment, index);
}

/* Returns how many of the moments are no later than that time. */
size_t moments_until(const struct vector *moments, double time_ns);

/* Sets fitter->counts[k] to the number of signals that had come when wait k ended, or
 * `slack_ns` later. */
void fitter_count_signals(struct fitter *fitter, const struct series *waits,
                          const struct series *signals, double slack_ns);

/* Whether a signal came so shortly before the end of a wait that it may have ended it. */
static inline bool ends_wait(const struct wait_class *class, const struct segment *wait,
                             double signal_ns)
{
    return wait->end_ns - signal_ns <= MAX(0.35 * segment_ns(wait), class->wake_ns);
}

/* Returns the waiting that a signal accounts for, which is a little even if it came before the wait
 * began. A wait that did not block ends just after the work before it, which is the likelier cause.
 */
static inline double gain_of_signal(const struct fitter *fitter, const struct segment *wait,
                                    const struct moment *signal)
{
    bool is_doubtful = model_segment(fitter->model, signal->segment)->is_wait &&
                       (!fitter->waits[signal->segment].is_long || signal->ns == wait->end_ns);
    return (MAX(MIN(signal->ns, wait->end_ns) - wait->start_ns, 0) + 0.01 * segment_ns(wait)) *
           (is_doubtful ? 0.97 : 1);
}

uint32_t fitter_add_counter(struct fitter *fitter, unsigned when);
void fitter_add_signal(struct fitter *fitter, uint32_t segment); /* to the latest counter */
uint32_t fitter_counter_of(struct fitter *fitter, struct series *signals, unsigned when);
void fitter_add_need(struct fitter *fitter, uint32_t wait, struct need need, double signal_ns);

/* Sorts the numbers, and returns the middle one, or 0. */
double median_of(struct vector *numbers);

/* The kinds of cause. Those that return a bool say whether they have explained the class. */
bool fit_messages(struct fitter *fitter, struct wait_class *class);
void fit_barrier(struct fitter *fitter, uint32_t site, bool allows_slow);
bool fit_copies(struct fitter *fitter, struct wait_class *class);
bool fit_tasks(struct fitter *fitter, struct wait_class *class);

/* The first finds the class's lines. The second then gives them their causes, for all classes. */
void fit_queues(struct fitter *fitter, struct wait_class *class);
void name_queues(struct fitter *fitter);
void line_add_needs(struct fitter *fitter, const struct line *line);

/* The first returns the best line on which the signals are dealt, whose gain is 0 if none fits. */
struct line fit_dealt(struct fitter *fitter, const struct wait_class *class, struct series *waits,
                      struct series *signals);
void dealt_add_needs(struct fitter *fitter, const struct line *line);

/* Returns the line along which the waits take the signals in order, from the first. */
struct line line_in_order(struct series *waits, struct series *signals);

static inline int64_t line_need(const struct line *line, size_t wait)
{
    int64_t scaled = line->step * (int64_t)wait + line->offset;
    return scaled > 0 ? scaled / line->period : 0;
}

/* The waits that need no signal at the start use the slots that the queue begins with. */
static inline int64_t line_depth(const struct line *line)
{
    return (line->period - line->offset + line->step - 1) / line->step / line->period;
}

/* Counts the times from a signal to the end of its wait. A copy always takes a while, whereas a
 * lane that is handed a result often has it at once, even if at other times it is slow to wake or
 * has been preempted. */
struct flights {
    size_t long_waits;
    double long_ns; /* the sum of their flights */
    size_t short_ones;
};

static inline void flights_add(struct flights *flights, const struct wait_state *wait, double ns)
{
    flights->long_waits += wait->is_long;
    flights->long_ns += wait->is_long ? ns : 0;
    flights->short_ones +=
        ns <= wait->class->wake_ns || 4 * ns * (double)flights->long_waits < flights->long_ns;
}

static inline bool flights_are_copies(struct flights flights)
{
    return flights.short_ones * 4 < flights.long_waits;
}

/* A copy that `issue` starts is awaited by `wait`. fit_bandwidth runs after all are known. */
void fitter_add_copy(struct fitter *fitter, uint32_t issue, uint32_t wait, double bytes);
void fit_bandwidth(struct model *model);

/* These run after all the classes have been fitted. */
void fit_joins(struct fitter *fitter);
void fit_pools(struct fitter *fitter, struct table *known_heads);

#endif
