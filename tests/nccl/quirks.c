/* Plays one of NCCL's quirks to a plugin, as NCCL's source has it.
 *
 *   nccl_quirks PLUGIN VERSION QUIRK [NUMBER]
 *
 * RANK and WORLD_SIZE place it in a job. Once it has played, it says so and waits for stdin to
 * close. The GPU's timer is the host's clock, and a kernel is reported only once its time has
 * passed. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "nccl/proxy.h"

static const int64_t KERNEL_NS = 100 * NS_PER_US;

enum { CHANNELS = 2, ROUNDS = 10, SLOTS = 64, BACKLOG = 100 };

struct run {
    int64_t start_ns, end_ns;
};

static struct host host;
static struct communicator world = {.host = &host, .hash = 7, .nodes = 1};
static uint64_t sequences[FUNCTIONS];
static long number;

static struct task next_task(enum function function, size_t count, int peer)
{
    return (struct task){function, sequences[function]++, count, FLOAT32, peer, CHANNELS, NULL};
}

static struct run run_kernel(int64_t duration_ns)
{
    struct run run = {clock_now_ns(), 0};
    run.end_ns = run.start_ns + duration_ns;
    while (clock_now_ns() < run.end_ns)
        clock_sleep_ns(10 * NS_PER_US);
    return run;
}

static void report_channel(const struct task *task, int channel, struct run run)
{
    channel_stop(&world, channel_start(&world, task->handle, channel, (uint64_t)run.start_ns),
                 (uint64_t)run.end_ns);
}

static void report(const struct task *task, struct run run)
{
    for (int channel = 0; channel < task->channels; channel++)
        report_channel(task, channel, run);
}

static struct task enqueue_one(void)
{
    struct task task = next_task(ALL_REDUCE, 1024, 0);
    enqueue_kernel(&world, &task, 1);
    return task;
}

/* Returns the last kernel's times. */
static struct run run_plainly(int rounds)
{
    struct run run = {0};
    for (int round = 0; round < rounds; round++) {
        struct task task = enqueue_one();
        report(&task, run = run_kernel(KERNEL_NS));
    }
    return run;
}

/* Four all-reduces in one kernel, which takes NUMBER more microseconds on the ranks that wait. */
static void batch(void)
{
    for (int round = 0; round < 2 * ROUNDS; round++) {
        struct task tasks[4];
        for (int i = 0; i < 4; i++)
            tasks[i] = next_task(ALL_REDUCE, i ? 1024 : 5 * 1024, 0);
        enqueue_kernel(&world, tasks, 4);

        struct run run = run_kernel(8 * KERNEL_NS + (world.rank ? number * NS_PER_US : 0));
        for (int i = 0; i < 4; i++)
            report(&tasks[i], run);
    }
}

/* Sends to three peers and receives from them, all at once. With a NUMBER, the last receive goes on
 * alone for that many milliseconds, on a channel of its own. */
static void exchange(void)
{
    struct task tasks[6];
    for (int i = 0; i < 6; i++)
        tasks[i] = next_task(i % 2 ? RECV : SEND, 1024, 1 + i / 2);
    tasks[5].channels = 1;
    enqueue_kernel(&world, tasks, 6);

    struct run run = run_kernel(3 * KERNEL_NS);
    for (int i = 0; i < 5; i++)
        report(&tasks[i], run);
    run_kernel(number * NS_PER_MS);
    report_channel(&tasks[5], CHANNELS,
                   (struct run){run.start_ns, run.end_ns + number * NS_PER_MS});
}

/* NUMBER kernels run before the proxy reads any slot. Kernel i moves i + 1 elements in i + 1 us. */
static void lag(void)
{
    static struct task tasks[BACKLOG];
    struct run slots[SLOTS];
    for (int i = 0; i < number; i++) {
        tasks[i] = next_task(ALL_REDUCE, (size_t)i + 1, 0);
        enqueue_kernel(&world, &tasks[i], 1);
    }
    for (int i = 0; i < number; i++)
        slots[i % SLOTS] = run_kernel((i + 1) * NS_PER_US);
    for (int i = 0; i < number; i++)
        report(&tasks[i], slots[i % SLOTS]);
}

/* The queue is as deep, but the proxy keeps up. */
static void deep_queue(void)
{
    static struct task tasks[BACKLOG];
    for (int i = 0; i < BACKLOG; i++)
        tasks[i] = enqueue_one();
    for (int i = 0; i < BACKLOG; i++)
        report(&tasks[i], run_kernel(KERNEL_NS));
}

/* The timestamps move on, but are from before the calls. */
static void old_stamps(void)
{
    struct run last = run_plainly(ROUNDS);
    run_kernel(20 * NS_PER_MS);
    for (int64_t i = 1; i <= ROUNDS; i++) {
        struct task task = enqueue_one();
        report(&task, (struct run){last.end_ns + 20 * i, last.end_ns + 20 * i + 10});
    }
}

/* Behind a deep queue, a replay that was not counted makes every later task read the slot before
 * its own. Those timestamps are later than the calls. */
static void shifted_stamps(void)
{
    struct task tasks[2 * ROUNDS];
    for (int i = 0; i < 2 * ROUNDS; i++)
        tasks[i] = enqueue_one();

    struct run before = {0};
    for (int i = 0; i < 2 * ROUNDS; i++) {
        struct run own = run_kernel(KERNEL_NS);
        report(&tasks[i], i < ROUNDS ? own : before);
        before = own;
    }
}

/* The proxy misses one channel of a collective, and of the last one too. */
static void skipped_channel(void)
{
    for (int i = 0; i < 2; i++) {
        run_plainly(ROUNDS);
        struct task task = enqueue_one();
        report_channel(&task, 0, run_kernel(KERNEL_NS));
    }
}

static void *replay(void *calls)
{
    struct task task = next_task(ALL_REDUCE, 1024, 0);
    tell_tasks(&world, &task, 1, calls);
    struct run run = run_kernel(KERNEL_NS);
    if (!((struct calls *)calls)->is_symmetric)
        report(&task, run);
    return NULL;
}

/* A launch has a host node if its call read a mask with channels, or NUMBER says that another
 * plugin wants them. Only then are its replays told of. Otherwise it is told of once, in the
 * capture. */
static void capture_and_replay(struct calls calls)
{
    run_plainly(ROUNDS);
    struct task task = {ALL_REDUCE, sequences[ALL_REDUCE], 1024, FLOAT32, 0, CHANNELS, NULL};
    call_group(&world, &task, 1, &calls);
    bool has_host_node = calls.masks[0] & BIT(KERNEL_CH) || number;
    if (!has_host_node)
        tell_tasks(&world, &task, 1, &calls);
    event_stop(&world, calls.group);
    printf("host nodes: %d\n", has_host_node);

    host.forced_mask = has_host_node ? BIT(KERNEL_CH) : 0;
    for (int round = 0; has_host_node && round < ROUNDS; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, replay, &calls) != 0)
            fail("pthread_create", "no thread for the host node");
        pthread_join(thread, NULL);
    }
    host.forced_mask = 0;
}

static void graph(void)
{
    capture_and_replay((struct calls){.is_captured = true});
}

static void symmetric_graph(void)
{
    capture_and_replay((struct calls){.is_captured = true, .is_symmetric = true});
}

/* Up to 2.30, a symmetric collective is no more than its call. */
static void call_only(void)
{
    run_plainly(ROUNDS);
    for (int i = 0; i < 3; i++) {
        struct calls calls = {0};
        call_group(&world, &(struct task){.function = ALL_GATHER, .datatype = FLOAT32}, 1, &calls);
        event_stop(&world, calls.group);
    }
}

/* RAS sets the mask to NUMBER for a while. */
static void mask_from_outside(void)
{
    run_plainly(ROUNDS);
    int before = __atomic_exchange_n(&host.mask, (int)number, __ATOMIC_RELAXED);
    run_plainly(ROUNDS);
    __atomic_store_n(&host.mask, before, __ATOMIC_RELAXED);
    run_plainly(ROUNDS);
}

static void *find(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        fail(name, "no stand-in has it");
    return function;
}

/* The HIP stand-in's kernel takes as long as its argument says. CUDA's streams are always idle. */
static void copy(void)
{
    int64_t duration_ns = KERNEL_NS + (world.rank ? number * NS_PER_US : 0);
    struct size {
        unsigned x, y, z;
    } one = {1, 1, 1};
    int (*launch)(const void *name, struct size grid, struct size block, void **arguments,
                  size_t shared_bytes, void *stream);
    *(void **)&launch = dlsym(RTLD_DEFAULT, "hipLaunchKernel");
    if (launch)
        launch("copy", one, one, (void *[]){&duration_ns}, 0, NULL);
    else
        run_kernel(duration_ns);
}

/* Their numbers count NCCL's synchronizations, of which each has two. The last is captured. */
static void copy_engines(void)
{
    for (int round = 0; round <= 2 * ROUNDS; round++) {
        struct task task = {ALL_GATHER, 2 * (uint64_t)round, 1024, FLOAT32, 0, 0, NULL};
        struct calls calls = {.is_captured = round == 2 * ROUNDS};
        enqueue_copies(&world, &task, &calls, calls.is_captured ? NULL : copy);
    }

    int (*synchronize)(void);
    *(void **)&synchronize = dlsym(RTLD_DEFAULT, "hipDeviceSynchronize");
    if (synchronize)
        synchronize();
}

static void plain(void)
{
    run_plainly(ROUNDS);
}

static void make_context(void)
{
    int (*start_hip)(void), (*init)(unsigned), (*retain)(void **, int), (*set)(void *);
    *(void **)&start_hip = dlsym(RTLD_DEFAULT, "hipPeekAtLastError");
    if (start_hip)
        start_hip();

    *(void **)&init = dlsym(RTLD_DEFAULT, "cuInit");
    if (!init)
        return;

    void *context;
    *(void **)&retain = find("cuDevicePrimaryCtxRetain");
    *(void **)&set = find("cuCtxSetCurrent");
    if (init(0) || retain(&context, 0) || set(context))
        fail("CUDA", "no context");
}

static int variable(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

#define QUIRK(name) {#name, name}

static const struct quirk {
    const char *name;
    void (*play)(void);
} quirks[] = {
    QUIRK(plain),        QUIRK(batch),           QUIRK(exchange),       QUIRK(lag),
    QUIRK(deep_queue),   QUIRK(old_stamps),      QUIRK(shifted_stamps), QUIRK(skipped_channel),
    QUIRK(graph),        QUIRK(symmetric_graph), QUIRK(call_only),      QUIRK(mask_from_outside),
    QUIRK(copy_engines),
};

int main(int argc, char **argv)
{
    const struct quirk *quirk = quirks;
    while (argc >= 4 && strcmp(quirk->name, argv[3]) != 0 && quirk + 1 < quirks + COUNT_OF(quirks))
        quirk++;
    if (argc < 4 || strcmp(quirk->name, argv[3]) != 0)
        fail("usage", "nccl_quirks PLUGIN VERSION QUIRK [NUMBER]");
    number = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
    world.rank = variable("RANK", 0);
    world.size = variable("WORLD_SIZE", 4);

    make_context();
    host_load(&host, argv[1], (int)strtol(argv[2], NULL, 10));
    communicator_init(&world);
    quirk->play();

    puts("played");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    printf("mask: %d\n", __atomic_load_n(&host.mask, __ATOMIC_RELAXED));
    communicator_finalize(&world);
    return EXIT_SUCCESS;
}
