/* Writers as coroutines, and one queue in order of time for their wakings and their stores. */
#include "support/world.h"

#include <stdlib.h>
#include <ucontext.h>

#include "base/random.h"

enum { STACK_BYTES = 64 << 10 };

struct coroutine {
    ucontext_t context;
    char *stack;
    uint64_t thread;
    int64_t all_landed_ns;
};

/* A store, or else a waking. */
struct happening {
    int64_t due_ns;
    gt_u64 *word;
    gt_u64 value;
    struct coroutine *sleeper;
};

struct latest_store {
    uint64_t thread;
    int64_t due_ns;
};

static struct world {
    uint64_t seed;
    uint64_t threads;
    ucontext_t host;
    struct coroutine *running;
    struct vector coroutines;    /* struct coroutine * */
    struct vector heap;          /* struct happening, the soonest first */
    struct latest_store *latest; /* for each word of host memory */
} world;

static void *required(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

uint64_t world_random_below(uint64_t bound)
{
    return random_below(&world.seed, bound);
}

static void schedule(struct happening happening)
{
    required(vector_push(&world.heap, struct happening));
    struct happening *heap = world.heap.items;
    size_t at = world.heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].due_ns > happening.due_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = happening;
}

static struct happening take_soonest(void)
{
    struct happening *heap = world.heap.items;
    struct happening soonest = heap[0];
    struct happening last = heap[--world.heap.count];

    size_t at = 0;
    for (size_t child = 1; child < world.heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < world.heap.count && heap[child + 1].due_ns < heap[child].due_ns;
        if (heap[child].due_ns >= last.due_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return soonest;
}

void world_sleep(int64_t ns)
{
    uint64_t block = simulation.block;
    schedule((struct happening){simulation.now_ns + ns, .sleeper = world.running});
    swapcontext(&world.running->context, &world.host);
    simulation.block = block;
}

static void nap(void)
{
    world_sleep(50 * NS_PER_US);
}

static int64_t random_delay_ns(void)
{
    int64_t longest_ns = world_random_below(500) ? 2 * NS_PER_US : WORLD_LONGEST_DELAY_NS / 2;
    return (int64_t)world_random_below((uint64_t)longest_ns);
}

void world_maybe_yield(void)
{
    if (world_random_below(16) == 0)
        world_sleep(random_delay_ns());
}

void world_become_another_thread(void)
{
    world.running->thread = ++world.threads;
    world.running->all_landed_ns = 0;
}

void world_store(gt_u64 *word, gt_u64 value)
{
    world_maybe_yield();
    size_t offset = (uintptr_t)word - (uintptr_t)rig.pool.memory.mapped;
    if (offset >= rig.pool.memory.mapped_bytes) {
        *word = value;
        return;
    }

    struct coroutine *writer = world.running;
    struct latest_store *latest = &world.latest[offset / sizeof *word];
    int64_t due_ns = simulation.now_ns + random_delay_ns();
    if (latest->thread == writer->thread)
        due_ns = MAX(due_ns, latest->due_ns + 1);

    *latest = (struct latest_store){writer->thread, due_ns};
    writer->all_landed_ns = MAX(writer->all_landed_ns, due_ns + 1);
    schedule((struct happening){due_ns, word, value, NULL});
}

void world_await_stores(void)
{
    world_sleep(MAX(world.running->all_landed_ns - simulation.now_ns, 0));
}

void world_add_writer(void (*run)(void))
{
    struct coroutine *writer = required(calloc(1, sizeof *writer));
    *(struct coroutine **)required(vector_push(&world.coroutines, struct coroutine *)) = writer;
    writer->stack = required(malloc(STACK_BYTES));
    writer->thread = ++world.threads;

    getcontext(&writer->context);
    writer->context.uc_stack = (stack_t){.ss_sp = writer->stack, .ss_size = STACK_BYTES};
    writer->context.uc_link = &world.host;
    makecontext(&writer->context, run, 0);
    schedule((struct happening){simulation.now_ns, .sleeper = writer});
}

bool world_is_busy(void)
{
    return world.heap.count > 0;
}

static void resume(struct coroutine *writer)
{
    world.running = writer;
    swapcontext(&world.host, &writer->context);
}

void world_run_for(int64_t ns)
{
    int64_t end_ns = simulation.now_ns + ns;
    while (world_is_busy() && vector_at(&world.heap, struct happening, 0)->due_ns <= end_ns) {
        struct happening next = take_soonest();
        simulation.now_ns = next.due_ns;
        if (next.sleeper)
            resume(next.sleeper);
        else
            *next.word = next.value;
    }
    simulation.now_ns = end_ns;
}

void world_open(uint64_t seed)
{
    world = (struct world){.seed = seed};
    world.latest =
        required(calloc(rig.pool.memory.mapped_bytes / sizeof(gt_u64), sizeof *world.latest));
    simulation.nap_ns = 0;
    simulation.on_nap = nap;
}

void world_close(void)
{
    vector_each (&world.coroutines, struct coroutine *, writer) {
        free((*writer)->stack);
        free(*writer);
    }
    vector_free(&world.coroutines);
    vector_free(&world.heap);
    free(world.latest);
    world = (struct world){0};
}
