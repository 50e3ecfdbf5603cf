/* Making the GEMM's operands, and checking its result. */
#include "matrices.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

enum { SQUARE = 64, LEVELS = 256 };

/* Rounding to bfloat16 is within 2^-8. The rest allows for summing in single precision. */
static const double RELATIVE_TOLERANCE = 1.0 / 128;
static const double ABSOLUTE_TOLERANCE = 0.02;

static float from_bfloat16(uint16_t half)
{
    uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Each of the levels fits a bfloat16 exactly. */
void matrix_fill(uint16_t *matrix, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size * size; i++) {
        float value = 2 * (float)random_below(&seed, LEVELS) / LEVELS - 1;
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        matrix[i] = (uint16_t)(bits >> 16);
    }
}

static double dot_product(const uint16_t *left, const uint16_t *right, size_t size)
{
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += (double)from_bfloat16(left[i]) * from_bfloat16(right[i]);
    return sum;
}

bool matrix_is_product(const uint16_t *d, const uint16_t *a, const uint16_t *b, size_t size)
{
    for (size_t i = 0; i < size * size; i++)
        if (!isfinite(from_bfloat16(d[i])))
            return false;

    uint64_t seed = 0;
    for (size_t top = 0; top < size; top += SQUARE) {
        for (size_t left = 0; left < size; left += SQUARE) {
            size_t row = top + random_below(&seed, SQUARE);
            size_t column = left + random_below(&seed, SQUARE);
            double exact = dot_product(a + row * size, b + column * size, size);
            double error = fabs(from_bfloat16(d[row * size + column]) - exact);
            if (error > fabs(exact) * RELATIVE_TOLERANCE + ABSOLUTE_TOLERANCE)
                return false;
        }
    }
    return true;
}
