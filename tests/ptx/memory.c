/* Loads, stores, atomics and fences. Every address is checked.
 *
 * Host memory is behind a bus that does the worst that PTX allows: each 8 bytes of a store arrive
 * by themselves, late and out of order, unless a release or a fence at system scope hurries them.
 * An access that would not be coherent with the host is a fault. */
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "ptx/machine.h"
#include "stand_in/stand_in.h"

enum { STRAGGLER_ONE_IN = 128 };

static const int64_t USUAL_DELAY_NS = 2 * NS_PER_US;
static const int64_t STRAGGLER_DELAY_NS = 2 * NS_PER_MS;

static void deliver_one(struct bus *bus, size_t index)
{
    __atomic_store_n(bus->stores[index].word, bus->stores[index].value, __ATOMIC_RELEASE);
    bus->stores[index] = bus->stores[--bus->count];
}

void bus_deliver(struct bus *bus, int64_t due_by_ns)
{
    for (size_t index = bus->count; index-- > 0;)
        if (bus->stores[index].due_ns <= due_by_ns)
            deliver_one(bus, index);
}

/* A block's accesses to one word stay in order. With no word, all its stores are delivered. */
static void deliver_own(const struct block *block, const void *word)
{
    struct bus *bus = block->bus;
    for (size_t index = bus->count; index-- > 0;)
        if ((!word || bus->stores[index].word == word) && bus->stores[index].block == block->index)
            deliver_one(bus, index);
}

static void bus_post(const struct block *block, void *word, uint64_t value)
{
    struct bus *bus = block->bus;
    deliver_own(block, word);
    if (bus->count == BUS_STORES)
        bus_deliver(bus, bus->now_ns + USUAL_DELAY_NS);
    if (bus->count == BUS_STORES)
        deliver_one(bus, random_below(&bus->seed, BUS_STORES));

    bool straggles = random_below(&bus->seed, STRAGGLER_ONE_IN) == 0;
    uint64_t delay_ns = random_below(&bus->seed, straggles ? STRAGGLER_DELAY_NS : USUAL_DELAY_NS);
    bus->stores[bus->count++] =
        (struct store){word, value, bus->now_ns + (int64_t)delay_ns, block->index};
}

struct target {
    char *bytes;
    bool on_host;
};

static _Noreturn void fault(const struct thread *thread, const struct instruction *instruction,
                            const char *cause)
{
    stand_in_fault("%s in %s %s", instruction->opcode, thread->block->launch->kernel->name, cause);
}

static inline struct target resolve(struct thread *thread, const struct instruction *instruction,
                                    size_t operand, size_t size)
{
    const struct ptx_launch *launch = thread->block->launch;
    uint64_t address =
        thread->registers[instruction->operands[operand]] + (uint64_t)instruction->offset;
    if (instruction->space == SPACE_SHARED)
        address = (uint32_t)address;

    uint64_t space = MIN(address >> SPACE_SHIFT, SPACE_GLOBAL);
    struct allocation memory = {.address = space << SPACE_SHIFT};
    if (space == SPACE_GLOBAL) {
        memory = *stand_in_allocation_near(address);
    } else if (space == SPACE_PARAM) {
        memory.bytes = (char *)launch->parameters;
        memory.size = launch->kernel->parameter_bytes;
    } else if (space == SPACE_SHARED) {
        memory.bytes = thread->block->shared;
        memory.size = launch->kernel->shared_bytes;
    } else if (space == SPACE_LOCAL) {
        memory.bytes = thread->local;
        memory.size = launch->kernel->local_bytes;
    }

    uint64_t offset = address - memory.address;
    if (!memory.bytes || offset >= memory.size || size > memory.size - offset ||
        (instruction->space != SPACE_GENERIC && instruction->space != space))
        fault(thread, instruction, "touches memory that the device has not mapped");
    if (address & (size - 1))
        fault(thread, instruction, "is misaligned");

    bool on_host = memory.device == STAND_IN_HOST;
    if (on_host && (!instruction->system_scope || instruction->type.bits != 64))
        fault(thread, instruction, "touches host memory, but not as 8 bytes at system scope");
    return (struct target){memory.bytes + offset, on_host};
}

/* Plain accesses are atomic as well, since blocks race for them as they do on a GPU. */
static inline uint64_t load_bytes(const void *bytes, size_t size)
{
    if (size == 4)
        return __atomic_load_n((const uint32_t *)bytes, __ATOMIC_ACQUIRE);
    if (size == 8)
        return __atomic_load_n((const uint64_t *)bytes, __ATOMIC_ACQUIRE);
    return size == 2 ? *(const uint16_t *)bytes : *(const uint8_t *)bytes;
}

static inline void store_bytes(void *bytes, size_t size, uint64_t value)
{
    if (size == 4)
        __atomic_store_n((uint32_t *)bytes, (uint32_t)value, __ATOMIC_RELEASE);
    else if (size == 8)
        __atomic_store_n((uint64_t *)bytes, value, __ATOMIC_RELEASE);
    else
        memcpy(bytes, &value, size);
}

void run_load(struct thread *thread, const struct instruction *instruction)
{
    size_t count = instruction->operand_count - 1U;
    size_t size = instruction->type.bits / 8U;
    struct target target = resolve(thread, instruction, count, count * size);

    for (size_t i = 0; i < count; i++) {
        if (target.on_host)
            deliver_own(thread->block, target.bytes + i * size);
        thread->registers[instruction->operands[i]] =
            extend(load_bytes(target.bytes + i * size, size), instruction->type);
    }
}

void run_store(struct thread *thread, const struct instruction *instruction)
{
    size_t count = instruction->operand_count - 1U;
    size_t size = instruction->type.bits / 8U;
    struct target target = resolve(thread, instruction, 0, count * size);
    if (instruction->order == ORDER_RELEASE)
        run_fence(thread, instruction);

    for (size_t i = 0; i < count; i++) {
        uint64_t value = thread->registers[instruction->operands[i + 1]];
        if (target.on_host)
            bus_post(thread->block, target.bytes + i * size, value);
        else
            store_bytes(target.bytes + i * size, size, value);
    }
}

static inline bool replace_bytes(void *bytes, size_t size, uint64_t old, uint64_t value)
{
    return size == 4 ? __sync_bool_compare_and_swap((uint32_t *)bytes, old, value)
                     : __sync_bool_compare_and_swap((uint64_t *)bytes, old, value);
}

static void *atomic_word(struct thread *thread, const struct instruction *instruction)
{
    struct target target = resolve(thread, instruction, 1, instruction->type.bits / 8U);
    if (target.on_host)
        fault(thread, instruction, "is not atomic over the bus");
    if (instruction->type.bits < 32)
        fault(thread, instruction, "is an unknown PTX instruction");
    if (instruction->order == ORDER_RELEASE)
        run_fence(thread, instruction);
    return target.bytes;
}

/* `result` is what the word becomes, in terms of `old` and the instruction's `first` value. */
#define ATOMIC(name, result)                                                                     \
    void name(struct thread *thread, const struct instruction *instruction)                      \
    {                                                                                            \
        void *word = atomic_word(thread, instruction);                                           \
        size_t size = instruction->type.bits / 8U;                                               \
        uint64_t first = extend(thread->registers[instruction->operands[2]], instruction->type); \
        uint64_t old;                                                                            \
        do                                                                                       \
            old = load_bytes(word, size);                                                        \
        while (!replace_bytes(word, size, old, result));                                         \
        thread->registers[instruction->operands[0]] = old;                                       \
    }

ATOMIC(run_atomic_add, old + first)
ATOMIC(run_increment, old >= first ? 0 : old + 1)
ATOMIC(run_decrement, old == 0 || old > first ? first : old - 1)
ATOMIC(run_exchange, first)
ATOMIC(run_compare_and_swap, old == first ? thread->registers[instruction->operands[3]] : old)

void run_fence(struct thread *thread, const struct instruction *instruction)
{
    if (instruction->system_scope)
        deliver_own(thread->block, NULL);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
