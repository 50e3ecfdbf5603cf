/* The GEMM's matrices on the host: square, row-major and bfloat16. */
#ifndef BENCH_GPU_GEMM_MATRICES_H
#define BENCH_GPU_GEMM_MATRICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fills a matrix with random values from -1 to 1. Zeros would draw less power, and run faster. */
void matrix_fill(uint16_t *matrix, size_t size, uint64_t seed);

/* Whether `d` is `a` times the transpose of `b`. Every element must be a number, and one element of
 * each square of 64 by 64 is worked out again. The size is a multiple of 64. */
bool matrix_is_product(const uint16_t *d, const uint16_t *a, const uint16_t *b, size_t size);

#endif
