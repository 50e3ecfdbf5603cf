/* The proxy thread: it reports each kernel's channels and network steps, no sooner than they
 * happen. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "nccl/allocations.h"
#include "nccl/member.h"

/* GPUs' timers are far from the host's clock and from each other. */
static uint64_t gpu_timer(const struct member *member, int64_t time_ns)
{
    const struct options *options = member->options;
    int64_t offset_ns = (1700000000 + 86399 * options->rank) * NS_PER_S;
    return (uint64_t)((offset_ns + time_ns) / options->tick_ns);
}

static struct account *account_of(struct member *member, const struct task *task)
{
    return &member->ledger.accounts[task->function];
}

/* A Send is over before its data has arrived. */
static int64_t task_end_ns(const struct member *member, const struct kernel *kernel,
                           const struct task *task, int channel)
{
    int64_t end_ns = channel_end_ns(&member->simulation, &kernel->timing, channel);
    return task->function == SEND ? end_ns - member->simulation.transfer_ns / 100 * 10 : end_ns;
}

static void start_channels(struct member *member, const struct kernel *kernel, int index)
{
    const struct task *task = &kernel->tasks[index];
    struct bracket *first = &account_of(member, task)->first_start;

    for (int channel = 0; channel < member->simulation.channels; channel++) {
        int64_t start_ns = channel_start_ns(&member->simulation, &kernel->timing, channel);
        member_wait_until(member, start_ns);

        if (channel == 0)
            first->before_ns += member_now_ns(member);
        member->channels[index][channel] =
            channel_start(&member->communicator, task->handle, channel,
                          gpu_timer(member, start_ns - kernel->stamps_lag_ns));
        if (channel == 0)
            first->after_ns += member_now_ns(member);
    }
}

static void stop_channels(struct member *member, const struct kernel *kernel, int index)
{
    const struct task *task = &kernel->tasks[index];
    struct account *account = account_of(member, task);
    int64_t earliest_ns = INT64_MAX, latest_ns = 0;

    for (int channel = 0; channel < member->simulation.channels; channel++) {
        int64_t start_ns = channel_start_ns(&member->simulation, &kernel->timing, channel);
        int64_t end_ns = task_end_ns(member, kernel, task, channel);
        account->channel_ns[channel] += end_ns - start_ns;
        earliest_ns = MIN(earliest_ns, start_ns);
        latest_ns = MAX(latest_ns, end_ns);
        member_wait_until(member, end_ns);

        bool is_last = channel == member->simulation.channels - 1;
        if (is_last)
            account->last_stop.before_ns += member_now_ns(member);
        channel_stop(&member->communicator, member->channels[index][channel],
                     gpu_timer(member, end_ns - kernel->stamps_lag_ns));
        if (is_last)
            account->last_stop.after_ns += member_now_ns(member);
    }

    account->count++;
    account->gpu_start_ns += earliest_ns;
    account->gpu_ns += latest_ns - earliest_ns;
}

/* Transfers come in pairs, a receive and then a send. In a collective both are the one task's. */
static const struct task *owner(const struct kernel *kernel, bool is_send)
{
    return &kernel->tasks[kernel->task_count == 2 && !is_send];
}

static void advance_steps(struct member *member, const struct kernel *kernel, int first_step,
                          int stage)
{
    int end_step = (int)MIN(member->options->steps, first_step + MAX_OPEN_STEPS);

    for (int i = 0; i < 2 * member->simulation.channels; i++) {
        struct transfer *transfer = &member->transfers[i];
        struct account *account = account_of(member, owner(kernel, transfer->is_send));
        struct bracket *bracket = &account->stages[transfer->is_send][stage];

        for (int step = first_step; step < end_step; step++) {
            bracket->before_ns += member_now_ns(member);
            transfer_advance(&member->communicator, transfer, step, stage);
            bracket->after_ns += member_now_ns(member);
            account->steps += stage == 0;
        }
    }
}

static void run_network(struct member *member, const struct kernel *kernel)
{
    struct communicator *communicator = &member->communicator;
    int steps = (int)member->options->steps;
    pid_t pid = getpid();

    for (int i = 0; i < 2 * member->simulation.channels; i++) {
        bool is_send = i % 2;
        int peer =
            (communicator->rank + (is_send ? 1 : communicator->size - 1)) % communicator->size;
        struct proxy_op operation = {pid, (uint8_t)(i / 2), peer, steps, STEP_BYTES, is_send};
        member->transfers[i] =
            transfer_start(communicator, owner(kernel, is_send)->handle, &operation);
    }

    /* The waits last as 1 to 2 to 4, so that none can pass for another. */
    int64_t windows = (steps + MAX_OPEN_STEPS - 1) / MAX_OPEN_STEPS;
    int64_t eighth_ns = member->simulation.transfer_ns / windows / 8;
    for (int window = 0; window < windows; window++) {
        for (int stage = 0; stage < STEP_STAGES; stage++) {
            int eighths = 8 * window + (1 << stage) - 1;
            member_wait_until(member, kernel->timing.last_entry_ns + eighths * eighth_ns);
            advance_steps(member, kernel, window * MAX_OPEN_STEPS, stage);
        }
    }

    for (int i = 0; i < 2 * member->simulation.channels; i++)
        event_stop(communicator, member->transfers[i].handle);
}

static void run_kernel(struct member *member, const struct kernel *kernel)
{
    for (int i = 0; i < kernel->task_count; i++)
        start_channels(member, kernel, i);
    if (kernel->never_ends)
        return;

    odd_calls_make(&member->odd_calls, &kernel->tasks[0], member->channels[0][0]);
    if (member->options->steps)
        run_network(member, kernel);

    for (int i = 0; i < kernel->task_count; i++)
        stop_channels(member, kernel, i);
}

void *member_progress(void *argument)
{
    struct member *member = argument;
    int64_t every = member->options->progress;

    for (int64_t taken = 0;;) {
        void *sleep = proxy_sleep(&member->communicator);
        sem_wait(&member->filled);
        const struct kernel *kernel = &member->queue[taken++ % QUEUED_KERNELS];
        proxy_wake(&member->communicator, sleep, kernel->task_count * member->simulation.channels);
        if (!kernel->task_count)
            break;

        run_kernel(member, kernel);
        sem_post(&member->vacant);
        if (every && taken % every == 0)
            printf("%" PRId64 " %" PRId64 "\n", taken, clock_now_ns());
    }

    member->ledger.proxy_allocations = allocations_take();
    return NULL;
}
