/* Running a grid: as many blocks at a time as the made-up GPU holds, all their threads in turns. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "ptx/machine.h"
#include "stand_in/stand_in.h"

enum { TURN_INSTRUCTIONS = 1000, MAX_BLOCKS_PER_SM = 32, MAX_WORKERS = 4, POISON = 0xcd };

struct grid {
    const struct ptx_launch *launch;
    uint32_t sms;
    uint64_t blocks;
    uint32_t block_threads;
    uint32_t block_warps;
    uint32_t seats; /* for resident blocks; they go round the SMs */
    uint32_t workers;
    uint64_t next_block; /* atomic */
};

/* A CPU thread, which has every so many of the seats. */
struct worker {
    pthread_t thread;
    struct grid *grid;
    uint32_t first_seat;
    struct bus bus;
};

static void *poisoned(size_t size)
{
    void *bytes = malloc(size + 1);
    REQUIRE(bytes);
    return memset(bytes, POISON, size);
}

static void set_place(uint64_t *indices, uint64_t index, const uint32_t shape[3])
{
    uint64_t *sizes = indices + 3;
    for (int axis = 0; axis < 3; index /= shape[axis++]) {
        indices[axis] = index % shape[axis];
        sizes[axis] = shape[axis];
    }
}

static struct thread start_thread(const struct grid *grid, struct block *block, uint32_t seat,
                                  uint32_t index)
{
    const struct ptx_kernel *kernel = grid->launch->kernel;
    size_t size = kernel->registers.count * sizeof(uint64_t);
    uint64_t *registers = memcpy(poisoned(size), kernel->registers.items, size);

    set_place(registers + REGISTER_TID, index, grid->launch->block);
    set_place(registers + REGISTER_CTAID, block->index, grid->launch->grid);
    registers[REGISTER_SMID] = seat % grid->sms;
    registers[REGISTER_NSMID] = grid->sms;
    registers[REGISTER_WARPID] = seat / grid->sms * grid->block_warps + index / WARP_THREADS;
    registers[REGISTER_LANEID] = index % WARP_THREADS;
    registers[REGISTER_GRIDID] = grid->launch->number;
    return (struct thread){.registers = registers,
                           .local = poisoned(kernel->local_bytes),
                           .block = block,
                           .trips = trips_new(kernel)};
}

/* Returns false if the grid has no more blocks. */
static bool start_block(struct worker *worker, struct block *block, uint32_t seat)
{
    struct grid *grid = worker->grid;
    uint64_t index = __atomic_fetch_add(&grid->next_block, 1, __ATOMIC_RELAXED);
    if (index >= grid->blocks)
        return false;

    *block = (struct block){
        .launch = grid->launch,
        .index = index,
        .shared = poisoned(shared_size(grid->launch)),
        .threads = poisoned(grid->block_threads * sizeof *block->threads),
        .size = grid->block_threads,
        .bus = &worker->bus,
    };
    for (uint32_t i = 0; i < grid->block_threads; i++)
        block->threads[i] = start_thread(grid, block, seat, i);
    return true;
}

static void end_block(struct block *block, uint32_t threads)
{
    for (uint32_t i = 0; i < threads; i++) {
        free(block->threads[i].registers);
        free(block->threads[i].local);
        free(block->threads[i].trips);
    }
    free(block->threads);
    free(block->shared);
    block->threads = NULL;
}

static void take_turn(struct thread *thread, const struct instruction *code)
{
    thread->state = THREAD_RUNNING;
    for (int step = 0; step < TURN_INSTRUCTIONS && thread->state == THREAD_RUNNING; step++) {
        const struct instruction *instruction = &code[thread->next++];
        bool runs = (thread->registers[instruction->guard] & 1) != instruction->guard_negated;
        if (runs)
            instruction->run(thread, instruction);
        if (UNLIKELY(thread->trips))
            trips_follow(thread, instruction, runs);
    }
}

/* Lets the threads at a barrier go on, if every other one has ended. Returns whether any did. */
static bool open_barrier(struct thread *threads, uint32_t count, enum thread_state barrier)
{
    for (uint32_t i = 0; i < count; i++)
        if (threads[i].state != barrier && threads[i].state != THREAD_DONE)
            return false;

    const struct instruction *code = threads->block->launch->kernel->code.items;
    const struct thread *first = NULL;
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        if (thread->state != barrier)
            continue;

        first = first ? first : thread;
        REQUIRE(barrier != THREAD_AT_BARRIER || thread->barrier == first->barrier);
        if (barrier == THREAD_AT_WARP_BARRIER && thread->finish)
            thread->finish(thread, &code[thread->next - 1]);
        thread->state = THREAD_RUNNING;
    }
    return first;
}

/* Gives each thread that can run a turn. Returns false if those that are left only nap or wait. */
static bool go_round(struct block *block, uint32_t count)
{
    struct thread *threads = block->threads;
    uint32_t in_state[THREAD_DONE + 1] = {0};
    for (struct thread *thread = threads; thread < threads + count; thread++) {
        if (thread->state == THREAD_RUNNING || thread->state == THREAD_NAPPING) {
            block->bus->now_ns = clock_now_ns();
            bus_deliver(block->bus, block->bus->now_ns);
            take_turn(thread, block->launch->kernel->code.items);
        }
        in_state[thread->state]++;
    }

    bool opened = open_barrier(threads, count, THREAD_AT_BARRIER);
    for (uint32_t first = 0; first < count; first += WARP_THREADS)
        opened |=
            open_barrier(threads + first, MIN(count - first, WARP_THREADS), THREAD_AT_WARP_BARRIER);

    if (in_state[THREAD_DONE] == count)
        end_block(block, count);
    return opened || in_state[THREAD_RUNNING] || !in_state[THREAD_NAPPING];
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    const struct grid *grid = worker->grid;
    struct block *blocks = calloc(grid->seats, sizeof *blocks);
    REQUIRE(blocks);

    for (bool has_blocks = true; has_blocks;) {
        bool is_busy = false;
        has_blocks = false;
        for (uint32_t seat = worker->first_seat; seat < grid->seats; seat += grid->workers) {
            if (blocks[seat].threads || start_block(worker, &blocks[seat], seat)) {
                has_blocks = true;
                is_busy |= go_round(&blocks[seat], grid->block_threads);
            }
        }
        if (has_blocks && !is_busy)
            clock_sleep_ns(NS_PER_US);
    }

    bus_deliver(&worker->bus, INT64_MAX);
    free(blocks);
    return NULL;
}

static struct grid grid_of(const struct ptx_launch *launch)
{
    struct stand_in_shape shape = stand_in_shape();
    struct grid grid = {
        .launch = launch,
        .sms = (uint32_t)shape.sms,
        .blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
        .block_threads = launch->block[0] * launch->block[1] * launch->block[2],
    };
    REQUIRE(grid.blocks > 0 && grid.block_threads > 0 &&
            grid.block_threads <= (uint32_t)shape.threads_per_sm);

    if (launch->kernel->required_threads && launch->kernel->required_threads != grid.block_threads)
        stand_in_fault("%s is launched with a block size that it forbids", launch->kernel->name);

    grid.block_warps = (grid.block_threads - 1) / WARP_THREADS + 1;
    uint64_t per_sm = (uint32_t)shape.threads_per_sm / WARP_THREADS / grid.block_warps;
    grid.seats = (uint32_t)MIN(grid.blocks, grid.sms * MIN(per_sm, MAX_BLOCKS_PER_SM));

    /* On one worker, resident blocks overlap in time however the CPU's threads are scheduled. */
    grid.workers = getenv("STAND_IN_ONE_WORKER") ? 1 : MIN(grid.seats, MAX_WORKERS);
    return grid;
}

void ptx_run(const struct ptx_launch *launch)
{
    struct grid grid = grid_of(launch);
    struct worker workers[MAX_WORKERS];
    for (uint32_t i = 0; i < grid.workers; i++) {
        workers[i] = (struct worker){
            .grid = &grid,
            .first_seat = i,
            .bus.seed = launch->number << 32 | i,
            .bus.delays_device_stores = getenv("STAND_IN_LATE_DEVICE_STORES"),
        };
        REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (uint32_t i = 0; i < grid.workers; i++)
        pthread_join(workers[i].thread, NULL);
}
