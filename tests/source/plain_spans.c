/* The vector decoders, against the one that takes a span at a time. */
#include "source/plain_spans.h"
#include "base/random.h"
#include "support/test.h"

enum { RECORDS = 200, LAP = 1, SITES = 100, UNKNOWN_SITE = 77 };

enum fault { SOUND, STALE_FIRST, STALE_SECOND, OTHER_KIND, OVERLAPS, TOO_LATE, UNKNOWN, FAULTS };

static uint32_t sites[LANE_SITES];
static struct gt_record ring[RECORDS];
static struct plain_room rooms[2];

static struct gt_record record_of(uint32_t kind, uint32_t site, int64_t start, int64_t end)
{
    uint64_t label = GT_LABEL(kind, site);
    uint64_t lap = (uint64_t)LAP << GT_LAP_SHIFT;
    return (struct gt_record){
        lap | (label & GT_HALF_LABEL_MASK) << GT_PAYLOAD_BITS | ((uint64_t)start & GT_PAYLOAD_MASK),
        lap | (label >> GT_HALF_LABEL_BITS) << GT_PAYLOAD_BITS | ((uint64_t)end & GT_PAYLOAD_MASK)};
}

static void fill(uint64_t *seed, const struct clock_view *view, enum fault fault, size_t fault_at)
{
    uint64_t site_count = random_below(seed, 2) ? 32 : UNKNOWN_SITE;
    int64_t end = view->earliest_ticks;
    for (size_t i = 0; i < RECORDS; i++) {
        enum fault here = i == fault_at ? fault : SOUND;
        int64_t start = here == OVERLAPS ? end - 1 : end + (int64_t)random_below(seed, 3);
        end = here == TOO_LATE
                  ? view->latest_ticks + 1
                  : start + (int64_t)random_below(seed, UINT64_C(1) << random_below(seed, 24));

        uint32_t site = here == UNKNOWN ? UNKNOWN_SITE : (uint32_t)random_below(seed, site_count);
        ring[i] = record_of(here == OTHER_KIND ? GT_RECORD_MARK : GT_RECORD_SPAN, site, start, end);
        ring[i].first += (gt_u64)(here == STALE_FIRST) << GT_LAP_SHIFT;
        ring[i].second += (gt_u64)(here == STALE_SECOND) << GT_LAP_SHIFT;
    }
}

static void compare_with(bool (*decode)(struct plain_spans *spans), size_t width)
{
    uint64_t seed = 1;
    for (uint32_t site = 0; site < SITES; site++)
        sites[site] = site == UNKNOWN_SITE ? 0 : 1000 - site;

    for (int round = 0; round < 2000; round++) {
        /* The records' stamps wrap in some rounds. */
        int64_t origin = (int64_t)GT_PAYLOAD_MASK + (int64_t)random_below(&seed, 1 << 30);
        struct clock_view view = {{origin, 5 * NS_PER_S},
                                  round % 2 ? 1.00002 : 9.9997,
                                  origin - (1 << 29),
                                  origin + (INT64_C(1) << 32)};
        enum fault fault = (enum fault)(round % FAULTS);
        size_t sound = fault == SOUND ? RECORDS : random_below(&seed, RECORDS);
        fill(&seed, &view, fault, sound);

        struct plain_spans wide = {
            ring, ring + RECORDS, LAP, sites, &view, view.earliest_ticks, .room = &rooms[0]};
        struct plain_spans single = wide;
        single.room = &rooms[1];
        rooms[0].start_count = rooms[1].start_count = 0;
        if (!decode(&wide)) {
            puts("this CPU or build has no such vectors");
            skip();
        }
        assert_int_equal(wide.count, sound / width * width);

        plain_spans_decode_singly(&wide);
        plain_spans_decode_singly(&single);
        assert_int_equal(single.count, sound);
        assert_int_equal(wide.count, sound);
        assert_int_equal(rooms[0].start_count, sound);
        assert_int_equal(wide.reached, single.reached);
        for (size_t i = 0; i < sound; i++) {
            assert_int_equal(rooms[0].starts[i], rooms[1].starts[i]);
            assert_int_equal(rooms[0].lengths[i], rooms[1].lengths[i]);
            assert_int_equal(rooms[0].columns.times_ns[i], rooms[1].columns.times_ns[i]);
            assert_int_equal(rooms[0].columns.durations_ns[i], rooms[1].columns.durations_ns[i]);
            assert_int_equal(rooms[0].columns.sites[i], rooms[1].columns.sites[i]);
        }
    }
}

TEST(avx2_gives_the_same_spans_and_stops_at_every_fault)
{
    compare_with(plain_spans_decode_avx2, 4);
}

TEST(avx512_gives_the_same_spans_and_stops_at_every_fault)
{
    compare_with(plain_spans_decode_avx512, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(avx2_gives_the_same_spans_and_stops_at_every_fault),
        cmocka_unit_test(avx512_gives_the_same_spans_and_stops_at_every_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
