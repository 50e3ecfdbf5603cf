/* A rolling window keeps the latest items of a stream, in a ring that grows up to a limit. */
#ifndef BASE_ROLLING_WINDOW_H
#define BASE_ROLLING_WINDOW_H

#include "base/macros.h"

/* All zeros is an empty window. */
struct rolling_window {
    char *items;
    size_t item_size;
    size_t count;
    size_t capacity;
    size_t oldest; /* the place of the oldest item in `items` */
};

/* Returns an item by its index, where 0 is the oldest, or NULL if there is no such item. */
static inline void *rolling_window_at(const struct rolling_window *window, size_t index)
{
    if (index >= window->count)
        return NULL;

    size_t place = window->oldest + index;
    place -= place < window->capacity ? 0 : window->capacity;
    return window->items + place * window->item_size;
}

/* Like rolling_window_at, but 0 is the newest. */
static inline void *rolling_window_newest(const struct rolling_window *window, size_t age)
{
    return rolling_window_at(window, window->count - 1 - age);
}

/* Adds a copy of an item, and drops the oldest so that at most `limit` remain. The limit is at
 * least 1. Returns false if memory ran out. */
bool rolling_window_add(struct rolling_window *window, size_t limit, const void *item, size_t size);

/* Removes the oldest item, which must exist. The result is valid until the next addition. */
void *rolling_window_pop(struct rolling_window *window);
void rolling_window_free(struct rolling_window *window);

#define rolling_window_each(window, type, item)                                   \
    for (size_t item##_index = 0; item##_index < (window)->count; item##_index++) \
        for (type *item = rolling_window_at(window, item##_index); item; item = NULL)

#endif
