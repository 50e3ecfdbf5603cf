/* Comparison functions that sort numbers in ascending order, for qsort and vector_sort. */
#ifndef BASE_COMPARE_H
#define BASE_COMPARE_H

#include "base/macros.h"

static inline int compare_int64(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static inline int compare_double(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

#endif
