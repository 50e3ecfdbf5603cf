/* Converts a double that was worked out from a file, and so may be anything, to an integer. */
#ifndef BASE_SATURATE_H
#define BASE_SATURATE_H

#include <stdint.h>

/* Rounds down, to between 0 and INT64_MAX. NaN gives 0. */
static inline int64_t saturate(double value)
{
    if (!(value > 0))
        return 0;
    return value < 0x1p63 ? (int64_t)value : INT64_MAX;
}

#endif
