/* Keeps the latest items of a stream, in a ring buffer that grows up to a maximum size. */
#include "base/rolling_window.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

static bool grow(struct rolling_window *window, size_t capacity, size_t size)
{
    char *items = calloc(capacity, size);
    if (!items)
        return false;

    rolling_window_each (window, const char, item)
        memcpy(items + item_index * size, item, size);
    free(window->items);
    *window = (struct rolling_window){items, size, window->count, capacity, 0};
    return true;
}

bool rolling_window_add(struct rolling_window *window, size_t limit, const void *item, size_t size)
{
    while (window->count >= limit)
        rolling_window_pop(window);
    if (window->count == window->capacity &&
        !grow(window, MIN(MAX(2 * window->capacity, FIRST_CAPACITY), limit), size))
        return false;

    window->count++;
    memcpy(rolling_window_newest(window, 0), item, size);
    return true;
}

void *rolling_window_pop(struct rolling_window *window)
{
    void *oldest = rolling_window_at(window, 0);
    window->oldest = window->oldest + 1 < window->capacity ? window->oldest + 1 : 0;
    window->count--;
    return oldest;
}

void rolling_window_free(struct rolling_window *window)
{
    free(window->items);
    *window = (struct rolling_window){0};
}
