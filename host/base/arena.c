/* Hands out memory that is all freed at once, from blocks that get larger as the arena grows. */
#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/held.h"

enum { SMALLEST_BLOCK_BYTES = 256, LARGEST_BLOCK_BYTES = 1 << 16 };

struct arena_block {
    struct arena_block *older;
    size_t free_words; /* the block is used from its end, so these are its first words */
    uint64_t words[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size_t words = size / 8 + (size % 8 != 0);
    if (!arena->newest || arena->newest->free_words < words) {
        size_t block_words =
            CLAMP(arena->used_bytes, SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES) / 8;
        struct arena_block *block = malloc(sizeof *block + 8 * MAX(words, block_words));
        arena->failed |= !block;
        if (!block)
            return NULL;
        *block = (struct arena_block){arena->newest, MAX(words, block_words)};
        arena->newest = block;
    }

    arena->used_bytes += 8 * words;
    held_add(8 * words);
    arena->newest->free_words -= words;
    return memset(arena->newest->words + arena->newest->free_words, 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = bytes ? arena_allocate(arena, size) : NULL;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

char *arena_copy_string(struct arena *arena, const char *text, size_t max_bytes)
{
    size_t size = text ? strnlen(text, max_bytes) : 0;
    char *copy = text ? arena_allocate(arena, size + 1) : NULL;
    return copy ? memcpy(copy, text, size) : NULL;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    held_subtract(arena->used_bytes);
    *arena = (struct arena){0};
}
