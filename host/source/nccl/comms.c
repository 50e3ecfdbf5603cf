/* Adds and ends NCCL's communicators, names their tracks, and sets their mask of events. */
#include <gputap/gputap.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "source/nccl/contexts.h"
#include "source/nccl/state.h"

enum { MAX_LEFT_OPEN = 1 << 12 };

enum {
    ALL_TYPES = NCCL_BIT(NCCL_TYPES) - 1,
    CALL_TYPES = NCCL_BIT(NCCL_COLL_API) | NCCL_BIT(NCCL_P2P_API),
    DEFAULT_TYPES = NCCL_BIT(NCCL_COLL) | NCCL_BIT(NCCL_P2P) | NCCL_BIT(NCCL_KERNEL_CH)
};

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

/* Adds the communicator to the catalog once its hash is known, and takes its early records. */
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

/* NCCL also sends the parents of the events in the mask. By default, the API calls are the only
 * parents that are recorded, since the time in the queue is measured from them. */
static int choose_mask(const struct nccl *nccl, const char *text, int version)
{
    uint64_t mask = UINT64_MAX;
    bool given = text && (strcmp(text, "-1") == 0 || text_to_whole(text, &mask));
    if (text && *text && !given)
        LOG_WARNING_ONCE(
            "NCCL_PROFILE_EVENT_MASK is \"%.100s\": expected a whole number, so the default "
            "is used",
            text);
    if (nccl->set_mask != GT_NCCL_MASK_INITIAL) {
        given = true;
        mask = (uint64_t)nccl->set_mask;
    }
    if (!given)
        mask = DEFAULT_TYPES | (version >= 6 ? NCCL_BIT(NCCL_CE_COLL) : 0);

    __atomic_store_n(&nccl_recorded_types, given ? ALL_TYPES : (int)mask | CALL_TYPES,
                     __ATOMIC_RELAXED);
    return nccl_contexts_spare_graphs(!given, (int)(mask & ALL_TYPES));
}

/* Up to 2.30, NCCL's proxy thread can wait for ever for a channel's timestamp if a communicator
 * with graphs has some tasks with channel events and some without. ncclCommDestroy then hangs. */
static int keep_channels(struct nccl *nccl, int mask)
{
    EACH_COMM (nccl, comm) {
        int differs = (mask ^ comm->mask) & NCCL_BIT(NCCL_KERNEL_CH);
        if (differs && comm->has_graphs && comm->setup.version <= 6) {
            log_warning("kernel channels stay %s in NCCL's mask: before NCCL 2.31, switching them "
                        "can hang a job that uses CUDA graphs",
                        comm->mask & differs ? "on" : "off");
            return mask ^ differs;
        }
    }
    return mask;
}

static bool reports_sends(int mask)
{
    return mask & (NCCL_BIT(NCCL_P2P) | NCCL_CHILD_BITS);
}

static void change_mask(struct nccl *nccl, struct comm *comm, int mask)
{
    if ((mask ^ comm->mask) & NCCL_BIT(NCCL_KERNEL_CH))
        nccl->channels_switched_ns = clock_now_ns();
    nccl->sends_switched |= reports_sends(mask) != reports_sends(comm->mask);

    /* Sends that ran under a mask that hid them leave no gap in any sequence. */
    if (comm->setup.version >= 7 && !reports_sends(comm->mask))
        nccl_stamps_distrust(comm, clock_now_ns());
    comm->mask = mask;
}

/* From 2.32, NCCL's RAS client can set the mask of a whole job. */
void nccl_follow_mask(struct nccl *nccl, struct comm *comm)
{
    int mask = __atomic_load_n(comm->setup.shared_mask, __ATOMIC_RELAXED) & ALL_TYPES;
    if (mask == comm->mask)
        return;

    if (mask & ~comm->mask)
        __atomic_store_n(&nccl_recorded_types, ALL_TYPES, __ATOMIC_RELAXED);
    change_mask(nccl, comm, mask);
}

bool nccl_add_comm(struct nccl *nccl, const struct nccl_comm_setup *setup)
{
    struct comm *comm = calloc(1, sizeof *comm);
    if (!comm || !id_map_add(&nccl->comms, setup->context, comm)) {
        free(comm);
        LOG_WARNING_ONCE("out of memory: a communicator is not being traced");
        return false;
    }

    comm->setup = *setup;
    comm->setup.name = text_intern(&nccl->catalog->names, setup->name);
    comm->setup.gpu = NULL;
    comm->mask = keep_channels(nccl, choose_mask(nccl, setup->mask_text, setup->version));
    __atomic_store_n(setup->shared_mask, comm->mask, __ATOMIC_RELAXED);
    TAILQ_INIT(&comm->tasks);
    TAILQ_INIT(&comm->ended);
    TAILQ_INIT(&comm->waiting);
    nccl_count_bypass(nccl, setup);
    nccl->has_had_comm = true;
    comm->member = NONE;
    comm->device = setup->gpu
                       ? backend_add_to_catalog(setup->gpu, nccl->catalog, nccl->threads->process)
                       : NONE;
    if (setup->version >= 4)
        nccl_identify(nccl, comm, setup->hash, setup->rank);
    return true;
}

/* Emits all of the communicator's tasks but the stuck ones, which stay listed as open. */
static void settle_comm(struct nccl *nccl, struct comm *comm)
{
    nccl_identify(nccl, comm, 0, comm->setup.rank);
    nccl_finish_quiet_tasks(nccl, comm, INT64_MAX);
    if (nccl->left_open.count < MAX_LEFT_OPEN)
        nccl_list_tasks(nccl, comm, true, &nccl->left_open, &nccl->left_open_spans);
    nccl_end_tasks(nccl, comm);
    nccl_emit_launches(nccl, comm, INT64_MAX);
    nccl_count_unanswered(nccl, comm, INT64_MAX);
    track_batches_flush(&nccl->batches);
    comm->was_settled = true;
}

void nccl_unsettle(struct nccl *nccl, struct comm *comm)
{
    size_t kept = 0;
    vector_each (&nccl->left_open, const struct operation, operation)
        if (operation->member != comm->member)
            *vector_at(&nccl->left_open, struct operation, kept++) = *operation;
    nccl->left_open.count = kept;

    kept = 0;
    vector_each (&nccl->left_open_spans, const struct instance, span)
        if (span->track + 1 != comm->tracks[TRACK_GPU])
            *vector_at(&nccl->left_open_spans, struct instance, kept++) = *span;
    nccl->left_open_spans.count = kept;
    comm->was_settled = false;
}

static void end_comm(struct nccl *nccl, struct comm *comm)
{
    settle_comm(nccl, comm);
    sink_member_left(nccl->sink, comm->member);

    table_free(&comm->peer_counts);
    table_free(&comm->sequences);
    vector_free(&comm->early);
    free(comm);
}

bool nccl_end_comm(struct nccl *nccl, uint64_t context)
{
    struct comm *comm = id_map_find(&nccl->comms, context);
    if (comm) {
        end_comm(nccl, comm);
        id_map_take(&nccl->comms, context);
    }
    return comm != NULL;
}

void nccl_settle_all(void *state)
{
    struct nccl *nccl = state;
    EACH_COMM (nccl, comm)
        nccl_identify(nccl, comm, 0, comm->setup.rank);
    EACH_COMM (nccl, comm)
        settle_comm(nccl, comm);
}

void nccl_end_all(struct nccl *nccl)
{
    EACH_COMM (nccl, comm)
        end_comm(nccl, comm);
    id_map_free(&nccl->comms);
}

bool nccl_set_mask(struct nccl *nccl, int mask, const char *mask_text)
{
    int version = 0;
    EACH_COMM (nccl, comm)
        version = MAX(version, comm->setup.version);
    if (!version)
        return false;

    nccl->set_mask = mask;
    mask = keep_channels(nccl, choose_mask(nccl, mask_text, version));
    EACH_COMM (nccl, comm) {
        if (mask != comm->mask)
            change_mask(nccl, comm, mask);
        __atomic_store_n(comm->setup.shared_mask, mask, __ATOMIC_RELAXED);
    }
    return true;
}
