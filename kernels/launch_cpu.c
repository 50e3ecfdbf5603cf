/* A launch on the CPU: one thread for each lane, which stands for a block or a warp. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "launch.h"
#include "warp.h"

enum { MAX_THREADS = 16 };

struct launch {
    workload_kernel *kernel;
    gt_device tap;
    void *memory;
    struct shape shape;

    gt_u64 request; /* atomic, like the two counts */
    unsigned begun;
    unsigned finished;

    unsigned thread_count;
    pthread_t threads[MAX_THREADS];
};

static _Thread_local unsigned this_block;
static _Thread_local unsigned this_warp;

unsigned block_index(void)
{
    return this_block;
}

unsigned warp_index(void)
{
    return this_warp;
}

uint32_t launch_cores(void)
{
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return known ? (uint32_t)CPU_COUNT(&allowed) : ANY_CORES;
}

double launch_ticks_per_second(void)
{
    return 1e9;
}

/* With no core to spare, the scheduler may leave two busy lanes on one core for a whole run. So the
 * lanes are then dealt out over the cores in turn. If that fails, only the times suffer. */
static void take_core(unsigned lane, unsigned lanes)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || lanes < (unsigned)CPU_COUNT(&cores))
        return;

    unsigned mine = lane % (unsigned)CPU_COUNT(&cores);
    for (unsigned core = 0, seen = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && seen++ != mine)
            CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static void *run_lane(void *argument)
{
    struct launch *launch = argument;
    unsigned index = __atomic_fetch_add(&launch->begun, 1, __ATOMIC_RELAXED);
    this_block = index / launch->shape.lanes_per_block;
    this_warp = index % launch->shape.lanes_per_block;
    take_core(index, launch->shape.blocks * launch->shape.lanes_per_block);

    launch->kernel(launch->tap, launch->memory, &launch->request);
    __atomic_fetch_add(&launch->finished, 1, __ATOMIC_RELAXED);
    return NULL;
}

struct launch *launch_start(const struct workload *workload, struct workload_run *run, void *memory)
{
    snprintf(run->error, sizeof run->error, "cannot start the kernel's threads");
    struct launch *launch = calloc(1, sizeof *launch);
    if (!launch)
        return NULL;

    struct shape shape = ((const struct control *)memory)->shape;
    *launch = (struct launch){
        .kernel = workload->kernel, .tap = run->tap, .memory = memory, .shape = shape};

    for (; launch->thread_count < shape.blocks * shape.lanes_per_block; launch->thread_count++) {
        if (pthread_create(&launch->threads[launch->thread_count], NULL, run_lane, launch) != 0) {
            launch_request(launch, REQUEST_ABORT);
            launch_finish(launch);
            return NULL;
        }
    }

    run->error[0] = '\0';
    return launch;
}

bool launch_is_running(struct launch *launch)
{
    return __atomic_load_n(&launch->finished, __ATOMIC_RELAXED) < launch->thread_count;
}

void launch_request(struct launch *launch, enum request request)
{
    __atomic_store_n(&launch->request, request, __ATOMIC_RELAXED);
}

bool launch_finish(struct launch *launch)
{
    for (unsigned i = 0; i < launch->thread_count; i++)
        pthread_join(launch->threads[i], NULL);
    free(launch);
    return true;
}
