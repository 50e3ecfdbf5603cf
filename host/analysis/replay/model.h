/* A model is one unbroken run of a kernel's lanes, with what each wait depends on.
 *
 * A trace says when lanes waited, and not for what. So each wait is modelled as waiting until a
 * counter reaches a number, and the counter as raised by the ends of certain spans, its signals.
 * That covers queues, locks, barriers and the dependencies of tasks. Times are nanoseconds since
 * the start of the selection's piece. */
#ifndef ANALYSIS_REPLAY_MODEL_H
#define ANALYSIS_REPLAY_MODEL_H

#include "analysis/replay/selection.h"

/* A stretch of a lane's time in one span, with no other span inside it. A send is one of no
 * length. Indices that name nothing are NONE. */
struct segment {
    double start_ns;
    double end_ns;
    uint32_t site;
    uint32_t lane;
    uint32_t context; /* for work, the previous segment's site; for a wait, the next stage's */
    uint32_t first_message; /* that it sends, or waits to receive */
    uint16_t message_count;
    bool is_wait : 1;
    bool is_send : 1;
    bool ends_span : 1;
    bool is_part : 1;  /* of a span that has others inside it */
    bool is_cut : 1;   /* by the end of the piece */
    bool is_final : 1; /* a wait with no work after it, perhaps for word that there is no more */
    bool is_first : 1; /* of its lane */
    bool is_last : 1;
    bool follows_claim : 1;

    /* The fields below are set by models_fit. */
    bool starts_task : 1;
    bool is_unexplained : 1; /* a long wait that none of its needs accounts for */
    uint32_t first_need;
    uint32_t first_signal;
    uint32_t copy;
    double pass_ns; /* how long a wait takes if its needs are already met */
};

/* A wait ends no sooner than `lag_ns` after the counter has been raised `count` times. */
struct need {
    uint32_t next; /* of the same wait */
    uint32_t counter;
    uint32_t count;
    uint32_t queue_counts; /* how much less `count` would be if the queue were twice as deep */
    uint32_t depth;

    /* Where lanes are served as they come, the count is instead `first_ticket` plus the number of
     * lanes that came before, which this counter keeps. */
    uint32_t tickets_plus_one;
    int32_t first_ticket;
    gt_wait_cause cause;
    double lead_ns; /* the signal is given this long before its span ends */
    double lag_ns;
};

struct signal {
    uint32_t next; /* of the same segment */
    uint32_t counter;
};

struct counter {
    uint32_t first; /* its place in an array that has a slot for each signal of each counter */
    uint32_t size;
    enum { RAISED_AT_END, RAISED_AT_START, RAISED_BY_COPY } when;
};

/* An asynchronous copy. Copies take turns at the bandwidth, and then each takes its latency. */
struct copy {
    uint32_t issue; /* the segment at whose end it starts */
    double bytes;   /* 1 if not known */
    double latency_ns;
    double arrived_by_ns;
    bool was_awaited; /* then it arrived at `arrived_by_ns` exactly */
};

struct model_lane {
    uint32_t first; /* its segments */
    uint32_t end;
    uint32_t in_selection;
    uint32_t block;
    uint32_t group; /* its role, or the group of lanes that run the same sites */
    uint32_t pool;
    double slowness; /* in a pool: its time for a task, over the pool's mean */
};

/* Lanes that each take the next task when they are free. A task is a wait and what follows it. */
struct pool {
    uint32_t first; /* in `tasks` */
    uint32_t end;
};

struct message {
    uint64_t id;
    double bytes;
};

struct model {
    const struct selection *selection;
    int64_t base_ns;
    bool has_start;   /* it begins where the kernel does, so every queue begins empty */
    bool needs_start; /* some of its dependencies were found by counting from there */
    bool is_dynamic;  /* it has pools or tickets, and a replay with them agrees with the run */
    bool failed;
    double first_ns;
    double last_ns;
    double copy_ns_per_byte;
    struct vector segments; /* struct segment, by lane and time */
    struct vector lanes;    /* struct model_lane */
    struct vector messages;
    struct vector needs;
    struct vector signals;
    struct vector counters;
    struct vector copies;
    struct vector pools;
    struct vector tasks; /* uint32_t: the first segment of each */
};

enum { MAX_MODELS = 1024 };

/* Appends the selection's models: one for each launch in each piece. Returns false if memory ran
 * out, as does the next. */
bool models_make(const struct selection *selection, struct vector *models);

/* Finds the dependencies of the waits. It may drop models that cannot show them. */
bool models_fit(struct vector *models);
void model_free(struct model *model);
void models_free(struct vector *models);

/* Turns a lane's events into segments, which it appends to the model's. */
void model_add_segments(struct model *model, const struct lane_event *events, size_t count,
                        struct selection_piece piece);

/* Appends a copy of the item, and returns its index. If memory runs out, it sets `failed`. */
static inline uint32_t model_append_sized(struct model *model, struct vector *vector,
                                          const void *item, size_t size)
{
    if ((vector->count == vector->capacity && !vector_reserve_sized(vector, 1, size)) ||
        !vector->items) {
        model->failed = true;
        return NONE;
    }
    memcpy((char *)vector->items + vector->count * size, item, size);
    return (uint32_t)vector->count++;
}

#define model_append(model, vector, item) model_append_sized(model, vector, &(item), sizeof(item))

static inline struct segment *model_segment(const struct model *model, uint32_t index)
{
    return vector_at(&model->segments, struct segment, index);
}

static inline struct model_lane *model_lane(const struct model *model, uint32_t index)
{
    return vector_at(&model->lanes, struct model_lane, index);
}

static inline double segment_ns(const struct segment *segment)
{
    return segment->end_ns - segment->start_ns;
}

/* Returns the untraced time since the lane's previous segment. */
static inline double segment_gap_ns(const struct segment *segment)
{
    return segment->is_first ? 0 : segment->start_ns - segment[-1].end_ns;
}

#endif
