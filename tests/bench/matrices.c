/* The check of the GEMM's result, against products that are worked out here. */
#include "gemm/matrices.h"

#include "support/test.h"

enum { SIZE = 192, ELEMENTS = SIZE * SIZE, STEP = 64 };

static uint16_t a[ELEMENTS];
static uint16_t b[ELEMENTS];
static uint16_t d[ELEMENTS];

union number {
    float value;
    uint32_t bits;
};

static float widen(uint16_t half)
{
    return (union number){.bits = (uint32_t)half << 16}.value;
}

/* It sums the first `depth` terms in single precision, and rounds to bfloat16. */
static void multiply(size_t depth)
{
    matrix_fill(a, SIZE, 1);
    matrix_fill(b, SIZE, 2);
    for (size_t i = 0; i < ELEMENTS; i++) {
        union number sum = {0};
        for (size_t k = 0; k < depth; k++)
            sum.value += widen(a[i / SIZE * SIZE + k]) * widen(b[i % SIZE * SIZE + k]);
        d[i] = (uint16_t)((sum.bits + 0x8000) >> 16);
    }
}

TEST(a_rounded_product_passes_and_its_transpose_does_not)
{
    multiply(SIZE);
    assert_true(matrix_is_product(d, a, b, SIZE));
    assert_false(matrix_is_product(d, b, a, SIZE));
}

TEST(a_missing_k_step_fails)
{
    multiply(SIZE - STEP);
    assert_false(matrix_is_product(d, a, b, SIZE));
}

TEST(one_unwritten_element_fails)
{
    multiply(SIZE);
    d[ELEMENTS - 1] = 0xffff;
    assert_false(matrix_is_product(d, a, b, SIZE));
}

TEST(one_wrong_square_fails)
{
    multiply(SIZE);
    for (size_t row = SIZE - STEP; row < SIZE; row++)
        memset(&d[row * SIZE + STEP], 0, STEP * sizeof *d);
    assert_false(matrix_is_product(d, a, b, SIZE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rounded_product_passes_and_its_transpose_does_not),
        cmocka_unit_test(a_missing_k_step_fails),
        cmocka_unit_test(one_unwritten_element_fails),
        cmocka_unit_test(one_wrong_square_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
