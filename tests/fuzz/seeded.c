/* A short run of each fuzzer, on the same mutations each time. */
#include "base/random.h"
#include "fuzz/fuzzer.h"
#include "support/test.h"

enum { USUAL_RUNS = 300, MAX_CHANGES = 4, GROWTH_BYTES = 4096 };

static bool run_mutated(const struct fuzzer *fuzzer, const struct buffer *seed, uint64_t random)
{
    struct buffer input = {0};
    buffer_append(&input, seed->bytes, seed->size);
    assert_non_null(buffer_reserve(&input, GROWTH_BYTES));
    for (uint64_t left = 1 + random_below(&random, MAX_CHANGES); left > 0; left--)
        input.size = mutate(input.bytes, input.size, seed->size + GROWTH_BYTES, &random);

    bool accepted = run_quietly(fuzzer, (struct reader){input.bytes, input.size, false});
    buffer_free(&input);
    return accepted;
}

/* A fuzzer whose inputs were nearly all refused would not be reaching the code behind the parser.
 */
TEST(survives_mutations)
{
    const struct fuzzer *fuzzer = *state;
    struct vector seeds = {0};
    fuzzer->make_seeds(&seeds);

    const char *asked = getenv("TEST_FUZZ_RUNS");
    size_t runs = asked ? strtoul(asked, NULL, 10) : USUAL_RUNS;
    size_t accepted = 0;
    for (size_t run = 0; run < runs; run++)
        accepted += run_mutated(fuzzer, vector_at(&seeds, struct buffer, run % seeds.count), run);
    print_message("%zu of %zu inputs were accepted\n", accepted, runs);
    assert_in_range(accepted, 1 + runs / 20, runs);
    seeds_free(&seeds);
}

int main(void)
{
    static const struct fuzzer *const fuzzers[] = {FUZZERS};
    struct CMUnitTest tests[COUNT_OF(fuzzers)];
    for (size_t i = 0; i < COUNT_OF(fuzzers); i++)
        tests[i] = (struct CMUnitTest){fuzzers[i]->name, survives_mutations,
                                       .initial_state = (void *)fuzzers[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
