/* The operations of all ranks, arranged for matching: by communicator, rank and function. */
#ifndef ANALYSIS_COLLECTIVES_RANKS_H
#define ANALYSIS_COLLECTIVES_RANKS_H

#include "analysis/collectives/operations.h"
#include "base/phrase.h"

/* A member of a communicator whose trace is here. */
struct rank {
    uint32_t number; /* in the catalog */
    const struct member *member;
    const struct process *process;
    const struct device *device; /* or NULL */
    int64_t global;
    struct vector strands; /* const struct strand * */
};

struct communicator {
    uint64_t id;
    const char *name;
    uint32_t size; /* 0 if unknown, like the nodes */
    uint32_t nodes;
    struct rank *ranks; /* in order */
    size_t count;
    bool repeats_a_rank; /* as when two runs' traces are mixed; then it is not matched */
};

struct ranks {
    const struct operations *operations;
    struct vector all;           /* struct rank, by communicator */
    struct vector by_member;     /* struct rank * */
    struct vector communicators; /* struct communicator */
    float long_wait_ns;          /* from which a wait is a hang */
};

/* Returns false if memory ran out. Free it either way. */
bool ranks_arrange(struct ranks *ranks, const struct operations *operations);
void ranks_free(struct ranks *ranks);

static inline const struct rank *ranks_of_member(const struct ranks *ranks, uint32_t member)
{
    return member == NONE ? NULL : *vector_at(&ranks->by_member, struct rank *, member);
}

/* Whether they are one GPU of one process, in two communicators. MPI's members have no device. */
static inline bool rank_is_same(const struct rank *a, const struct rank *b)
{
    return a->process == b->process &&
           (a->device && b->device ? a->device == b->device : a->global == b->global);
}

/* These give "rank 2 (host node7, GPU 1 at 0000:3b:00.0)", and its part "1 at 0000:3b:00.0". */
struct phrase rank_describe(const struct rank *rank, bool starts_sentence);
struct phrase rank_describe_gpu(const struct rank *rank);

/* These return NULL if there is none. */
const struct rank *communicator_rank(const struct communicator *communicator, int64_t rank);

/* The other rank's strand that matches this one of `own`: the same function, or a pair's other end,
 * which may be in the strand for unknown peers. */
const struct strand *rank_match(const struct ranks *ranks, const struct rank *other,
                                const struct rank *own, const struct strand *strand);

/* A finished or open operation. */
const struct history_entry *strand_find(const struct strand *strand, uint64_t sequence);
bool strand_has_entered(const struct strand *strand, uint64_t sequence);

#define rank_each_sequence(rank, each)                                 \
    vector_each (&(rank)->strands, const struct strand *, each##_slot) \
        for (const struct strand *each = *each##_slot; each; each = NULL)

#define communicator_each(communicator, each)             \
    for (const struct rank *each = (communicator)->ranks; \
         each < (communicator)->ranks + (communicator)->count; each++)

#endif
