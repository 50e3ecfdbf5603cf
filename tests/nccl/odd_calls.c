/* Calls that a plugin must survive, and that must not change what it says of the real work. */
#include "nccl/odd_calls.h"

#include <unistd.h>

#include "base/macros.h"
#include "nccl/options.h"

enum { NO_CALLS, FOREIGN, STALE, NULLS };
static const char *const kinds[] = {"", "foreign", "stale", "null"};

/* As a channel's time, it would stretch any collective by years. */
static const uint64_t WILD_TIMER = 12345;

/* The live communicator, without its count of events. */
static struct communicator with_context(const struct odd_calls *odd, void *context)
{
    const struct communicator *live = odd->live;
    return (struct communicator){.host = live->host,
                                 .name = live->name,
                                 .hash = live->hash,
                                 .rank = live->rank,
                                 .context = context};
}

static void transfer_one_step(struct communicator *communicator, void *task, pid_t pid)
{
    struct proxy_op operation = {
        .pid = pid, .steps = 1, .chunk_bytes = STEP_BYTES, .is_send = true};
    struct transfer transfer = transfer_start(communicator, task, &operation);
    for (int stage = 0; stage < STEP_STAGES; stage++)
        transfer_advance(communicator, &transfer, 0, stage);
    event_stop(communicator, transfer.handle);
}

static void use_as_parent(struct communicator *communicator, void *task)
{
    channel_stop(communicator, channel_start(communicator, task, 0, WILD_TIMER), 2 * WILD_TIMER);
    transfer_one_step(communicator, task, getpid());
}

/* With PXN, this process's proxy works for another rank. What that rank's plugin handed out may be
 * the very numbers that are live here, or addresses in its own process. */
static void make_foreign(const struct odd_calls *odd, void *task)
{
    void *contexts[] = {odd->live->context, (void *)0x7f12345678f0, (void *)UINTPTR_MAX};
    void *tasks[] = {task, (void *)0x7f1234567000, (void *)UINTPTR_MAX};

    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        struct communicator foreign = with_context(odd, contexts[i]);
        for (size_t j = 0; j < COUNT_OF(tasks); j++)
            transfer_one_step(&foreign, tasks[j], getpid() + 1);
    }
}

/* The handles kept are those of kernels 1, 2, 4 and so on, so some places have since been reused.
 */
static void make_stale(struct odd_calls *odd, const struct task *task, void *channel)
{
    struct communicator live = with_context(odd, odd->live->context);
    for (int i = 0; i < odd->kept; i++) {
        channel_stop(&live, odd->channels[i], WILD_TIMER);
        event_stop(&live, odd->tasks[i]);
        channel_stop(&live, channel_start(&live, odd->tasks[i], 0, WILD_TIMER), 2 * WILD_TIMER);
    }

    struct communicator finalized = with_context(odd, odd->finalized_context);
    struct task late = {.function = BROADCAST, .count = 1, .datatype = FLOAT32, .channels = 1};
    enqueue_kernel(&finalized, &late, 1);
    use_as_parent(&finalized, late.handle);
    proxy_wake(&finalized, proxy_sleep(&finalized), 1);

    if (++odd->kernels == 1 << odd->kept && odd->kept < KEPT_HANDLES) {
        odd->tasks[odd->kept] = task->handle;
        odd->channels[odd->kept++] = channel;
    }
}

static void make_null(const struct odd_calls *odd, void *channel)
{
    const struct host *host = odd->live->host;
    host_stop(host, NULL);
    for (int state = 0; state < 40; state++) {
        host_record(host, NULL, state, NULL);
        host_record(host, NULL, state, &(union state_arguments){.timer = WILD_TIMER});
        host_record(host, channel, state, NULL);
    }

    /* The children of an event that was declined still start. */
    struct communicator live = with_context(odd, odd->live->context);
    use_as_parent(&live, NULL);

    struct communicator nameless = with_context(odd, NULL);
    proxy_wake(&nameless, proxy_sleep(&nameless), 1);
    use_as_parent(&nameless, NULL);
}

void odd_calls_prepare(struct odd_calls *odd, const char *kind,
                       const struct communicator *communicator)
{
    *odd = (struct odd_calls){.kind = options_find(kind, kinds, COUNT_OF(kinds)),
                              .live = communicator};
    if (odd->kind != STALE)
        return;

    struct communicator earlier = *communicator;
    earlier.name = NULL;
    earlier.hash--;
    communicator_init(&earlier);
    communicator_finalize(&earlier);
    odd->finalized_context = earlier.context;
}

void odd_calls_make(struct odd_calls *odd, const struct task *task, void *channel)
{
    if (odd->kind == FOREIGN)
        make_foreign(odd, task->handle);
    else if (odd->kind == STALE)
        make_stale(odd, task, channel);
    else if (odd->kind == NULLS)
        make_null(odd, channel);
}
