/* Allocates and frees the pages of a sparse array of pointers. */
#include "base/sparse.h"

#include <stdlib.h>

void sparse_set(struct sparse *sparse, size_t index, void *pointer)
{
    void ***page = vector_reach(&sparse->pages, void **, index / SPARSE_PAGE);
    if (page && (*page || (*page = (void **)calloc(SPARSE_PAGE, sizeof **page))))
        (*page)[index % SPARSE_PAGE] = pointer;
}

void sparse_free(struct sparse *sparse)
{
    vector_each (&sparse->pages, void **, page)
        free((void *)*page);
    vector_free(&sparse->pages);
}
