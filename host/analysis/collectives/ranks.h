/* Arranges all ranks' collectives by communicator, rank and function, so they can be matched. */
#ifndef ANALYSIS_COLLECTIVES_RANKS_H
#define ANALYSIS_COLLECTIVES_RANKS_H

#include "analysis/collectives/operations.h"
#include "base/phrase.h"
#include "base/status.h"

/* A member of a communicator whose trace is here. */
struct rank {
    uint32_t number; /* the member's number in the catalog */
    const struct member *member;
    const struct process *process;
    const struct device *device; /* or NULL */
    int64_t global;              /* its rank in the job */
    struct vector sequences;     /* const struct collective_sequence * */
};

struct communicator {
    uint64_t id;
    const char *name;
    uint32_t size; /* this and `nodes` are 0 if unknown */
    uint32_t nodes;
    struct rank *ranks; /* those with a trace, in order of rank */
    size_t count;
    bool repeats_a_rank; /* as when two runs' traces are mixed; its ranks are then not compared */
};

struct ranks {
    const struct operations *operations;
    struct vector all;           /* struct rank, by communicator */
    struct vector by_member;     /* struct rank * */
    struct vector communicators; /* struct communicator */
    float long_wait_ns;          /* a wait of at least this long is a hang */
};

/* Returns false if memory ran out. Call ranks_free in either case. */
bool ranks_arrange(struct ranks *ranks, const struct operations *operations);
void ranks_free(struct ranks *ranks);

static inline const struct rank *ranks_of_member(const struct ranks *ranks, uint32_t member)
{
    return member == NONE ? NULL : *vector_at(&ranks->by_member, struct rank *, member);
}

/* Whether two members are the same GPU of the same process. MPI's members have no device. */
static inline bool rank_is_same_gpu(const struct rank *a, const struct rank *b)
{
    return a->process == b->process && a->member->gpu_place == b->member->gpu_place &&
           (a->device && b->device ? a->device == b->device : a->global == b->global);
}

/* These give "rank 2 (host node7, GPU 1 at 0000:3b:00.0)", and its part "1 at 0000:3b:00.0". */
struct phrase rank_describe(const struct rank *rank, bool starts_sentence);
struct phrase rank_describe_gpu(const struct rank *rank);

/* Returns the member with this rank in the communicator, or NULL if its trace is not here. */
const struct rank *communicator_rank(const struct communicator *communicator, int64_t rank);

/* Returns the sequence on `other` that matches `calls` on `own`, or NULL. That is the same function
 * or, for a send or receive, the other end, which may be listed under an unknown peer. */
const struct collective_sequence *rank_match(const struct ranks *ranks, const struct rank *other,
                                             const struct rank *own,
                                             const struct collective_sequence *calls);

/* These look for a call by its sequence number, finished or open. `calls` may be NULL. */
const struct history_entry *sequence_find(const struct collective_sequence *calls,
                                          uint64_t sequence);
bool sequence_has_entered(const struct collective_sequence *calls, uint64_t sequence);

#define rank_each_sequence(rank, each)                                                \
    vector_each (&(rank)->sequences, const struct collective_sequence *, each##_slot) \
        for (const struct collective_sequence *each = *each##_slot; each; each = NULL)

#define communicator_each(communicator, each)             \
    for (const struct rank *each = (communicator)->ranks; \
         each < (communicator)->ranks + (communicator)->count; each++)

/* Aligns the ranks' clocks by their matched collectives, where MPI has not already done so. */

/* Sets the alignment of each process in the catalog that has none and can be given one. */
gt_status alignment_derive(const struct operations *operations);

/* Collectives of imported ranks that were numbered by their order in the trace get the first rank's
 * numbers, where their sizes and times agree. The others lose their numbers, and match nothing. */
void renumber_imported(const struct ranks *ranks);

/* Returns the number that a call has after that, or 0 if it matches nothing. */
uint64_t sequence_renumbered(const struct collective_sequence *calls, uint64_t sequence);

/* Where the traces do not say which ranks a communicator has, it may stand for several, such as a
 * job's tensor-parallel groups. This sets each member's `group`. Arrange the ranks again after. */
void divide_imported(const struct ranks *ranks);

#endif
