/* Allocates and frees the pages of a sparse array of pointers. */
#include "base/sparse.h"

#include <stdlib.h>

#include "base/held.h"

void sparse_set(struct sparse *sparse, size_t index, void *pointer)
{
    size_t capacity = sparse->pages.capacity;
    void ***page = vector_reach(&sparse->pages, void **, index / SPARSE_PAGE);
    held_add((sparse->pages.capacity - capacity) * sizeof *page);
    if (page && !*page && (*page = (void **)calloc(SPARSE_PAGE, sizeof **page)))
        held_add(SPARSE_PAGE * sizeof **page);
    if (!page || !*page)
        return;

    (*page)[index % SPARSE_PAGE] = pointer;
    if (index < SPARSE_PAGE)
        sparse->first_page = *page;
}

void sparse_free(struct sparse *sparse)
{
    size_t pointers = sparse->pages.capacity;
    vector_each (&sparse->pages, void **, page) {
        pointers += *page ? SPARSE_PAGE : 0;
        free((void *)*page);
    }
    held_subtract(pointers * sizeof(void *));
    vector_free(&sparse->pages);
    sparse->first_page = NULL;
}
