/* A growable array of any type. All zeros is an empty one. */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include <string.h>

#include "base/macros.h"

struct vector {
    void *items;
    size_t count;
    size_t capacity;
};

/* Returns item `index`, first adding zeroed items up to it if need be. NULL if memory ran out. */
void *vector_reach_sized(struct vector *vector, size_t index, size_t item_size);
/* Makes room for `more` items, without adding any. Returns false if memory ran out. */
bool vector_reserve_sized(struct vector *vector, size_t more, size_t item_size);
void vector_sort_sized(struct vector *vector, size_t item_size,
                       int (*compare)(const void *, const void *));
void vector_free(struct vector *vector);
/* Frees a vector of vectors. */
void vector_free_nested(struct vector *vectors);

/* Appends a copy of the item, and returns it, or NULL if memory ran out. */
static inline void *vector_append_sized(struct vector *vector, const void *item, size_t item_size)
{
    void *added = vector_reach_sized(vector, vector->count, item_size);
    return added ? memcpy(added, item, item_size) : NULL;
}

/* A binary search: returns how many sorted items come before the key, by `compare(item, key)`. */
static inline size_t sorted_count_before(const void *items, size_t count, size_t item_size,
                                         const void *key,
                                         int (*compare)(const void *, const void *))
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)items + middle * item_size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* vector_push adds a zeroed item. vector_get checks the index, giving NULL; vector_at does not. */
#define vector_reach(vector, type, index) ((type *)vector_reach_sized(vector, index, sizeof(type)))
#define vector_reserve(vector, type, more) vector_reserve_sized(vector, more, sizeof(type))
#define vector_push(vector, type) vector_reach(vector, type, (vector)->count)
#define vector_append(vector, item) vector_append_sized(vector, item, sizeof *(item))
#define vector_at(vector, type, index) ((type *)(vector)->items + (index))
#define vector_get(vector, type, index) \
    ((index) < (vector)->count ? vector_at(vector, type, index) : NULL)
#define vector_sort(vector, type, compare) vector_sort_sized(vector, sizeof(type), compare)
#define vector_count_before(vector, type, key, compare) \
    sorted_count_before((vector)->items, (vector)->count, sizeof(type), key, compare)
#define vector_each(vector, type, item)                                                         \
    for (type *item = (vector)->items; item && item < vector_at(vector, type, (vector)->count); \
         item++)

#endif
