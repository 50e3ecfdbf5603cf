/* What is known of each communicator, kept in one of its attributes. */
#ifndef GPUTAP_MPI_COMMUNICATOR_H
#define GPUTAP_MPI_COMMUNICATOR_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define EACH_COLLECTIVE(X)                                                                     \
    X(Barrier) X(Broadcast) X(Reduce) X(AllReduce) X(Gather) X(Gatherv) X(Scatter) X(Scatterv) \
    X(AllGather) X(AllGatherv) X(AlltoAll) X(AlltoAllv) X(ReduceScatter) X(Scan) X(Exscan)
/* clang-format on */

#define AS_CONSTANT(name) COLLECTIVE_##name,
enum collective { EACH_COLLECTIVE(AS_CONSTANT) COLLECTIVES };

struct communicator {
    uint64_t id;
    int rank;
    int ranks;
    bool is_inter;

    /* Its id is unique if its creation was seen. Otherwise the id only hashes its members. */
    bool is_unique;

    /* These need no lock, since MPI forbids concurrent collective calls on one communicator. */
    uint64_t begun[COLLECTIVES];
    uint64_t children;

    struct subgroup *subgroups; /* private */
};

/* communicator_find finds nothing before the first of these, or after the second. */
void communicators_start(void);
void communicators_stop(void);

/* Returns NULL if calls on `comm` cannot be traced. The result lives as long as `comm`. */
struct communicator *communicator_find(MPI_Comm comm);

/* Gives an id to the result of a call that is collective over `parent`. `child` may be
 * MPI_COMM_NULL. */
void communicator_add_child(MPI_Comm parent, MPI_Comm child);

/* Does the same for a call that only the child's members make. */
void communicator_add_subgroup(MPI_Comm parent, int tag, MPI_Comm child);

/* While this is on, a duplicate that this thread starts to make gets an id. */
void communicator_expect_duplicate(bool expecting);

#endif
