/* Merging a track's events for the HTML timeline. */
#include "report/html/blocks.h"

#include "support/test.h"

enum { SPANS = 40000, ALLOWANCE = 1000, PERIOD_NS = 100 };
enum { COMMON, RARE, OUTER };

static void add_span(struct track_blocks *track, uint32_t site, int64_t start_ns, int64_t length_ns)
{
    track_blocks_add(track, &(struct spooled){.event = {.duration_ns = length_ns, .site = site}},
                     start_ns, site);
}

static const struct vector *blocks_of(const struct track_blocks *track, size_t strip)
{
    assert_true(strip < track->strips.count);
    return &vector_at(&track->strips, struct strip, strip)->blocks;
}

/* Each rare span is the longer, but together they have a quarter of the time. */
static struct track_blocks busy_track(uint64_t max_blocks)
{
    struct track_blocks track = {.max_blocks = max_blocks, .extent_ns = (int64_t)SPANS * PERIOD_NS};
    add_span(&track, OUTER, 0, track.extent_ns);
    for (int64_t i = 0; i < SPANS; i++)
        add_span(&track, i % 10 ? COMMON : RARE, i * PERIOD_NS, i % 10 ? 20 : 60);
    return track;
}

TEST(a_track_within_its_limit_is_exact)
{
    struct track_blocks track = busy_track(SPANS + 1);
    assert_int_equal(blocks_of(&track, 1)->count, SPANS);
    track_blocks_free(&track);
}

TEST(merging_keeps_the_count_the_busy_time_and_the_long_spans)
{
    struct track_blocks track = busy_track(ALLOWANCE);
    const struct block *outer = blocks_of(&track, 0)->items;
    assert_true(outer->count == 1 && outer->end_ns == track.extent_ns);
    assert_in_range(blocks_of(&track, 1)->count, ALLOWANCE / 2, ALLOWANCE - 1);

    uint64_t count = 0;
    int64_t busy_ns = 0;
    int64_t end_ns = 0;
    vector_each (blocks_of(&track, 1), const struct block, block) {
        assert_true(block->start_ns >= end_ns);
        assert_true(block->end_ns - block->start_ns < track.resolution_ns);
        assert_true(block->count < 10 || (block->site == RARE && block->longest_ns == 60));
        count += block->count;
        busy_ns += block->busy_ns;
        end_ns = block->end_ns;
    }
    assert_int_equal(count, SPANS);
    assert_int_equal(busy_ns, SPANS / 10 * (9 * 20 + 60));
    track_blocks_free(&track);
}

TEST(merged_blocks_keep_each_layers_time)
{
    struct track_blocks track = busy_track(ALLOWANCE);
    double times_ns[OUTER] = {0};
    vector_each (blocks_of(&track, 1), const struct block, block)
        for (size_t i = 0; i < block->layer_count; i++)
            times_ns[block->layers[i].site == RARE] += block->layers[i].ns;
    assert_near(times_ns[COMMON], SPANS * 0.9 * 20, 0.5);
    assert_near(times_ns[RARE], SPANS * 0.1 * 60, 0.5);
    track_blocks_free(&track);
}

TEST(spans_that_are_wanted_exact_stay_so_for_half_of_the_limit)
{
    struct track_blocks track = {.max_blocks = ALLOWANCE, .extent_ns = (int64_t)SPANS * PERIOD_NS};
    for (int64_t i = 0; i < SPANS; i++) {
        track.wants_exact = i >= SPANS / 2;
        add_span(&track, COMMON, i * PERIOD_NS, 20);
    }

    size_t exact = 0;
    vector_each (blocks_of(&track, 0), const struct block, block) {
        int64_t place = block->start_ns / PERIOD_NS - SPANS / 2;
        exact += block->count == 1 && place >= 0 && place < ALLOWANCE / 2;
    }
    assert_int_equal(exact, ALLOWANCE / 2);
    assert_true(track.count <= ALLOWANCE);
    track_blocks_free(&track);
}

TEST(spans_too_deep_to_draw_are_counted)
{
    struct track_blocks track = {.max_blocks = ALLOWANCE, .extent_ns = 2000};
    for (int64_t depth = 0; depth < 500; depth++)
        add_span(&track, COMMON, depth, 2000 - 2 * depth);
    assert_true(track.left_out > 0);
    assert_int_equal(track.strips.count + track.left_out, 500);
    track_blocks_free(&track);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_track_within_its_limit_is_exact),
        cmocka_unit_test(merging_keeps_the_count_the_busy_time_and_the_long_spans),
        cmocka_unit_test(merged_blocks_keep_each_layers_time),
        cmocka_unit_test(spans_that_are_wanted_exact_stay_so_for_half_of_the_limit),
        cmocka_unit_test(spans_too_deep_to_draw_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
