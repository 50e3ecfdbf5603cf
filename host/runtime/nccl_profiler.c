/* Implements the NCCL profiler's init and finalize. Each communicator calls gt_init once. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/hooks.h"
#include "runtime/runtime.h"
#include "source/nccl/calls.h"
#include "source/nccl/contexts.h"
#include "source/nccl/copies.h"
#include "source/nccl/nccl.h"

/* The tick of every AMD GPU that RCCL supports, for when HIP does not give it. */
static const double RCCL_NS_PER_TICK = 10;

static const char DEFAULT_TRACE[] = "gputap-nccl/rank-%r.gtap";

/* The calling thread, the proxy, and the one that runs a graph's host callbacks. */
enum { NCCL_THREADS = 3 };

struct request {
    struct pipeline *pipeline;
    struct nccl_comm_setup setup;
    const char *dump_base;
    bool done;
};

static void describe_gpu(struct nccl_comm_setup *setup, struct backend_device *gpu)
{
    *gpu = (struct backend_device){.backend = &cuda_backend};
    gt_status status = cuda_backend.describe_current(gpu);
    if (status == GT_ERROR_UNAVAILABLE) {
        *gpu = (struct backend_device){.backend = &hip_backend};
        status = hip_backend.describe_current(gpu);
        setup->is_rccl = status != GT_ERROR_UNAVAILABLE;
    }

    setup->gpu = status == GT_OK ? gpu : NULL;
    setup->ns_per_tick = 1;
    if (setup->is_rccl && setup->version >= 4)
        setup->ns_per_tick = setup->gpu ? gpu->ns_per_tick : RCCL_NS_PER_TICK;
}

static void add_comm(void *argument)
{
    struct request *request = argument;
    struct pipeline *pipeline = request->pipeline;

    if (request->dump_base && !pipeline->nccl_dump) {
        if (nccl_dump_open(request->dump_base, &pipeline->catalog, &pipeline->nccl_dump) == GT_OK)
            pipeline->statistics.sink.next = nccl_dump_sink(pipeline->nccl_dump);
        else
            log_warning("there will be no NCCL dump: %s", gt_last_error());
    }

    if (request->setup.version < 4)
        request->setup.rank =
            (uint32_t)catalog_process(&pipeline->catalog, pipeline->process)->rank;
    request->setup.keeps_ticks = pipeline->nccl_dump && request->setup.version >= 4;
    request->done =
        nccl_add_comm(host_threads_state(&pipeline->host_threads, &nccl_handler), &request->setup);
}

static void end_comm(void *argument)
{
    struct request *request = argument;
    struct nccl *nccl = host_threads_state(&request->pipeline->host_threads, &nccl_handler);
    request->done = nccl_end_comm(nccl, request->setup.context);
}

/* Runs `call` on the polling thread, and returns what it left in request->done. */
static bool ask(void (*call)(void *), struct request *request)
{
    struct runtime *runtime;
    if (runtime_enter(&runtime) != GT_OK)
        return false;

    request->pipeline = runtime->pipeline;
    if (runtime->pipeline)
        poller_call(&runtime->pipeline->poller, call, request);
    if (runtime->pipeline && runtime->pipeline->nccl_dump && call == end_comm)
        nccl_dump_wait(runtime->pipeline->nccl_dump);
    runtime_unlock();
    return request->done;
}

/* Tests for NVIDIA's example plugin look for this line. Before version 4 there is no logger. */
static void log_init(const struct nccl_comm_setup *setup, nccl_logger *logger)
{
    const char *level = text_of_variable("NCCL_DEBUG");
    if (logger)
        logger(NCCL_LOG_INFO, NCCL_LOG_INIT, "gputap", __LINE__,
               "PROFILER/Plugin: init commName: %s commHash: %" PRIu64 " nranks: %d rank: %d",
               text_or_empty(setup->name), setup->hash, (int)setup->ranks, (int)setup->rank);
    else if (level && (strcasecmp(level, "INFO") == 0 || strcasecmp(level, "TRACE") == 0))
        log_warning("PROFILER/Plugin: init, through version %d of the interface", setup->version);
}

/* This always reports success. If tracing cannot start, the context is NULL, so NCCL's events are
 * ignored and no finalize comes. The mask is then left alone, since all communicators share it. */
static int init(void **context, int *mask, struct nccl_comm_setup setup, nccl_logger *logger)
{
    struct backend_device gpu;
    struct request request = {.setup = setup,
                              .dump_base = text_of_variable("NCCL_PROFILE_DUMP_FILE")};
    struct gt_config config = {.size = sizeof config,
                               .trace = request.dump_base ? NULL : DEFAULT_TRACE};

    *context = NULL;
    log_init(&setup, logger);
    if (gt_init(&config) != GT_OK)
        return 0;

    request.setup.shared_mask = mask;
    request.setup.mask_text = text_of_variable(NCCL_MASK_VARIABLE);
    request.setup.dda_is_off = text_compare(text_of_variable("RCCL_DDA_ENABLE"), "0") == 0;
    describe_gpu(&request.setup, &gpu);
    request.setup.context = nccl_context_open(&request.setup);
    if (!ask(add_comm, &request)) {
        nccl_context_close(request.setup.context);
        gt_shutdown();
        return 0;
    }

    nccl_copies_open(&request.setup);
    host_rings_prepare(NCCL_THREADS);
    *context = (void *)request.setup.context;
    return 0;
}

static int finalize(void *context)
{
    nccl_copies_close((uintptr_t)context);
    nccl_context_close((uintptr_t)context);
    if (ask(end_comm, &(struct request){.setup.context = (uintptr_t)context}))
        gt_shutdown();
    return 0;
}

#define DEFINE_OLD_INIT(number)                                                        \
    static int init_v##number(void **context, int *mask)                               \
    {                                                                                  \
        return init(context, mask, (struct nccl_comm_setup){.version = number}, NULL); \
    }

#define DEFINE_INIT(number, ...)                                                           \
    static int init_v##number(void **context, __VA_ARGS__, int nodes, int ranks, int rank, \
                              nccl_logger *logger)                                         \
    {                                                                                      \
        struct nccl_comm_setup setup = {.version = number,                                 \
                                        .name = name,                                      \
                                        .hash = hash,                                      \
                                        .nodes = (uint32_t)nodes,                          \
                                        .ranks = (uint32_t)ranks,                          \
                                        .rank = (uint32_t)rank};                           \
        return init(context, mask, setup, logger);                                         \
    }

DEFINE_OLD_INIT(1)
DEFINE_OLD_INIT(2)
DEFINE_OLD_INIT(3)
DEFINE_INIT(4, int *mask, const char *name, uint64_t hash)
DEFINE_INIT(5, uint64_t hash, int *mask, const char *name)
DEFINE_INIT(6, uint64_t hash, int *mask, const char *name)
DEFINE_INIT(7, uint64_t hash, int *mask, const char *name)

/* The options are left as they are: with them, NCCL would read clocks and launch kernels for us. */
static int init_v8(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                   int rank, nccl_logger *logger, void *options)
{
    (void)options;
    struct nccl_comm_setup setup = {.version = 8,
                                    .name = name,
                                    .hash = hash,
                                    .nodes = (uint32_t)nodes,
                                    .ranks = (uint32_t)ranks,
                                    .rank = (uint32_t)rank};
    return init(context, mask, setup, logger);
}

void gt_private_nccl_profiler(struct nccl_profiler *profiler, int version)
{
    static const struct nccl_profiler inits[NCCL_NEWEST_VERSION] = {
        {.init_v1 = init_v1}, {.init_v1 = init_v2}, {.init_v1 = init_v3}, {.init_v4 = init_v4},
        {.init_v5 = init_v5}, {.init_v5 = init_v6}, {.init_v5 = init_v7}, {.init_v8 = init_v8}};

    nccl_calls_fill(profiler, version);
    profiler->name = "gputap";
    profiler->init_v8 = inits[version - 1].init_v8;
    profiler->finalize = finalize;
}
