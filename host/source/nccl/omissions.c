/* Counts the work that NCCL and RCCL do without telling a profiler, or without giving its times. */
#include <string.h>

#include "base/clock.h"
#include "source/nccl/state.h"

/* A call that has had no task for this long will get none. */
static const int64_t ANSWER_NS = 10 * NS_PER_S;

enum { DDA_FEWEST_RANKS = 8 };

static void count_omitted(struct nccl *nccl, enum trace_counter cause, uint64_t amount)
{
    sink_add_count(nccl->sink, COUNTER_IGNORED_EVENTS, amount);
    sink_add_count(nccl->sink, cause, amount);
}

void nccl_count_untimed(struct nccl *nccl)
{
    sink_add_count(nccl->sink, COUNTER_INVALID, 1);
    sink_add_count(nccl->sink, COUNTER_NCCL_UNTIMED, 1);
}

void nccl_count_call(struct nccl *nccl, const struct host_record *record)
{
    struct comm *comm = id_map_find(&nccl->comms, record->amount);
    if (!comm)
        return;

    bool is_p2p = nccl_type_of(record->id) == NCCL_P2P_API;
    if ((record->id & NCCL_FLAGS) == NCCL_FLAGS) {
        comm->has_unseen_sends |= is_p2p;
        count_omitted(nccl, COUNTER_NCCL_CAPTURED, 1);
    }

    if (record->id & NCCL_CAPTURED)
        comm->has_graphs = true;
    else if (comm->mask & (NCCL_BIT(is_p2p ? NCCL_P2P : NCCL_COLL) | NCCL_CHILD_BITS))
        comm->calls.made++;
}

/* A captured task with no channel events is told of at each replay only if it uses the network.
 * Otherwise NCCL tells of it once, during the capture, when it does not run. */
void nccl_count_task(struct nccl *nccl, struct task *task, uint64_t parent)
{
    struct comm *comm = task->comm;
    comm->calls.answered += parent && !(task->handle & NCCL_CAPTURED);
    if ((task->handle & NCCL_FLAGS) != NCCL_FLAGS)
        return;

    bool is_copy = task->type == NCCL_CE_COLL;
    task->never_runs = is_copy || comm->setup.nodes == 1 || nccl_same_thread(parent, task->handle);
    if (is_copy && !(parent & NCCL_UNTIMED))
        count_omitted(nccl, COUNTER_NCCL_CAPTURED, 1);
}

/* Up to 2.30, symmetric kernels have no task, nor have the broadcasts of 2.30. */
void nccl_count_unanswered(struct nccl *nccl, struct comm *comm, int64_t now_ns)
{
    struct call_counts *calls = &comm->calls;
    if (calls->marked_ns > now_ns - ANSWER_NS || nccl->lost_until_ns)
        return;

    uint64_t due = now_ns == INT64_MAX ? calls->made : calls->made_by_mark;
    uint64_t missing = due - MIN(due, calls->answered + calls->given_up);
    count_omitted(nccl, COUNTER_NCCL_UNREPORTED, missing);
    calls->given_up += missing;
    calls->made_by_mark = calls->made;
    calls->marked_ns = now_ns;
}

/* From 2.28, RCCL runs smaller collectives by direct data access (DDA), which sends a profiler
 * nothing. It does so from 8 ranks on one machine, and for any number on the MI400 series. */
void nccl_count_bypass(struct nccl *nccl, const struct nccl_comm_setup *setup)
{
    bool is_mi400 = setup->gpu && strstr(setup->gpu->name, "MI4");
    bool has_ranks =
        is_mi400 ? setup->ranks > 1 : setup->ranks >= DDA_FEWEST_RANKS && setup->nodes == 1;
    if (!setup->is_rccl || setup->version < 5 || !has_ranks || setup->dda_is_off)
        return;

    count_omitted(nccl, COUNTER_RCCL_BYPASSES, 1);
    LOG_WARNING_ONCE("RCCL may run smaller collectives by DDA, which a profiler cannot see: set "
                     "RCCL_DDA_ENABLE=0 to trace them");
}
