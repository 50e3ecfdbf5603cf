/* A sparse array of pointers, whose pages are allocated on first use. All zeros is empty. */
#ifndef BASE_SPARSE_H
#define BASE_SPARSE_H

#include "base/vector.h"

enum { SPARSE_PAGE = 32 };

struct sparse {
    void **first_page;   /* also in `pages`, but a cache miss nearer */
    struct vector pages; /* void **, or NULL */
};

/* Returns where the index's pointer is kept, or NULL if it has no page. */
static inline void **sparse_place(const struct sparse *sparse, size_t index)
{
    void **const *page = index < SPARSE_PAGE
                             ? &sparse->first_page
                             : vector_get(&sparse->pages, void **, index / SPARSE_PAGE);
    return page && *page ? *page + index % SPARSE_PAGE : NULL;
}

/* Returns NULL for an index that was never set. */
static inline void *sparse_get(const struct sparse *sparse, size_t index)
{
    void **place = sparse_place(sparse, index);
    return place ? *place : NULL;
}

/* Does nothing if memory ran out. */
void sparse_set(struct sparse *sparse, size_t index, void *pointer);
void sparse_free(struct sparse *sparse);

#endif
