/* Seeded random programs on a small ring, checked against what they really did. */
#include <sys/mman.h>

#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

enum { SEEDS = 200 / (LOAD_DIVISOR > 1 ? 5 : 1), STEPS = 4000, RECORDS = 64, MAX_DEPTH = 6 };

/* Some share a GT_SITE_BIT. */
static const gt_u32 sites[] = {0, 1, 2, 53, 54, 700, 16000};

/* No two spans start at the same time, so the start names a span. */
struct truth {
    int64_t start_ns;
    int64_t duration_ns;
    gt_u32 site;
    gt_u32 value;
};

static struct program {
    uint64_t seed;
    gt_lane lane;
    uint64_t written;
    struct truth spans[STEPS];
    size_t span_count;
    struct truth open[MAX_DEPTH];
    size_t depth;
} program;

static uint64_t below(uint64_t bound)
{
    return random_below(&program.seed, bound);
}

static void end_span(struct truth span)
{
    span.duration_ns = simulation.now_ns - span.start_ns;
    program.spans[program.span_count++] = span;
}

/* Ends the latest open span of some site, which need not be the innermost. */
static void end_one(void)
{
    gt_u32 site = program.open[below(4) ? program.depth - 1 : below(program.depth)].site;
    size_t index = program.depth - 1;
    while (program.open[index].site != site)
        index--;

    GT_END(program.lane, site);
    end_span(program.open[index]);
    for (program.depth--; index < program.depth; index++)
        program.open[index] = program.open[index + 1];
    program.written++;
}

static void step(bool may_close)
{
    simulation.now_ns += 1 + (int64_t)below(below(10) ? 500 : 50000);
    struct truth span = {simulation.now_ns, 0, sites[below(COUNT_OF(sites))], 0};
    uint64_t choice = below(100);

    if (choice < 25 && program.depth < MAX_DEPTH) {
        span.value = (gt_u32)below(UINT32_MAX);
        GT_BEGIN_VALUE(program.lane, span.site, span.value);
        program.open[program.depth++] = span;
        program.written++;
    } else if (choice < 50 && program.depth > 0) {
        end_one();
    } else if (choice < 65) {
        span.value = (gt_u32)below(UINT32_MAX);
        simulation.now_ns += (int64_t)below(1000);
        GT_SPAN_VALUE(program.lane, span.site, (gt_time)span.start_ns, span.value);
        end_span(span);
        program.written += 2;
    } else if (choice < 99 || !may_close) {
        rig_span(&program.lane, span.site, (int64_t)below(1000));
        end_span(span);
        program.written++;
    } else {
        GT_CLOSE(program.lane);
        program.depth = 0;
        program.lane = gt_lane_open(rig.device, true);
    }
}

static void start_program(uint64_t seed)
{
    program = (struct program){.seed = seed, .lane = gt_lane_open(rig.device, true)};
}

static bool is_site(uint32_t number, gt_u32 site)
{
    return strtoul(catalog_site(&rig.catalog, number)->name + strlen("site "), NULL, 10) == site;
}

/* Events come in the order that their spans ended, with some missing. */
static void check_no_wrong_span(void)
{
    size_t next = 0;
    vector_each (&rig.events, const struct event, event) {
        while (next < program.span_count && program.spans[next].start_ns != event->time_ns)
            next++;
        assert_true(next < program.span_count);
        assert_int_equal(event->duration_ns, program.spans[next].duration_ns);
        assert_int_equal(event->value, program.spans[next].value);
        assert_true(is_site(event->site, program.spans[next].site));
    }
}

static void check_no_false_open_span(void)
{
    struct vector listed = {0};
    rig.lanes->list_open(rig.lanes, &listed);
    vector_each (&listed, const struct instance, span) {
        bool found = false;
        for (size_t i = 0; i < program.depth; i++)
            found |= program.open[i].start_ns == span->time_ns &&
                     is_site(span->site, program.open[i].site);
        assert_true(found);
    }
    vector_free(&listed);
}

static void finish_program(void)
{
    GT_CLOSE(program.lane);
    rig_drain();
    check_no_wrong_span();
}

static void run_and_keep_up(uint64_t seed)
{
    start_program(seed);
    for (int i = 0; i < STEPS; i++) {
        step(true);
        if (i % 4 == 0 || below(2))
            rig_drain();
    }

    finish_program();
    assert_int_equal(rig.events.count, program.span_count);
    assert_int_equal(rig_tally(TALLY_DELIVERED), program.written);
    assert_int_equal(rig_tally(TALLY_DROPPED) + rig_tally(TALLY_INVALID), 0);
}

TEST(every_span_survives_wrap_around)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rig_open((struct rig_options){.pool = {1, RECORDS, 0}});
        run_and_keep_up(seed);
        rig_close();
    }
}

TEST(drops_never_give_a_wrong_duration_or_a_false_open_span)
{
    uint64_t dropped = 0;
    uint64_t spans = 0;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rig_open((struct rig_options){.pool = {1, RECORDS, 0}});
        start_program(seed);
        for (int i = 0; i < STEPS; i++) {
            step(true);
            if (below(10 + seed) == 0) {
                rig_drain();
                check_no_false_open_span();
            }
        }

        finish_program();
        assert_int_equal(rig_tally(TALLY_DELIVERED) + rig_tally(TALLY_DROPPED), program.written);
        assert_int_equal(rig_tally(TALLY_INVALID), 0);
        dropped += rig_tally(TALLY_DROPPED);
        spans += rig.events.count;
        rig_close();
    }
    assert_true(dropped > (uint64_t)SEEDS * 100 && spans > (uint64_t)SEEDS * 100);
}

/* Takes back what a burst stored, and lets it arrive a half at a time, in any order. */
static void burst_arrives_in_pieces(void)
{
    enum { HALVES = 2 * RECORDS };
    gt_u64 *ring = (gt_u64 *)rig_slot(0, 0);
    gt_u64 before[HALVES];
    gt_u64 after[HALVES];

    memcpy(before, ring, sizeof before);
    for (int i = 0; i < 10; i++)
        step(false);
    memcpy(after, ring, sizeof after);
    memcpy(ring, before, sizeof before);

    size_t pending[HALVES];
    size_t count = 0;
    for (size_t half = 0; half < HALVES; half++)
        if (before[half] != after[half])
            pending[count++] = half;

    while (count > 0) {
        size_t pick = below(count);
        ring[pending[pick]] = after[pending[pick]];
        pending[pick] = pending[--count];
        rig_drain();
    }
}

TEST(torn_and_reordered_records_are_waited_for)
{
    for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
        rig_open((struct rig_options){.pool = {1, RECORDS, 0}});
        start_program(seed);
        for (int burst = 0; burst < 100; burst++)
            burst_arrives_in_pieces();

        finish_program();
        assert_int_equal(rig.events.count, program.span_count);
        assert_int_equal(rig_tally(TALLY_DELIVERED), program.written);
        rig_close();
    }
}

static void scribble(void)
{
    const gt_u64 patterns[] = {0, UINT64_MAX, 0x5555555555555555, 0xaaaaaaaaaaaaaaaa};
    gt_u64 *words = (gt_u64 *)pool_chunk(&rig.pool, 0);
    size_t word_count = 2 * (size_t)pool_chunk_count(&rig.pool) * rig.pool.chunk_records;

    /* Whole records: a stray half that happens to have the right lap is beyond any check. */
    uint64_t pattern = below(2 * COUNT_OF(patterns));
    for (size_t word = below(word_count / 2) * 2, left = 2 + 2 * below(3);
         left > 0 && word < word_count; left--)
        words[word++] =
            pattern < COUNT_OF(patterns) ? patterns[pattern] : random_next(&program.seed);
}

TEST(scribbles_cost_records_and_the_lane_recovers)
{
    uint64_t invalid = 0;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rig_open((struct rig_options){.pool = {1, RECORDS, 0}});
        start_program(seed);
        for (int i = 0; i < STEPS - 1000; i++) {
            step(false);
            if (below(50) == 0)
                scribble();
            if (below(8) == 0)
                rig_drain();
        }

        size_t events_before = 0;
        for (int i = 0; i < 1000; i++) {
            struct truth span = {++simulation.now_ns, 0, 0, 0};
            events_before = i <= 500 ? rig.events.count : events_before;
            rig_span(&program.lane, 0, 1000);
            end_span(span);
            rig_drain();
        }

        finish_program();
        assert_int_equal(rig.events.count - events_before, 500);
        invalid += rig_tally(TALLY_INVALID);
        rig_close();
    }
    assert_true(invalid > SEEDS);
}

TEST(a_spoiled_record_is_counted_once_the_lane_closes)
{
    rig_open((struct rig_options){.pool = {1, RECORDS, 0}});
    gt_lane lane = gt_lane_open_as(rig.device, true, "k");
    for (int i = 0; i < 30; i++)
        rig_span(&lane, 0, 10);
    *rig_slot(0, 20) = (struct gt_record){0, 0};
    rig_slot(0, 25)->second = UINT64_MAX;
    GT_CLOSE(lane);
    rig_drain();

    assert_int_equal(rig_tally(TALLY_DELIVERED), 28);
    assert_int_equal(rig_tally(TALLY_INVALID), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_span_survives_wrap_around, close_rig),
        cmocka_unit_test_teardown(drops_never_give_a_wrong_duration_or_a_false_open_span,
                                  close_rig),
        cmocka_unit_test_teardown(torn_and_reordered_records_are_waited_for, close_rig),
        cmocka_unit_test_teardown(scribbles_cost_records_and_the_lane_recovers, close_rig),
        cmocka_unit_test_teardown(a_spoiled_record_is_counted_once_the_lane_closes, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
