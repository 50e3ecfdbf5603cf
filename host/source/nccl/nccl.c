/* Communicators, the events of the calling thread, and which file takes each other record. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/nccl/state.h"

/* Only spans whose stops were lost can gather to this many. */
enum { MAX_SPANS = 1 << 17, MAX_LEFT_OPEN = 1 << 12 };

struct fixed_site {
    const char *names[2];
    uint32_t number; /* + 1 */
};

static struct nccl *nccl_of(struct host_guest *guest)
{
    return CONTAINER_OF(guest, struct nccl, guest);
}

uint32_t nccl_fixed_site(struct nccl *nccl, const char *category, const char *name)
{
    const char *names[] = {category, name};
    struct fixed_site *site =
        table_row(&nccl->fixed_sites, table_intern(&nccl->fixed_sites, (const void *)names,
                                                   sizeof names, sizeof *site));
    if (site && !site->number) {
        bool on_gpu = text_compare(category, "GPU") == 0;
        struct site entry = {
            .name = name, .group = category, .origin = on_gpu ? ORIGIN_GPU : ORIGIN_HOST};
        site->number = catalog_add_site(nccl->catalog, entry) + 1;
    }
    return site ? site->number - 1 : NONE;
}

uint32_t nccl_track(struct nccl *nccl, struct comm *comm, unsigned track)
{
    static const char *const names[] = {"calls", "GPU", "proxy", "proxy for other processes"};
    if (!comm || comm->tracks[track])
        return comm ? comm->tracks[track] - 1 : NONE;

    char what[32];
    if (track < TRACK_CHANNEL)
        snprintf(what, sizeof what, "%s", names[track]);
    else
        snprintf(what, sizeof what, "channel %u%s", (track - TRACK_CHANNEL) % NCCL_CHANNELS,
                 track >= TRACK_NETWORK ? " network" : "");

    char name[96];
    snprintf(name, sizeof name, NCCL_TRACK_PREFIX "%" PRIx64 " rank %u %s", comm->setup.hash,
             comm->setup.rank, what);
    bool on_gpu = track == TRACK_GPU || (track >= TRACK_CHANNEL && track < TRACK_NETWORK);
    struct track entry = {.name = name,
                          .role = track == TRACK_DETACHED ? "detached" : NULL,
                          .number = track,
                          .process = nccl->threads->process,
                          .device = comm->device,
                          .member_plus_one = comm->member + 1,
                          .origin = on_gpu ? ORIGIN_GPU : ORIGIN_HOST};
    uint32_t number = catalog_add_track(nccl->catalog, entry);
    comm->tracks[track] = comm->member == NONE ? 0 : number + 1;
    return number;
}

void nccl_identify(struct nccl *nccl, struct comm *comm, uint64_t hash, uint32_t rank)
{
    if (comm->member != NONE)
        return;

    comm->setup.hash = hash;
    comm->setup.rank = rank;
    comm->member =
        catalog_add_member(nccl->catalog, (struct member){
                                              .key = {hash, nccl->threads->process, rank},
                                              .name = comm->setup.name,
                                              .size = comm->setup.ranks,
                                              .nodes = comm->setup.nodes,
                                              .device = comm->device,
                                          });

    struct vector early = comm->early;
    comm->early = (struct vector){0};
    vector_each (&early, const struct host_record, record)
        nccl_advance_control(nccl, record);
    vector_free(&early);
}

static void start_call(struct nccl *nccl, const struct host_record *record);
static void stop_call(struct nccl *nccl, const struct host_record *record);

/* The categories and names are those of NVIDIA's example plugin. */
static const struct type {
    void (*start)(struct nccl *nccl, const struct host_record *record);
    void (*advance)(struct nccl *nccl, const struct host_record *record); /* a state or the stop */
    const char *category;
    const char *name; /* NULL for the function's */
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
        const struct nccl_api_call *call = (const void *)(record + 1);
        span->site = catalog_add_site(nccl->catalog, (struct site){.name = call->function.name,
                                                                   .group = type->category,
                                                                   .origin = ORIGIN_HOST});
        if (!call->captured)
            *nccl_recent_call(nccl, record->id) =
                (struct recent_call){record->id, record->parent, record->time_ns};
    }
}

/* The track is found only now: before version 4, a group starts before its communicator is known.
 */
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

static void take(struct host_guest *guest, const struct host_record *record)
{
    const struct type *type = &types[nccl_type_of(record->id)];
    ((uint8_t)record->small == NCCL_START ? type->start : type->advance)(nccl_of(guest), record);
}

static void note_loss(struct host_guest *guest)
{
    nccl_of(guest)->lost_until_ns = clock_now_ns() + QUICK_CLOCK_ERROR_NS;
}

static void end_round(struct host_guest *guest, bool thorough, int64_t began_ns)
{
    struct nccl *nccl = nccl_of(guest);
    if (nccl->spans.count > MAX_SPANS) {
        sink_add_count(nccl->sink, COUNTER_UNPAIRED, nccl->spans.count);
        nccl_drop_all_spans(nccl);
        note_loss(guest);
    }

    if (thorough)
        EACH_COMM (nccl, comm)
            nccl_settle(nccl, comm, began_ns);
    track_batches_flush(&nccl->batches);
}

struct nccl *nccl_open(struct host_threads *threads)
{
    struct nccl *nccl = calloc(1, sizeof *nccl);
    if (!nccl)
        return NULL;

    nccl->guest = (struct host_guest){take, note_loss, end_round};
    nccl->threads = threads;
    nccl->catalog = threads->catalog;
    nccl->sink = nccl->batches.sink = threads->batcher.sink;
    nccl->pid = getpid();
    threads->guest = &nccl->guest;
    return nccl;
}

bool nccl_add_comm(struct nccl *nccl, const struct nccl_comm_setup *setup)
{
    struct comm *comm = calloc(1, sizeof *comm);
    if (!comm || !id_map_add(&nccl->comms, setup->context, comm)) {
        free(comm);
        SAY_ONCE("out of memory: a communicator is not being traced");
        return false;
    }

    comm->setup = *setup;
    comm->setup.name = text_intern(&nccl->catalog->names, setup->name);
    comm->setup.gpu = NULL;
    comm->member = NONE;
    comm->device = setup->gpu
                       ? backend_add_to_catalog(setup->gpu, nccl->catalog, nccl->threads->process)
                       : NONE;
    if (setup->version >= 4)
        nccl_identify(nccl, comm, setup->hash, setup->rank);
    return true;
}

static void end_comm(struct nccl *nccl, struct comm *comm)
{
    nccl_settle(nccl, comm, INT64_MAX);
    if (nccl->left_open.count < MAX_LEFT_OPEN)
        nccl_list_tasks(nccl, comm, true, &nccl->left_open, &nccl->left_open_spans);
    nccl_end_tasks(nccl, comm);
    track_batches_flush(&nccl->batches);

    sink_member_left(nccl->sink, comm->member);

    table_free(&comm->orders);
    vector_free(&comm->early);
    free(comm);
}

bool nccl_end_comm(struct nccl *nccl, uint64_t context)
{
    struct comm *comm = id_map_find(&nccl->comms, context);
    if (comm) {
        nccl_identify(nccl, comm, 0, comm->setup.rank);
        end_comm(nccl, comm);
        id_map_take(&nccl->comms, context);
    }
    return comm != NULL;
}

void nccl_end_all(struct nccl *nccl)
{
    EACH_COMM (nccl, comm)
        nccl_identify(nccl, comm, 0, comm->setup.rank);
    EACH_COMM (nccl, comm)
        end_comm(nccl, comm);
    id_map_free(&nccl->comms);
}

/* NCCL also reports a send for the sake of anything below it. */
static bool reports_sends(int mask)
{
    return mask & (NCCL_BIT(NCCL_P2P) | NCCL_BIT(NCCL_KERNEL_CH) | NCCL_BIT(NCCL_PROXY_OP) |
                   NCCL_BIT(NCCL_PROXY_STEP) | NCCL_BIT(NCCL_NET_PLUGIN));
}

void nccl_set_mask(struct nccl *nccl, int mask)
{
    EACH_COMM (nccl, comm) {
        __atomic_store_n(comm->setup.shared_mask, mask, __ATOMIC_RELAXED);
        if ((mask ^ comm->setup.mask) & NCCL_BIT(NCCL_KERNEL_CH))
            nccl->channels_switched_ns = clock_now_ns();
        nccl->sends_switched |= reports_sends(mask) != reports_sends(comm->setup.mask);
        comm->setup.mask = mask;
    }
}

int nccl_version(const struct nccl *nccl)
{
    int version = 0;
    EACH_COMM (nccl, comm)
        version = MAX(version, comm->setup.version);
    return version;
}

void nccl_list_open(struct nccl *nccl, struct vector *operations, struct vector *spans)
{
    vector_each (&nccl->left_open, const struct operation, operation)
        operations_add(operations, operation);
    vector_each (&nccl->left_open_spans, const struct instance, span)
        instances_add(spans, span);
    EACH_COMM (nccl, comm)
        nccl_list_tasks(nccl, comm, false, operations, spans);
}

void nccl_close(struct nccl *nccl)
{
    nccl->threads->guest = NULL;
    nccl_drop_all_spans(nccl);
    id_map_free(&nccl->tasks);
    vector_free(&nccl->left_open);
    vector_free(&nccl->left_open_spans);
    table_free(&nccl->fixed_sites);
    track_batches_free(&nccl->batches);
    buffer_free(&nccl->details);
    free(nccl);
}
