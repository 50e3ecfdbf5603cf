/* The decoder's fast path: its vectors against its single steps, and both against the truth. */
#include "support/rig.h"

#include "base/random.h"
#include "base/simd.h"
#include "source/lane/span_runs.h"
#include "support/test.h"

enum { SPANS = 300, LAP = 1, SITES = 100, UNKNOWN_SITE = 77 };

enum shape { CLOSED, WITH_VALUES, BEGUN_AND_ENDED, SHAPES };

enum fault {
    SOUND,
    STALE_FIRST,
    STALE_SECOND,
    OTHER_KIND,
    ENDS_EARLIER,
    BEGINS_TOO_EARLY,
    TOO_LATE,
    UNKNOWN,
    FAULTS
};

static uint64_t seed = 1;

#if SPAN_RUNS_HAVE_VECTORS

static uint32_t sites[LANE_SITES];
static struct gt_record records[2 * SPANS];

static struct side {
    struct lane lane;
    struct pending_spans pending;
    struct columns columns;
} sides[2];

static struct gt_record record_of(uint32_t kind, uint32_t site, int64_t first, int64_t second)
{
    uint32_t stamp = gt_lap_bits_of(LAP);
    uint32_t label = GT_LABEL(kind, site);
    return (struct gt_record){gt_half(stamp, label & GT_HALF_LABEL_MASK, (gt_u64)first),
                              gt_half(stamp, label >> GT_HALF_LABEL_BITS, (gt_u64)second)};
}

static struct gt_record *put_span(struct gt_record *slot, enum shape shape, uint32_t site,
                                  int64_t start, int64_t end)
{
    int64_t value = (int64_t)random_below(&seed, UINT64_C(1) << 32);
    if (shape == WITH_VALUES)
        *slot++ = record_of(GT_RECORD_CONTROL, GT_CONTROL_EXTRA, 0, value);
    if (shape == BEGUN_AND_ENDED) {
        *slot++ =
            record_of(value % 2 ? GT_RECORD_BEGIN : GT_RECORD_BEGIN_VALUE, site, value, start);
        *slot++ = record_of(GT_RECORD_END, site, 0, end);
    } else {
        *slot++ =
            record_of(shape == CLOSED ? GT_RECORD_SPAN : GT_RECORD_SPAN_VALUE, site, start, end);
    }
    return slot;
}

/* Some spans reach back over others, or into them. Returns the end of the records. */
static struct gt_record *fill(const struct clock_view *view, enum shape shape, enum fault fault,
                              size_t fault_at)
{
    uint64_t site_count = (uint64_t[]){8, 16, 32, UNKNOWN_SITE}[random_below(&seed, 4)];
    struct gt_record *slot = records;
    int64_t end = view->earliest_ticks + 1;
    int64_t starts[SPANS];
    for (size_t i = 0; i < SPANS; i++) {
        enum fault here = i == fault_at ? fault : SOUND;
        int64_t start = end + (int64_t)random_below(&seed, 3);
        if (here != ENDS_EARLIER)
            end = start + 1 + (int64_t)random_below(&seed, UINT64_C(1) << random_below(&seed, 20));
        if (i && shape != BEGUN_AND_ENDED && random_below(&seed, 4) == 0)
            start = starts[i - 1 - random_below(&seed, MIN(i, 5))] + !random_below(&seed, 8);

        starts[i] = start;
        end = here == TOO_LATE ? view->latest_ticks + 1 : here == ENDS_EARLIER ? end - 2 : end;
        start = here == BEGINS_TOO_EARLY ? view->earliest_ticks - 1 : MIN(start, end);
        uint32_t site = here == UNKNOWN ? UNKNOWN_SITE : (uint32_t)random_below(&seed, site_count);
        slot = put_span(slot, shape, site, start, end);

        struct gt_record *corrupt = slot - 1 - (shape != CLOSED && random_below(&seed, 2));
        corrupt->first += (gt_u64)(here == STALE_FIRST) << GT_LAP_SHIFT;
        corrupt->second += (gt_u64)(here == STALE_SECOND) << GT_LAP_SHIFT;
        if (here == OTHER_KIND)
            *corrupt = record_of(GT_RECORD_MARK, site, 0, end);
    }
    return slot;
}

static struct span_run start_run(struct side *side, const struct clock_view *view,
                                 const struct gt_record *end)
{
    side->lane.claim.depth = 0;
    self_time_reset(&side->lane.self_time, view->earliest_ticks, 0);
    columns_clear(&side->columns, SPANS);
    side->columns.base_ns = view_time_ns(view, view->earliest_ticks) - 2;
    side->pending.count = 0;
    side->pending.epoch = view->earliest_ticks & ~(int64_t)UINT32_MAX;
    return (struct span_run){.slot = records,
                             .end = end,
                             .epoch = epoch_of(view, side->pending.epoch, LAP),
                             .sites = sites,
                             .last_end = (uint32_t)view->earliest_ticks,
                             .lane = &side->lane,
                             .pending = &side->pending,
                             .columns = &side->columns};
}

static void assert_sides_agree(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct event wide = columns_event(&sides[0].columns, i);
        struct event single = columns_event(&sides[1].columns, i);
        assert_int_equal(wide.time_ns, single.time_ns);
        assert_int_equal(wide.duration_ns, single.duration_ns);
        assert_int_equal(wide.nested_ns, single.nested_ns);
        assert_int_equal(wide.site, single.site);
        assert_int_equal(wide.value, single.value);
        assert_int_equal(wide.flags, single.flags);
    }

    assert_int_equal(sides[0].columns.has_parents, sides[1].columns.has_parents);
    assert_int_equal(sides[0].columns.longest_parent_ns, sides[1].columns.longest_parent_ns);
    for (size_t side = 0; side < 2; side++)
        span_runs_flush(&sides[side].pending, &sides[side].lane);
    assert_int_equal(sides[0].lane.self_time.now.covered, sides[1].lane.self_time.now.covered);
}

/* Of the spans before a fault, `decode` must take all but those that do not fill `step`. */
static void check_vectors(void (*decode)(struct span_run *), size_t step)
{
    for (uint32_t site = 0; site < SITES; site++)
        sites[site] = site == UNKNOWN_SITE ? 0 : 1000 - site;

    for (int round = 0; round < 6000; round++) {
        /* The stamps have wrapped, and the origin is on either side of them. */
        int64_t earliest = (int64_t)GT_PAYLOAD_MASK + 9 + (int64_t)random_below(&seed, 1 << 30);
        struct clock_view view = {
            .origin = {earliest + (int64_t)random_below(&seed, 1 << 24), 5 * NS_PER_S},
            .whole_ns = (uint32_t)random_below(&seed, 11),
            .fraction_ns = (uint32_t)random_next(&seed),
            .earliest_ticks = earliest,
            .latest_ticks = earliest + (1 << 28)};
        enum fault fault = (enum fault)(round % FAULTS);
        size_t sound = fault == SOUND ? SPANS : random_below(&seed, SPANS);
        const struct gt_record *end = fill(&view, (enum shape)(round % SHAPES), fault, sound);

        struct span_run wide = start_run(&sides[0], &view, end);
        struct span_run single = start_run(&sides[1], &view, end);
        decode(&wide);
        assert_int_equal(wide.count, MIN(sound, SPANS / step * step));

        span_run_decode_scalar(&wide, BATCH_EVENTS);
        span_run_decode_scalar(&single, BATCH_EVENTS);
        assert_int_equal(single.count, sound);
        assert_int_equal(wide.count, sound);
        assert_ptr_equal(wide.slot, single.slot);
        assert_int_equal(wide.last_end, single.last_end);
        assert_sides_agree(sound);
    }
}

#endif

TEST(avx2_gives_the_same_spans_and_stops_at_every_fault)
{
#if SPAN_RUNS_HAVE_VECTORS
    if (HAS_AVX2) {
        check_vectors(span_run_decode_avx2, 8);
        return;
    }
#endif
    puts("this CPU or build has no AVX2");
    skip();
}

TEST(avx512_gives_the_same_spans_and_stops_at_every_fault)
{
#if SPAN_RUNS_HAVE_VECTORS
    if (HAS_AVX512) {
        check_vectors(span_run_decode_avx512, 1);
        return;
    }
#endif
    puts("this CPU or build has no AVX-512");
    skip();
}

static struct vector truth; /* struct event, in the order of their ends */

static void pass_time(void)
{
    bool is_long = random_below(&seed, 20000) == 0;
    simulation.now_ns += 10 * (int64_t)(1 + random_below(&seed, is_long ? 1 << 29 : 1 << 10));
}

/* Writes a span with others inside it, and returns its duration. */
static int64_t write_tree(gt_lane *lane, enum shape usual,
                          unsigned depth) // NOLINT(misc-no-recursion)
{
    enum shape shape = random_below(&seed, 200) ? usual : (enum shape)random_below(&seed, SHAPES);
    struct event span = {.time_ns = simulation.now_ns, .site = (uint32_t)random_below(&seed, 20)};
    if (shape == WITH_VALUES || (shape == BEGUN_AND_ENDED && random_below(&seed, 2))) {
        span.value = (uint32_t)random_next(&seed);
        span.flags = EVENT_HAS_VALUE;
    }

    gt_time start = GT_NOW();
    if (shape == BEGUN_AND_ENDED && span.flags)
        GT_BEGIN_VALUE(*lane, span.site, span.value);
    else if (shape == BEGUN_AND_ENDED)
        GT_BEGIN(*lane, span.site);

    pass_time();
    for (uint64_t left = depth ? random_below(&seed, 5) : 0; left > 0; left--) {
        span.nested_ns += write_tree(lane, usual, depth - 1);
        pass_time();
    }

    if (shape == BEGUN_AND_ENDED)
        GT_END(*lane, span.site);
    else if (shape == WITH_VALUES)
        GT_SPAN_VALUE(*lane, span.site, start, (gt_u32)span.value);
    else
        GT_SPAN(*lane, span.site, start);

    span.duration_ns = simulation.now_ns - span.time_ns;
    *vector_push(&truth, struct event) = span;
    if (random_below(&seed, 2000) == 0)
        rig_drain();
    return span.duration_ns;
}

/* The run lasts many epochs, and some spans last longer than one. */
TEST(trees_of_every_shape_get_their_exact_times_values_and_nesting)
{
    rig_open((struct rig_options){.pool = {.lanes = 1, .lane_records = 1 << 18}});
    gt_lane lane = gt_lane_open(rig.device, true);
    for (unsigned stretch = 0; stretch < 24; stretch++) {
        for (size_t end = truth.count + 10000; truth.count < end;)
            write_tree(&lane, (enum shape)(stretch % SHAPES), stretch / SHAPES % 4);
        rig_drain();
    }
    GT_CLOSE(lane);
    rig_drain();

    assert_int_equal(rig.events.count, truth.count);
    for (size_t i = 0; i < truth.count; i++) {
        const struct event *expected = vector_at(&truth, struct event, i);
        char name[16];
        snprintf(name, sizeof name, "site %u", expected->site);
        assert_string_equal(catalog_site(&rig.catalog, rig_event(i)->site)->name, name);
        assert_int_equal(rig_event(i)->time_ns, expected->time_ns);
        assert_int_equal(rig_event(i)->duration_ns, expected->duration_ns);
        assert_int_equal(rig_event(i)->nested_ns, expected->nested_ns);
        assert_int_equal(rig_event(i)->value, expected->value);
        assert_int_equal(rig_event(i)->flags, expected->flags);
    }
    vector_free(&truth);
}

/* The inner spans are too many for the lane's history to know each. */
TEST(a_begin_among_pending_spans_gets_its_exact_self_time_much_later)
{
    rig_open((struct rig_options){.pool = {.lanes = 1, .lane_records = 1 << 18}});
    gt_lane lane = gt_lane_open(rig.device, true);
    int64_t inner_ns = 0;
    for (int span = 0; span < 50000; span++) {
        if (span == 1234) {
            GT_BEGIN(lane, 1);
            inner_ns = 0;
        }
        int64_t length_ns = 1 + (int64_t)random_below(&seed, 999);
        rig_span(&lane, 0, length_ns);
        inner_ns += length_ns;
        simulation.now_ns += (int64_t)random_below(&seed, 999);
    }
    GT_END(lane, 1);
    GT_CLOSE(lane);
    rig_drain();

    assert_int_equal(rig.events.count, 50001);
    assert_int_equal(rig_event(50000)->nested_ns, inner_ns);
}

TEST(an_epoch_maps_ticks_just_as_its_view_does)
{
    for (int round = 0; round < 100000; round++) {
        int64_t first = (int64_t)random_below(&seed, 1 << 12) << 32;
        struct clock_view view = {
            .origin = {(int64_t)random_below(&seed, UINT64_C(1) << 44), NS_PER_S},
            .whole_ns = (uint32_t)random_below(&seed, 50),
            .fraction_ns = (uint32_t)random_next(&seed)};
        struct epoch epoch = epoch_of(&view, first, LAP);
        uint32_t ticks = (uint32_t)random_next(&seed);
        assert_int_equal(epoch_time_ns(&epoch, ticks), view_time_ns(&view, first + ticks));
        assert_int_equal(epoch_length_ns(&epoch, ticks), view_length_ns(&view, ticks));
        assert_near(view_length_ns(&view, ticks),
                    ticks * (view.whole_ns + view.fraction_ns * 0x1p-32), 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_maps_ticks_just_as_its_view_does),
        cmocka_unit_test(avx2_gives_the_same_spans_and_stops_at_every_fault),
        cmocka_unit_test(avx512_gives_the_same_spans_and_stops_at_every_fault),
        cmocka_unit_test_teardown(trees_of_every_shape_get_their_exact_times_values_and_nesting,
                                  close_rig),
        cmocka_unit_test_teardown(a_begin_among_pending_spans_gets_its_exact_self_time_much_later,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
