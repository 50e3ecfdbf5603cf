/* Times each channel of a task from the GPU's timestamps, and maps those to the host's clock. */
#include "base/clock.h"
#include "event/details.h"
#include "source/nccl/state.h"

/* The clock offset may rise at this rate, the fastest that two clocks drift apart. */
static const double DRIFT = 200e-6;

/* A timestamp this far from another is garbage. */
static const int64_t LONGEST_TICKS = INT64_C(1) << 56;

/* Converts ticks to nanoseconds since the first. Before version 4, ticks are the host's time. */
static int64_t gpu_ns(const struct comm *comm, uint64_t ticks)
{
    int64_t elapsed = (int64_t)(ticks - comm->clock.first_ticks);
    return (int64_t)((double)CLAMP(elapsed, -LONGEST_TICKS, LONGEST_TICKS) *
                     comm->setup.ns_per_tick);
}

static void fit_clock(struct comm *comm, uint64_t ticks, int64_t seen_ns)
{
    struct gpu_clock *clock = &comm->clock;
    if (!clock->started)
        *clock = (struct gpu_clock){true, ticks, seen_ns, seen_ns};

    int64_t rise_ns = (int64_t)((double)(seen_ns - clock->adjusted_ns) * DRIFT);
    int64_t offset_ns = MIN(clock->offset_ns + MAX(rise_ns, 0), seen_ns - gpu_ns(comm, ticks));
    if (offset_ns != clock->offset_ns)
        *clock = (struct gpu_clock){true, clock->first_ticks, offset_ns, seen_ns};
}

void nccl_start_channel(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_add_span(nccl, record);
    if (!span)
        return;

    span->context = 0;
    span->amount = record->amount;
    span->channel = (uint8_t)(record->small >> NCCL_STEP_BITS);

    /* The callback read no clock, so the time of this drain stands in for the start. */
    struct task *task = nccl_add_child(nccl, span, record);
    if (task && !task->running_since_ns)
        task->running_since_ns = clock_now_ns();
}

static void add_channel(struct nccl *nccl, struct task *task, struct span *span, uint64_t end_ticks,
                        int64_t seen_ns)
{
    struct comm *comm = task->comm;
    fit_clock(comm, end_ticks, seen_ns);
    int64_t start_ns = gpu_ns(comm, span->amount);
    int64_t end_ns = gpu_ns(comm, end_ticks);

    task->first_ns = MIN(task->first_ns, start_ns);
    task->last_ns = MAX(task->last_ns, end_ns);
    struct part *part = vector_push(&task->parts, struct part);
    if (part)
        *part = (struct part){span->channel, NONE, 1, end_ns - start_ns, 0};

    if (comm->setup.keeps_ticks) {
        details_put_uint(&nccl->details, "StartGpuClk", span->amount);
        details_put_uint(&nccl->details, "StopGpuClk", end_ticks);
    }
    span->site = nccl_fixed_site(nccl, "GPU", "KernelCh");
    span->track = nccl_track(nccl, comm, TRACK_CHANNEL + span->channel);
    span->since_ns = start_ns + comm->clock.offset_ns;
    nccl_end_phase(nccl, span, end_ns + comm->clock.offset_ns,
                   (struct event){.channel = span->channel, .flags = EVENT_HAS_CHANNEL});
}

/* The GPU keeps 64 timestamps for each channel. A proxy that lags further reports those of later
 * work, which can be detected only when a channel seems to end before it starts. */
void nccl_end_channel(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_span_of(nccl, record);
    struct task *task = span ? id_map_find(&nccl->tasks, span->task) : NULL;
    if (span && !task)
        sink_add_count(nccl->sink, COUNTER_UNPAIRED, 1);

    if (task) {
        uint64_t end_ticks = nccl_is_stop(record) ? (uint64_t)record->time_ns : record->amount;
        if (end_ticks - span->amount < (uint64_t)LONGEST_TICKS) {
            add_channel(nccl, task, span, end_ticks, record->time_ns);
        } else {
            task->has_bad_stamps = true;
            sink_add_count(nccl->sink, COUNTER_INVALID, 1);
        }
        task->ended_channels++;
        nccl_child_ended(nccl, task, record->time_ns);
    }
    nccl_drop_span(nccl, record->id);
}
