/* Stands between the library and the C library's allocator. The build has the linker send the
 * library's own calls here, with --wrap. The program's calls are not affected. */
#include "base/heap.h"

#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"

#define WRAP(result, name, parameters)                      \
    result real_##name parameters __asm__("__real_" #name); \
    result wrap_##name parameters __asm__("__wrap_" #name);

WRAP(void *, malloc, (size_t size))
WRAP(void *, calloc, (size_t count, size_t size))
WRAP(void *, aligned_alloc, (size_t alignment, size_t size))
WRAP(void *, realloc, (void *bytes, size_t size))
WRAP(void *, reallocarray, (void *bytes, size_t count, size_t size))
WRAP(void, free, (void *bytes))

enum { ALIGNMENT = 64, SPARE_BYTES = 1 << 30, ASIDE_BYTES = 256 << 10, MAX_ASIDE_BLOCK = 16 << 10 };

/* Memory that is handed out in order, and so is always zeroed. A block's size precedes it. */
struct region {
    uint8_t *bytes; /* atomic, like `used` */
    size_t size;
    size_t used;
};

static _Alignas(ALIGNMENT) uint8_t aside_bytes[ASIDE_BYTES];
static struct region aside = {aside_bytes, ASIDE_BYTES, 0};
static struct region spare = {NULL, SPARE_BYTES, 0}; /* has bytes once the heap is abandoned */
static pthread_t aside_thread;                       /* atomic; 0 for none */

void heap_allocate_aside(bool is_on)
{
    __atomic_store_n(&aside_thread, is_on ? pthread_self() : 0, __ATOMIC_RELAXED);
}

static bool is_abandoned(void)
{
    return __atomic_load_n(&spare.bytes, __ATOMIC_RELAXED);
}

void heap_abandon(void)
{
    if (is_abandoned())
        return;

    uint8_t *none = NULL;
    uint8_t *mapped = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return;

    madvise(mapped, SPARE_BYTES, MADV_DONTDUMP);
    __atomic_compare_exchange_n(&spare.bytes, &none, mapped, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static bool holds(const struct region *region, const void *block)
{
    const uint8_t *bytes = __atomic_load_n(&region->bytes, __ATOMIC_RELAXED);
    return bytes && (uintptr_t)block - (uintptr_t)bytes < region->size;
}

static void *take(struct region *region, size_t size)
{
    size_t whole = (size / ALIGNMENT + 2) * ALIGNMENT;
    size_t offset = __atomic_fetch_add(&region->used, whole, __ATOMIC_RELAXED);
    if (offset + whole > region->size)
        return NULL;

    size_t *block =
        (size_t *)(__atomic_load_n(&region->bytes, __ATOMIC_RELAXED) + offset + ALIGNMENT);
    block[-1] = size;
    return block;
}

/* Returns a block from outside the heap, or NULL if it is to come from the heap. */
static void *take_outside(size_t size)
{
    if (is_abandoned())
        return size < SPARE_BYTES ? take(&spare, size) : NULL;

    pthread_t thread = __atomic_load_n(&aside_thread, __ATOMIC_RELAXED);
    return thread && thread == pthread_self() && size <= MAX_ASIDE_BLOCK ? take(&aside, size)
                                                                         : NULL;
}

static size_t product(size_t count, size_t size)
{
    size_t result;
    return __builtin_mul_overflow(count, size, &result) ? SIZE_MAX : result;
}

void *wrap_malloc(size_t size)
{
    void *block = take_outside(size);
    return block ? block : real_malloc(size);
}

void *wrap_calloc(size_t count, size_t size)
{
    void *block = take_outside(product(count, size));
    return block ? block : real_calloc(count, size);
}

void *wrap_aligned_alloc(size_t alignment, size_t size)
{
    void *block = alignment <= ALIGNMENT ? take_outside(size) : NULL;
    return block ? block : real_aligned_alloc(alignment, size);
}

void *wrap_realloc(void *bytes, size_t size)
{
    bool is_outside = holds(&aside, bytes) || holds(&spare, bytes);
    if (bytes && !is_outside && !is_abandoned())
        return real_realloc(bytes, size);

    void *moved = wrap_malloc(size);
    if (moved && bytes)
        memcpy(moved, bytes,
               MIN(size, is_outside ? ((size_t *)bytes)[-1] : malloc_usable_size(bytes)));
    return moved;
}

void *wrap_reallocarray(void *bytes, size_t count, size_t size)
{
    size_t whole = product(count, size);
    return whole == SIZE_MAX ? real_reallocarray(NULL, count, size) : wrap_realloc(bytes, whole);
}

void wrap_free(void *bytes)
{
    if (!is_abandoned() && !holds(&aside, bytes))
        real_free(bytes);
}
