/* The calling thread: it enqueues each kernel as the one before it ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "nccl/allocations.h"
#include "nccl/member.h"

/* A kernel is enqueued this long before the one before it ends, since sleeps overshoot. */
static const int64_t AHEAD_NS = 200 * NS_PER_US;

/* A process has one start, however many communicators it has. */
static pthread_once_t started = PTHREAD_ONCE_INIT;
static int64_t origin_ns;

static void start_now(void)
{
    origin_ns = clock_now_ns();
}

static void start_when_told(void)
{
    char line[32];
    puts("ready");
    if (!fgets(line, sizeof line, stdin))
        fail("stdin", "no time to start at");
    origin_ns = strtoll(line, NULL, 10);
}

int64_t member_now_ns(const struct member *member)
{
    return clock_now_ns() - member->origin_ns;
}

/* The sleep is relative, so it does not matter whose clock a test has shifted. */
void member_wait_until(const struct member *member, int64_t time_ns)
{
    for (int64_t left_ns; (left_ns = time_ns - member_now_ns(member)) > 0;) {
        struct timespec left = clock_timespec(left_ns);
        nanosleep(&left, NULL);
    }
}

static struct kernel *reserve(struct member *member)
{
    sem_wait(&member->vacant);
    return &member->queue[member->queued++ % QUEUED_KERNELS];
}

static void call(struct member *member, struct task task, bool never_ends)
{
    struct communicator *communicator = &member->communicator;
    task.sequence = member->sequences[task.function]++;
    task.channels = member->options->states_channels ? member->simulation.channels : 0;

    if (member->options->copy_engine) {
        enqueue_copies(communicator, &task, &(struct calls){0}, NULL);
        member->ledger.accounts[task.function].count++;
        return;
    }

    struct kernel *kernel = reserve(member);
    *kernel = (struct kernel){{task, task}, 1, never_ends, member->stamps_lag_ns, {0}};
    if (task.function == SEND_RECV) {
        int size = communicator->size;
        kernel->task_count = 2;
        kernel->tasks[0].function = SEND;
        kernel->tasks[0].root_or_peer = (communicator->rank + 1) % size;
        kernel->tasks[1].function = RECV;
        kernel->tasks[1].root_or_peer = (communicator->rank + size - 1) % size;
    }

    if (!member->options->queue_first)
        member_wait_until(member, member->simulated_ns - AHEAD_NS);
    int64_t before_ns = member_now_ns(member);
    enqueue_kernel(communicator, kernel->tasks, kernel->task_count);
    int64_t after_ns = member_now_ns(member);

    /* No kernel starts before its call, so a late caller delays its GPU. */
    if (!member->options->queue_first)
        member->simulated_ns = MAX(member->simulated_ns, (after_ns / NS_PER_US + 1) * NS_PER_US);
    kernel->timing = simulate_kernel(&member->simulation, member->kernels++, communicator->rank,
                                     member->simulated_ns);
    member->simulated_ns = kernel->timing.end_ns;

    for (int i = 0; i < kernel->task_count; i++) {
        struct bracket *enqueue = &member->ledger.accounts[kernel->tasks[i].function].enqueue;
        enqueue->before_ns += before_ns;
        enqueue->after_ns += after_ns;
    }
    sem_post(&member->filled);
}

static struct task task_named(const char *function, int64_t count, const char *datatype,
                              int64_t root)
{
    return (struct task){.function = options_find(function, function_names, FUNCTIONS),
                         .count = (size_t)count,
                         .datatype = options_find(datatype, datatype_names, DATATYPES),
                         .root_or_peer = (int)root};
}

/* It has no channel events. */
static void send_to_self(struct member *member)
{
    struct task task = task_named("Send", 1, member->options->datatype, member->communicator.rank);
    enqueue_kernel(&member->communicator, &task, 1);
    member->stamps_lag_ns = NS_PER_S;
}

static void call_all(struct member *member)
{
    const struct options *options = member->options;
    struct task tasks[FUNCTIONS];
    int task_count = 0;

    char list[256], *rest = list;
    snprintf(list, sizeof list, "%s", options->functions);
    while (rest && task_count < FUNCTIONS)
        tasks[task_count++] = task_named(strsep(&rest, ","), options->count, options->datatype, 0);

    for (int64_t round = 0; round < options->rounds; round++) {
        if (round == options->self_send_round)
            send_to_self(member);
        for (int i = 0; i < task_count; i++)
            call(member, tasks[i], false);
    }

    if (member->makes_last_call)
        call(member,
             task_named(options->last_function, options->last_count, options->last_datatype,
                        options->last_root),
             !options->last_ends);
}

void *member_call(void *argument)
{
    struct member *member = argument;
    odd_calls_prepare(&member->odd_calls, member->options->odd_calls, &member->communicator);

    allocations_take();
    communicator_init(&member->communicator);
    member->ledger.init_allocations = allocations_take();

    sem_init(&member->filled, 0, 0);
    sem_init(&member->vacant, 0, member->options->queue_first ? QUEUED_KERNELS : KERNELS_AHEAD);
    if (member->options->queue_first)
        call_all(member);

    if (member->options->fails_exec)
        execl("", "", NULL);
    pthread_once(&started, member->options->await_start ? start_when_told : start_now);
    member->origin_ns = origin_ns;

    pthread_t proxy;
    if (pthread_create(&proxy, NULL, member_progress, member) != 0)
        fail("pthread_create", "no proxy thread");

    allocations_take();
    if (!member->options->queue_first)
        call_all(member);
    member->ledger.caller_allocations = allocations_take();

    reserve(member)->task_count = 0;
    sem_post(&member->filled);
    pthread_join(proxy, NULL);

    if (member->options->finalize && !member->options->linger)
        communicator_finalize(&member->communicator);
    return NULL;
}
