/* Times each channel of a task from the GPU's timestamps, and maps those to the host's clock. */
#include "base/clock.h"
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

static void add_channel(struct task *task, const struct span *span, uint64_t end_ticks,
                        int64_t seen_ns)
{
    struct comm *comm = task->comm;
    fit_clock(comm, end_ticks, seen_ns);
    struct channel_time reported = {
        .time = {.start_ns = gpu_ns(comm, span->amount), .end_ns = gpu_ns(comm, end_ticks)},
        .ticks = {span->amount, end_ticks},
        .channel = span->channel,
    };

    task->offset_ns = comm->clock.offset_ns;
    task->time.start_ns = MIN(task->time.start_ns, reported.time.start_ns);
    task->time.end_ns = MAX(task->time.end_ns, reported.time.end_ns);
    nccl_stamps_see_channel(task, &reported, seen_ns);
    task->has_bad_stamps |= !vector_append(&task->channels, &reported);
}

/* A channel seems to end before it starts if the GPU has overwritten only its start. */
void nccl_end_channel(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_span_of(nccl, record);
    struct task *task = span ? id_map_find(&nccl->tasks, span->task) : NULL;
    if (span && !task)
        sink_add_count(nccl->sink, COUNTER_UNPAIRED, 1);

    if (task) {
        uint64_t end_ticks = nccl_is_stop(record) ? (uint64_t)record->time_ns : record->amount;
        if (end_ticks - span->amount < (uint64_t)LONGEST_TICKS) {
            add_channel(task, span, end_ticks, record->time_ns);
        } else {
            task->has_bad_stamps = true;
            task->comm->overrun_ns = record->time_ns;
        }
        task->ended_channels++;
        nccl_child_ended(nccl, task, record->time_ns);
    }
    nccl_drop_span(nccl, record->id);
}

/* To the rest of the source, the copy engines are a task's one channel. */
void nccl_time_copies(struct nccl *nccl, struct task *task, const struct host_record *record)
{
    enum nccl_copy_state state = record->small >> NCCL_STEP_BITS;
    if (!task->started_channels) {
        task->started_channels = 1;
        task->open_children++;
        task->running_since_ns = record->time_ns;
    }
    if (state == COPY_RUNNING)
        return;

    task->time.start_ns = record->time_ns;
    task->time.end_ns = record->time_ns + (int64_t)record->amount;
    task->has_bad_stamps = state == COPY_UNREADABLE;
    task->ended_channels = 1;
    nccl_child_ended(nccl, task, task->time.end_ns);
}
