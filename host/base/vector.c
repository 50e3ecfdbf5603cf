/* Grows, sorts and frees arrays of any type. */
#include "base/vector.h"

#include <stdlib.h>

static bool grow_past(struct vector *vector, size_t index, size_t item_size)
{
    size_t capacity = MAX(index + 8, 2 * vector->capacity);
    void *items = reallocarray(vector->items, capacity, item_size);
    if (!items)
        return false;

    vector->items = items;
    vector->capacity = capacity;
    return true;
}

bool vector_reserve_sized(struct vector *vector, size_t more, size_t item_size)
{
    return vector->count + more <= vector->capacity ||
           grow_past(vector, vector->count + more, item_size);
}

void *vector_reach_sized(struct vector *vector, size_t index, size_t item_size)
{
    if (index >= vector->capacity && !grow_past(vector, index, item_size))
        return NULL;

    char *items = vector->items;
    if (index >= vector->count) {
        memset(items + vector->count * item_size, 0, (index + 1 - vector->count) * item_size);
        vector->count = index + 1;
    }
    return items + index * item_size;
}

void vector_sort_sized(struct vector *vector, size_t item_size,
                       int (*compare)(const void *, const void *))
{
    if (vector->count > 1)
        qsort(vector->items, vector->count, item_size, compare);
}

void vector_free(struct vector *vector)
{
    free(vector->items);
    *vector = (struct vector){0};
}

void vector_free_nested(struct vector *vectors)
{
    vector_each (vectors, struct vector, inner)
        vector_free(inner);
    vector_free(vectors);
}
