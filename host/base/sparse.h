/* A sparse array of pointers, whose pages are allocated on first use. All zeros is empty. */
#ifndef BASE_SPARSE_H
#define BASE_SPARSE_H

#include "base/vector.h"

enum { SPARSE_PAGE = 32 };

struct sparse {
    struct vector pages; /* void **, or NULL */
};

/* Returns NULL for an index that was never set. */
static inline void *sparse_get(const struct sparse *sparse, size_t index)
{
    void ***page = vector_get(&sparse->pages, void **, index / SPARSE_PAGE);
    return page && *page ? (*page)[index % SPARSE_PAGE] : NULL;
}

/* Does nothing if memory ran out. */
void sparse_set(struct sparse *sparse, size_t index, void *pointer);
void sparse_free(struct sparse *sparse);

#endif
