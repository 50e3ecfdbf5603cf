/* NCCL's record handler. It dispatches each record by type, and takes the simple ones itself. */
#include <gputap/gputap.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/nccl/state.h"

/* There can be this many open spans only if their stops were lost. */
enum { MAX_SPANS = 1 << 17 };

static void start_call(struct nccl *nccl, const struct host_record *record);
static void stop_call(struct nccl *nccl, const struct host_record *record);

/* The categories and names are those of NVIDIA's example plugin. */
static const struct type {
    void (*start)(struct nccl *nccl, const struct host_record *record);
    void (*advance)(struct nccl *nccl, const struct host_record *record); /* a state or the stop */
    const char *category;
    const char *name; /* NULL to use the name of NCCL's function */
} types[NCCL_TYPES] = {
    [NCCL_GROUP] = {start_call, stop_call, "GROUP", "Group"},
    [NCCL_GROUP_API] = {start_call, stop_call, "GROUP_API", "Group API"},
    [NCCL_COLL_API] = {start_call, stop_call, "COLL_API", NULL},
    [NCCL_P2P_API] = {start_call, stop_call, "P2P_API", NULL},
    [NCCL_KERNEL_LAUNCH] = {start_call, stop_call, "KERNEL_LAUNCH", "KernelLaunch"},
    [NCCL_CE_SYNC] = {start_call, stop_call, "CE_SYNC", "CeSync"},
    [NCCL_CE_BATCH] = {start_call, stop_call, "CE_BATCH", "CeBatch"},
    [NCCL_COLL] = {nccl_start_task, nccl_stop_task, NULL, NULL},
    [NCCL_P2P] = {nccl_start_task, nccl_stop_task, NULL, NULL},
    [NCCL_CE_COLL] = {nccl_start_task, nccl_stop_task, NULL, NULL},
    [NCCL_KERNEL_CH] = {nccl_start_channel, nccl_end_channel, NULL, NULL},
    [NCCL_PROXY_OP] = {nccl_start_proxy_op, nccl_advance_proxy_op, NULL, NULL},
    [NCCL_PROXY_STEP] = {nccl_start_step, nccl_advance_step, NULL, NULL},
    [NCCL_NET_PLUGIN] = {nccl_start_net_work, stop_call, NULL, NULL},
    [NCCL_PROXY_CTRL] = {NULL, nccl_advance_control, NULL, NULL},
};

static void start_call(struct nccl *nccl, const struct host_record *record)
{
    const struct type *type = &types[nccl_type_of(record->id)];
    struct span *span = nccl_add_span(nccl, record);
    if (span && type->name) {
        span->site = nccl_fixed_site(nccl, type->category, type->name);
    } else if (span) {
        const struct nccl_function *function = (const void *)(record + 1);
        span->site = catalog_add_site(
            nccl->catalog,
            (struct site){.name = function->name, .group = type->category, .origin = ORIGIN_HOST});
        nccl_count_call(nccl, record);
        if (!(record->id & NCCL_CAPTURED))
            *nccl_recent_call(nccl, record->id) =
                (struct recent_call){record->id, record->parent, record->time_ns};
    }
}

/* The track is chosen here: before version 4, a group starts before its communicator is known. */
static void stop_call(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_span_of(nccl, record);
    if (!span)
        return;

    struct comm *comm = id_map_find(&nccl->comms, span->context);
    if (comm && nccl_type_of(record->id) == NCCL_KERNEL_LAUNCH) {
        comm->launch_group = span->parent;
        comm->launch_ns = record->time_ns - span->since_ns;
    }
    if (span->track == NONE)
        span->track = nccl_track(nccl, comm, TRACK_CALLS);

    nccl_end_phase(nccl, span, record->time_ns, (struct event){.bytes = span->amount});
    nccl_drop_span(nccl, record->id);
}

static void take(void *state, const struct host_record *record)
{
    const struct type *type = &types[nccl_type_of(record->id)];
    ((uint8_t)record->small == NCCL_START ? type->start : type->advance)(state, record);
}

static void records_lost(void *state)
{
    ((struct nccl *)state)->lost_until_ns = clock_now_ns() + QUICK_CLOCK_ERROR_NS;
}

/* NCCL's calls write nothing during a pause, so it counts as a loss once NCCL is in use. */
static void set_paused(void *state, bool paused)
{
    (void)paused;
    if (((struct nccl *)state)->has_had_comm)
        records_lost(state);
}

static void end_drain(void *state, bool thorough, int64_t began_ns)
{
    struct nccl *nccl = state;
    if (nccl->spans.count > MAX_SPANS) {
        sink_add_count(nccl->sink, COUNTER_UNPAIRED, nccl->spans.count);
        nccl_drop_all_spans(nccl);
        records_lost(nccl);
    }

    EACH_COMM (nccl, comm) {
        nccl_follow_mask(nccl, comm);
        if (thorough) {
            nccl_finish_quiet_tasks(nccl, comm, began_ns);
            nccl_count_unanswered(nccl, comm, began_ns);
        }
        nccl_emit_launches(nccl, comm, thorough ? began_ns : 0);
    }
    nccl->round++;
    track_batches_flush(&nccl->batches);
}

static void *open_nccl(struct host_threads *threads)
{
    struct nccl *nccl = calloc(1, sizeof *nccl);
    if (!nccl)
        return NULL;

    nccl->threads = threads;
    nccl->catalog = threads->catalog;
    nccl->sink = nccl->batches.sink = threads->sink;
    nccl->pid = getpid();
    nccl->set_mask = GT_NCCL_MASK_INITIAL;
    return nccl;
}

/* Lists each communicator's oldest unfinished operations, and a span for each that is running. */
static void list_open(void *state, struct vector *spans, struct vector *operations)
{
    struct nccl *nccl = state;
    vector_each (&nccl->left_open, const struct operation, operation)
        operations_add(operations, operation);
    vector_each (&nccl->left_open_spans, const struct instance, span)
        instances_add(spans, span);
    EACH_COMM (nccl, comm)
        nccl_list_tasks(nccl, comm, false, operations, spans);
}

static void close_nccl(void *state)
{
    struct nccl *nccl = state;
    nccl_end_all(nccl);
    nccl_drop_all_spans(nccl);
    id_map_free(&nccl->tasks);
    vector_free(&nccl->left_open);
    vector_free(&nccl->left_open_spans);
    vector_free(&nccl->shares);
    vector_free(&nccl->parts);
    table_free(&nccl->fixed_sites);
    track_batches_free(&nccl->batches);
    buffer_free(&nccl->details);
    free(nccl);
}

const struct record_handler nccl_handler = {
    .type = NCCL_RECORD,
    .open = open_nccl,
    .take = take,
    .close = close_nccl,
    .records_lost = records_lost,
    .end_drain = end_drain,
    .pause = set_paused,
    .list_open = list_open,
    .finish = nccl_settle_all,
};
