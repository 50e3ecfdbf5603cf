/* Stands between the library and the C library's allocator. The build has the linker send the
 * library's own calls here, with --wrap. The program's calls are not affected. */
#include "base/heap.h"

#include <malloc.h>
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

/* The spare heap is one mapping, which is handed out in order. A block's size precedes it. */
enum { SPARE_BYTES = 1 << 30, SPARE_ALIGNMENT = 64 };
static uint8_t *spare;    /* atomic; NULL until the heap is abandoned */
static size_t used_bytes; /* atomic */

void heap_abandon(void)
{
    if (__atomic_load_n(&spare, __ATOMIC_RELAXED))
        return;

    uint8_t *none = NULL;
    uint8_t *mapped = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return;

    madvise(mapped, SPARE_BYTES, MADV_DONTDUMP);
    __atomic_compare_exchange_n(&spare, &none, mapped, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static uint8_t *spare_heap(void)
{
    return __atomic_load_n(&spare, __ATOMIC_RELAXED);
}

/* The memory is zeroed, since it is never reused. */
static void *take_spare(size_t count, size_t size)
{
    if (size && count > SPARE_BYTES / size)
        return NULL;

    size_t whole = (count * size / SPARE_ALIGNMENT + 2) * SPARE_ALIGNMENT;
    size_t offset = __atomic_fetch_add(&used_bytes, whole, __ATOMIC_RELAXED);
    if (offset + whole > SPARE_BYTES)
        return NULL;

    size_t *block = (size_t *)(spare_heap() + offset + SPARE_ALIGNMENT);
    block[-1] = count * size;
    return block;
}

static void *move_to_spare(void *bytes, size_t count, size_t size)
{
    void *moved = take_spare(count, size);
    if (!moved || !bytes)
        return moved;

    bool is_spare = (uintptr_t)bytes - (uintptr_t)spare_heap() < SPARE_BYTES;
    size_t old_size = is_spare ? ((size_t *)bytes)[-1] : malloc_usable_size(bytes);
    return memcpy(moved, bytes, MIN(old_size, count * size));
}

void *wrap_malloc(size_t size)
{
    return spare_heap() ? take_spare(1, size) : real_malloc(size);
}

void *wrap_calloc(size_t count, size_t size)
{
    return spare_heap() ? take_spare(count, size) : real_calloc(count, size);
}

void *wrap_aligned_alloc(size_t alignment, size_t size)
{
    return spare_heap() && alignment <= SPARE_ALIGNMENT ? take_spare(1, size)
                                                        : real_aligned_alloc(alignment, size);
}

void *wrap_realloc(void *bytes, size_t size)
{
    return spare_heap() ? move_to_spare(bytes, 1, size) : real_realloc(bytes, size);
}

void *wrap_reallocarray(void *bytes, size_t count, size_t size)
{
    return spare_heap() ? move_to_spare(bytes, count, size) : real_reallocarray(bytes, count, size);
}

void wrap_free(void *bytes)
{
    if (!spare_heap())
        real_free(bytes);
}
