/* An arena hands out memory that is all freed at once. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/macros.h"

/* All zeros is an empty arena. `failed` stays set once memory has run out. */
struct arena {
    struct arena_block *newest;
    size_t used_bytes;
    bool failed;
};

/* Returns zeroed memory that is aligned to 8 bytes, or NULL if memory ran out. */
void *arena_allocate(struct arena *arena, size_t size);

/* Like memdup and strndup. They return NULL if given NULL, or if memory ran out. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_copy_string(struct arena *arena, const char *text, size_t max_bytes);

void arena_free(struct arena *arena);

#endif
