/* Comparisons for qsort and vector_sort: of numbers in ascending order, and of several keys. */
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

/* Gives the first of the comparisons that is not a tie. It evaluates them all. */
#define FIRST_OF(...) first_of((const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__})))

static inline int first_of(const int *orders, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && orders[i] == 0)
        i++;
    return orders[i];
}

#endif
