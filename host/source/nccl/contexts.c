/* Hands out communicators' contexts, and takes kernel channels out of the calls that graphs
 * capture. */
#include "source/nccl/contexts.h"

#include <dlfcn.h>
#include <unistd.h>

#include "backend/library.h"
#include "base/clock.h"
#include "base/random.h"
#include "source/nccl/calls.h"

enum { SLOTS = 1024, CHANNELS_BIT = NCCL_BIT(NCCL_KERNEL_CH) };

/* Before version 8, NCCL has copied the mask by the time that it tells of a call, so changing the
 * mask would miss a capture's first call. The copy is in this struct of the calling thread's, as is
 * the place for the call's handle. It is private to NCCL, so only these releases are trusted. */
enum { FIRST_KNOWN_RELEASE = 22803, LAST_KNOWN_RELEASE = 23203 };

struct thread_calls {
    int group_depth;
    int mask;
    int group_state;
    void *group_handle;
    void *p2p_handle;
    void *coll_handle;
};

/* A communicator's first captured call decides this for good. */
enum graphs { NO_GRAPHS, GRAPHS_WITH_CHANNELS, GRAPHS_WITHOUT_CHANNELS };

/* `context` is atomic, and 0 in a free slot. NCCL lets one thread at a time use the rest. */
static struct slot {
    uint64_t context;
    int *mask;
    bool has_known_copy;
    enum graphs graphs;
} slots[SLOTS];

/* Both are atomic. */
static bool spares_graphs;
static bool has_left_mask; /* channels were taken out of the mask for a graph's sake */

static struct slot *slot_for(uint64_t context)
{
    return &slots[context / NCCL_HANDLE_TYPES % SLOTS];
}

static struct slot *find(uint64_t context)
{
    struct slot *slot = slot_for(context);
    return context && __atomic_load_n(&slot->context, __ATOMIC_RELAXED) == context ? slot : NULL;
}

/* Returns the release of the library that the mask belongs to, or 0. */
static int release_of(const int *mask)
{
    Dl_info about;
    void *library = dladdr(mask, &about) ? dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    int (*get_version)(int *release);
    int release = 0;
    if (library_find(library, "ncclGetVersion", (void *)&get_version))
        get_version(&release);
    if (library)
        dlclose(library);
    return release;
}

static bool has_known_copy(const struct nccl_comm_setup *setup)
{
    if (setup->is_rccl || setup->version < 5 || setup->version >= 8)
        return false;

    int release = release_of(setup->shared_mask);
    return release >= FIRST_KNOWN_RELEASE && release <= LAST_KNOWN_RELEASE;
}

/* A context is random, so that one from another process's proxy matches none of ours. If every slot
 * is taken, the communicator gets none, and its graphs keep their channels. */
uint64_t nccl_context_open(const struct nccl_comm_setup *setup)
{
    static uint64_t made;
    uint64_t seed = (uint64_t)clock_now_ns() + ((uint64_t)getpid() << 40) +
                    __atomic_fetch_add(&made, 1, __ATOMIC_RELAXED);
    uint64_t context = (random_next(&seed) >> 2 | UINT64_C(1) << 63) & -(uint64_t)NCCL_HANDLE_TYPES;

    for (int tried = 0; tried < SLOTS; tried++, context += NCCL_HANDLE_TYPES) {
        struct slot *slot = slot_for(context);
        if (__atomic_compare_exchange_n(&slot->context, &(uint64_t){0}, context, false,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            slot->mask = setup->shared_mask;
            slot->has_known_copy = has_known_copy(setup);
            slot->graphs = NO_GRAPHS;
            break;
        }
    }
    return context;
}

void nccl_context_close(uint64_t context)
{
    struct slot *slot = find(context);
    if (slot)
        __atomic_store_n(&slot->context, 0, __ATOMIC_RELEASE);
}

int nccl_contexts_spare_graphs(bool spares, int mask)
{
    __atomic_store_n(&spares_graphs, spares, __ATOMIC_RELAXED);
    return spares && __atomic_load_n(&has_left_mask, __ATOMIC_RELAXED) ? mask & ~CHANNELS_BIT
                                                                       : mask;
}

/* NCCL reads the mask again for each call of the group. All communicators share it. */
void nccl_context_capture_group(uint64_t context)
{
    struct slot *slot = find(context);
    if (slot && __atomic_load_n(&spares_graphs, __ATOMIC_RELAXED)) {
        __atomic_store_n(&has_left_mask, true, __ATOMIC_RELAXED);
        __atomic_fetch_and(slot->mask, ~CHANNELS_BIT, __ATOMIC_RELAXED);
    }
}

/* Returns the mask that the call will have. */
static int edit_copy(struct slot *slot, struct thread_calls *calls, int mask, bool captured)
{
    if (captured && slot->graphs == NO_GRAPHS) {
        bool goes_without =
            !(mask & CHANNELS_BIT) || __atomic_load_n(&spares_graphs, __ATOMIC_RELAXED);
        slot->graphs =
            goes_without && calls->mask == mask ? GRAPHS_WITHOUT_CHANNELS : GRAPHS_WITH_CHANNELS;
    }
    if (slot->graphs != GRAPHS_WITHOUT_CHANNELS)
        return mask;

    calls->mask &= ~CHANNELS_BIT;
    return calls->mask;
}

uint64_t nccl_context_call(uint64_t context, void **handle, enum nccl_type type, bool captured)
{
    struct slot *slot = find(context);
    int mask = slot ? __atomic_load_n(slot->mask, __ATOMIC_RELAXED) : CHANNELS_BIT;
    if (slot && slot->has_known_copy)
        mask =
            edit_copy(slot,
                      type == NCCL_COLL_API ? CONTAINER_OF(handle, struct thread_calls, coll_handle)
                                            : CONTAINER_OF(handle, struct thread_calls, p2p_handle),
                      mask, captured);
    return (captured ? NCCL_CAPTURED : 0) | (mask & CHANNELS_BIT ? 0 : NCCL_UNTIMED);
}
