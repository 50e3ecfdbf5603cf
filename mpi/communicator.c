/* Gives a communicator the same id on all its ranks, with no communication.
 *
 * The id is a hash of the parent's id, of how many children the parent had before, and of the
 * members. Ranks agree on the order in which they make one communicator's children. They need not
 * agree on the order in which they first use them, with threads or non-blocking calls. */
#include "communicator.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

/* How often MPI_Comm_create_group was called on a parent with one tag and group. */
struct subgroup {
    struct subgroup *next;
    uint64_t hash;
    uint64_t made;
};

enum { SEED_WORLD = 1, SEED_SELF, SEED_UNSEEN };

static int key = MPI_KEYVAL_INVALID;
static MPI_Group world;
static _Thread_local bool expecting_duplicate;

/* This guards `subgroups`, and the first use of an unseen communicator by several threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash * 0x9e3779b97f4a7c15 + value + 1) * 0xbf58476d1ce4e5b9;
    return hash ^ hash >> 31;
}

/* Hashes in the world ranks of the first `limit` members. Each costs Open MPI a search. */
static uint64_t mix_members(uint64_t hash, MPI_Comm comm, int limit)
{
    MPI_Group group;
    if (PMPI_Comm_group(comm, &group) != MPI_SUCCESS)
        return hash;

    int ranks;
    PMPI_Group_size(group, &ranks);
    for (int rank = 0; rank < ranks && rank < limit; rank++) {
        int world_rank = MPI_UNDEFINED;
        PMPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
        hash = mix(hash, (uint64_t)world_rank);
    }

    PMPI_Group_free(&group);
    return hash;
}

static struct communicator *attach(MPI_Comm comm, uint64_t id, bool is_unique)
{
    struct communicator *communicator = calloc(1, sizeof *communicator);
    if (!communicator)
        return NULL;

    int is_inter = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_rank(comm, &communicator->rank);
    PMPI_Comm_size(comm, &communicator->ranks);
    communicator->id = id;
    communicator->is_inter = is_inter;
    communicator->is_unique = is_unique;

    if (PMPI_Comm_set_attr(comm, key, communicator) == MPI_SUCCESS)
        return communicator;
    free(communicator);
    return NULL;
}

static bool is_traceable(MPI_Comm comm)
{
    return key != MPI_KEYVAL_INVALID && comm && comm != MPI_COMM_NULL;
}

static struct communicator *attached(MPI_Comm comm)
{
    struct communicator *communicator;
    int found = 0;
    if (is_traceable(comm))
        PMPI_Comm_get_attr(comm, key, &communicator, &found);
    return found ? communicator : NULL;
}

/* The result of MPI_Comm_idup may not be touched until it is complete, so it gets its attribute
 * here. Other copies are refused, since Open MPI also makes one in MPI_Comm_create_group. */
static int on_copy(MPI_Comm comm, int keyval, void *context, void *value, void *copy, int *copied)
{
    (void)comm, (void)keyval, (void)context;

    struct communicator *parent = value;
    struct communicator *child = NULL;
    if (expecting_duplicate && parent->is_unique) {
        uint64_t id = mix(parent->id, parent->children++);
        if ((child = malloc(sizeof *child)))
            *child = (struct communicator){
                .id = id, .rank = parent->rank, .ranks = parent->ranks, .is_unique = true};
    }

    *(void **)copy = child;
    *copied = child != NULL;
    return MPI_SUCCESS;
}

void communicator_expect_duplicate(bool expecting)
{
    expecting_duplicate = expecting;
}

static int on_free(MPI_Comm comm, int keyval, void *value, void *context)
{
    (void)comm, (void)keyval, (void)context;

    struct communicator *communicator = value;
    for (struct subgroup *next, *subgroup = communicator->subgroups; subgroup; subgroup = next) {
        next = subgroup->next;
        free(subgroup);
    }
    free(communicator);
    return MPI_SUCCESS;
}

void communicators_start(void)
{
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Comm_create_keyval(on_copy, on_free, &key, NULL);

    int ranks;
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    attach(MPI_COMM_WORLD, mix(SEED_WORLD, (uint64_t)ranks), true);
    attach(MPI_COMM_SELF, mix_members(SEED_SELF, MPI_COMM_SELF, 1), true);
}

void communicators_stop(void)
{
    if (attached(MPI_COMM_WORLD))
        PMPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    PMPI_Comm_free_keyval(&key);
    PMPI_Group_free(&world);
}

struct communicator *communicator_find(MPI_Comm comm)
{
    struct communicator *communicator = attached(comm);
    if (communicator || !is_traceable(comm))
        return communicator;

    uint64_t id = mix_members(SEED_UNSEEN, comm, INT_MAX);
    pthread_mutex_lock(&lock);
    if (!(communicator = attached(comm)))
        communicator = attach(comm, id, false);
    pthread_mutex_unlock(&lock);
    return communicator;
}

/* The children of one call are disjoint, so their first members tell them apart. */
void communicator_add_child(MPI_Comm parent, MPI_Comm child)
{
    struct communicator *known = attached(parent);
    if (!known || !known->is_unique)
        return;

    uint64_t call = mix(known->id, known->children++);
    if (child != MPI_COMM_NULL)
        attach(child, mix_members(call, child, 1), true);
}

static struct subgroup *subgroup_of(struct communicator *parent, uint64_t hash)
{
    struct subgroup **link = &parent->subgroups;
    while (*link && (*link)->hash != hash)
        link = &(*link)->next;

    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->hash = hash;
    return *link;
}

void communicator_add_subgroup(MPI_Comm parent, int tag, MPI_Comm child)
{
    struct communicator *known = attached(parent);
    if (!known || !known->is_unique || child == MPI_COMM_NULL)
        return;

    uint64_t hash = mix_members(mix(~known->id, (uint64_t)tag), child, INT_MAX);
    pthread_mutex_lock(&lock);
    struct subgroup *subgroup = subgroup_of(known, hash);
    if (subgroup)
        attach(child, mix(hash, subgroup->made++), true);
    pthread_mutex_unlock(&lock);
}
