/* The stand-in runtime's one graph: a list of host nodes and kernels, which a capture fills. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>

#include "real_nccl/kernel.h"
#include "stand_in/stand_in.h"

/* Most of these have no use for most of their arguments, whose names are the vendor's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

enum { MAX_NODES = 32 };

struct CUgraphNode_st {
    struct kernel *kernel; /* or NULL */
    cudaHostFn_t function;
    void *argument;
};

static struct CUgraph_st {
    struct CUgraphNode_st nodes[MAX_NODES], destructors[MAX_NODES];
    size_t node_count, destructor_count;
    bool is_captured;
} graph;

static void add(struct CUgraphNode_st *nodes, size_t *count, struct CUgraphNode_st node)
{
    REQUIRE(graph.is_captured && *count < MAX_NODES);
    nodes[(*count)++] = node;
}

bool graph_takes_kernel(struct kernel *kernel)
{
    if (graph.is_captured)
        add(graph.nodes, &graph.node_count, (struct CUgraphNode_st){.kernel = kernel});
    return graph.is_captured;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument)
{
    add(graph.nodes, &graph.node_count, (struct CUgraphNode_st){NULL, function, argument});
    return cudaSuccess;
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object, void *argument, cudaHostFn_t destroy,
                                 unsigned references, unsigned flags)
{
    add(graph.destructors, &graph.destructor_count,
        (struct CUgraphNode_st){NULL, destroy, argument});
    *object = NULL;
    return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t owner, cudaUserObject_t object, unsigned count,
                                      unsigned flags)
{
    return cudaSuccess;
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t owner,
                                        const cudaGraphNode_t *before, size_t count,
                                        cudaEvent_t event)
{
    *node = NULL;
    return cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *nodes,
                                                const cudaGraphEdgeData *edges, size_t count,
                                                unsigned flags)
{
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    graph = (struct CUgraph_st){.is_captured = true};
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *captured)
{
    graph.is_captured = false;
    *captured = &graph;
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *captured,
                                     const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges,
                                     size_t *count)
{
    *status = graph.is_captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    if (id)
        *id = 1;
    if (captured)
        *captured = &graph;
    if (count)
        *count = 0;
    return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t owner, cudaGraphNode_t *nodes, size_t *count)
{
    REQUIRE(*count >= graph.node_count);
    for (*count = 0; *count < graph.node_count; ++*count)
        nodes[*count] = &graph.nodes[*count];
    return cudaSuccess;
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type)
{
    *type = node->kernel ? cudaGraphNodeTypeKernel : cudaGraphNodeTypeHost;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *runnable, cudaGraph_t owner,
                                          unsigned long long flags)
{
    *runnable = (void *)owner;
    return cudaSuccess;
}

static void *run_host_nodes(void *unused)
{
    for (size_t i = 0; i < graph.node_count; i++)
        if (graph.nodes[i].function)
            graph.nodes[i].function(graph.nodes[i].argument);
    return unused;
}

/* CUDA runs host nodes on a thread of its own. */
cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run_host_nodes, NULL) == 0);
    pthread_join(thread, NULL);
    for (size_t i = 0; i < graph.node_count; i++)
        if (graph.nodes[i].kernel)
            kernel_queue(graph.nodes[i].kernel);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable)
{
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t owner)
{
    for (size_t i = 0; i < graph.destructor_count; i++)
        graph.destructors[i].function(graph.destructors[i].argument);
    for (size_t i = 0; i < graph.node_count; i++)
        free(graph.nodes[i].kernel);
    return cudaSuccess;
}

/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
