/* Passes a finished task to the sinks: its operation, its span, and a span for each channel. */
#include "event/details.h"
#include "event/words.h"
#include "source/nccl/state.h"

uint32_t nccl_task_site(struct nccl *nccl, const struct task *task, bool on_gpu)
{
    const char *category = task->type == NCCL_P2P ? "P2P" : "COLL";
    return catalog_add_site(
        nccl->catalog, (struct site){.name = task->call.function.name,
                                     .group = task->type == NCCL_CE_COLL ? "CE_COLL" : category,
                                     .type = operation_words[GT_OPERATION_COLLECTIVE],
                                     .origin = on_gpu ? ORIGIN_GPU : ORIGIN_HOST});
}

static void emit_channel(struct nccl *nccl, const struct task *task,
                         const struct channel_time *reported)
{
    if (task->comm->setup.keeps_ticks) {
        details_put_uint(&nccl->details, "StartGpuClk", reported->ticks[0]);
        details_put_uint(&nccl->details, "StopGpuClk", reported->ticks[1]);
    }

    struct span span = {.id = task->operation.id,
                        .site = nccl_fixed_site(nccl, "GPU", "KernelCh"),
                        .track = nccl_track(nccl, task->comm, TRACK_CHANNEL + reported->channel),
                        .since_ns = reported->time.slice_start_ns + task->offset_ns};
    nccl_end_phase(nccl, &span, span.since_ns + reported->time.slice_ns,
                   (struct event){.channel = reported->channel, .flags = EVENT_HAS_CHANNEL});
    vector_append(&nccl->parts,
                  &((struct part){reported->channel, NONE, 1, reported->time.slice_ns, 0}));
}

static void put_details(struct buffer *details, const struct task *task)
{
    const struct nccl_task *call = &task->call;
    if (task->type != NCCL_P2P)
        details_put_uint(details, "SeqNum", call->sequence);
    details_put_uint(details, "CommHash", task->comm->setup.hash);
    details_put_uint(details, "Rank", task->comm->setup.rank);
    if (task->operation.peer >= 0)
        details_put_uint(details, task->type == NCCL_P2P ? "Peer" : "Root", (uint64_t)call->peer);
    details_put_uint(details, "Count", call->count);
    details_put_string(details, "Datatype", call->datatype);
    if (task->type == NCCL_COLL) {
        details_put_string(details, "Algorithm", call->algorithm);
        details_put_string(details, "Protocol", call->protocol);
    }
    details_put_uint(details, "nChannels", MAX(call->channels, task->channels.count));
    if (task->operation.batch_place)
        details_put_uint(details, "BatchedNs", (uint64_t)task->operation.duration_ns);
}

static void emit_span(struct nccl *nccl, const struct task *task)
{
    bool timed = task->is_timed;
    struct span span = {.id = task->operation.id,
                        .site = task->operation.site,
                        .track = nccl_track(nccl, task->comm, timed ? TRACK_GPU : TRACK_CALLS),
                        .since_ns = timed ? task->time.slice_start_ns + task->offset_ns
                                          : task->queued_at_ns};
    put_details(&nccl->details, task);
    nccl_end_phase(nccl, &span, span.since_ns + (timed ? task->time.slice_ns : task->enqueue_ns),
                   (struct event){.bytes = timed ? task->operation.bytes : 0});
}

static void add_times(struct nccl *nccl, struct task *task)
{
    struct operation *operation = &task->operation;
    operation->timing = task->comm->setup.version >= 4 ? TIMING_DEVICE : TIMING_PROXY;
    operation->start_ns = task->time.start_ns + task->offset_ns;
    operation->duration_ns = task->time.end_ns - task->time.start_ns;
    operation->queued_ns = MAX(operation->start_ns - task->called_ns, 0);
    operation->share_ns = task->time.slice_ns;
    if (operation->share_ns != operation->duration_ns)
        operation->batch_place = MAX(operation->batch_place, 1);

    nccl->parts.count = 0;
    vector_each (&task->channels, const struct channel_time, reported)
        emit_channel(nccl, task, reported);
    operation->parts = nccl->parts.items;
    operation->part_count = MIN(nccl->parts.count, OPERATION_MAX_PARTS);
}

void nccl_emit_task(struct nccl *nccl, struct task *task)
{
    task->operation.start_ns = task->called_ns;
    task->operation.site = nccl_task_site(nccl, task, task->is_timed);
    if (task->is_timed)
        add_times(nccl, task);
    if (task->has_bad_stamps)
        nccl_count_untimed(nccl);

    emit_span(nccl, task);
    sink_operation(nccl->sink, &task->operation);
}
