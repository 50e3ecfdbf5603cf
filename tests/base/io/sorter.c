/* The external sorter. */
#include "base/io/sorter.h"

#include <gputap/gputap.h>

#include "support/test.h"

struct record {
    uint64_t key;
    uint64_t twice;
};

static int compare_records(const void *a, const void *b)
{
    return COMPARE(((const struct record *)a)->key, ((const struct record *)b)->key);
}

/* 7919 is a prime above every count, so the keys are a shuffle of those below the count. */
static struct sorter shuffled(uint64_t count, size_t held)
{
    struct sorter sorter = {.record_size = sizeof(struct record),
                            .memory_bytes = held * sizeof(struct record),
                            .compare = compare_records};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key = i * 7919 % count;
        sorter_add(&sorter, &(struct record){key, 2 * key});
    }
    return sorter;
}

TEST(gives_every_record_in_order_however_many_runs_there_are)
{
    static const uint64_t counts[] = {0, 1, 63, 64, 65, 128, 1000, 7000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct sorter sorter = shuffled(counts[i], 64);
        assert_int_equal(sorter.file != NULL, counts[i] > 64);

        uint64_t seen = 0;
        for (const struct record *record; (record = sorter_next(&sorter)); seen++)
            assert_true(record->key == seen && record->twice == 2 * seen);
        assert_int_equal(seen, counts[i]);
        assert_null(sorter_next(&sorter));
        assert_ok(sorter_status(&sorter));
        sorter_free(&sorter);
    }
}

TEST(without_a_temporary_file_it_gives_nothing_and_says_why)
{
    setenv("TMPDIR", "no such folder", 1);
    struct sorter sorter = shuffled(100, 64);
    assert_null(sorter_next(&sorter));
    assert_int_equal(sorter_status(&sorter), GT_ERROR_SYSTEM);
    assert_contains(gt_last_error(), "no such folder");
    sorter_free(&sorter);
    unsetenv("TMPDIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_every_record_in_order_however_many_runs_there_are),
        cmocka_unit_test(without_a_temporary_file_it_gives_nothing_and_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
