/* Wraps the calls that create a communicator, so as to give it an id. They get no span. */
#include "call.h"

#define CONSTRUCTOR(name, parameters, arguments)                      \
    int MPI_##name(MPI_Comm parent, LIST parameters, MPI_Comm *child) \
    {                                                                 \
        int result = PMPI_##name(parent, LIST arguments, child);      \
        if (result == MPI_SUCCESS)                                    \
            communicator_add_child(parent, *child);                   \
        return result;                                                \
    }

CONSTRUCTOR(Comm_dup_with_info, (MPI_Info info), (info))
CONSTRUCTOR(Comm_create, (MPI_Group group), (group))
CONSTRUCTOR(Comm_split, (int color, int key), (color, key))
CONSTRUCTOR(Comm_split_type, (int type, int key, MPI_Info info), (type, key, info))
CONSTRUCTOR(Cart_create, (int axes, const int sizes[], const int periodic[], int reorder),
            (axes, sizes, periodic, reorder))
CONSTRUCTOR(Cart_sub, (const int kept[]), (kept))
CONSTRUCTOR(Graph_create, (int nodes, const int index[], const int edges[], int reorder),
            (nodes, index, edges, reorder))
CONSTRUCTOR(Dist_graph_create,
            (int count, const int sources[], const int degrees[], const int targets[],
             const int weights[], MPI_Info info, int reorder),
            (count, sources, degrees, targets, weights, info, reorder))
CONSTRUCTOR(Dist_graph_create_adjacent,
            (int ins, const int sources[], const int in_weights[], int outs, const int targets[],
             const int out_weights[], MPI_Info info, int reorder),
            (ins, sources, in_weights, outs, targets, out_weights, info, reorder))

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
    int result = PMPI_Comm_create_group(comm, group, tag, newcomm);
    if (result == MPI_SUCCESS)
        communicator_add_subgroup(comm, tag, *newcomm);
    return result;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    int result = PMPI_Comm_dup(comm, newcomm);
    if (result == MPI_SUCCESS)
        communicator_add_child(comm, *newcomm);
    return result;
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request)
{
    communicator_expect_duplicate(true);
    int result = PMPI_Comm_idup(comm, newcomm, request);
    communicator_expect_duplicate(false);
    return result;
}
