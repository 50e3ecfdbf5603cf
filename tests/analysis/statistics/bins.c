/* Compares spans that are deferred, summed as a loop, buffered by value or merged from a shard with
 * the same spans added one at a time. */
#include "analysis/statistics/cells.h"
#include "analysis/statistics/shards.h"
#include "base/clock.h"
#include "base/random.h"
#include "support/test.h"

enum { SITES = 300, LANES = 3 };

static struct catalog catalog;
static struct statistics deferred;
static struct statistics single;
static uint64_t seed;
static int64_t now_ns;

static int start(void **state)
{
    (void)state;
    seed = 1;
    catalog_add_process(&catalog);
    for (uint32_t lane = 0; lane < LANES; lane++)
        catalog_add_track(&catalog, (struct track){.number = lane, .origin = ORIGIN_DEVICE});
    for (int site = 0; site < SITES; site++) {
        char name[16];
        snprintf(name, sizeof name, "stage %d", site);
        catalog_add_site(&catalog, (struct site){.name = name, .origin = ORIGIN_DEVICE});
    }

    statistics_init(&deferred, &catalog);
    statistics_init(&single, &catalog);
    deferred.defers = true;
    return 0;
}

static int stop(void **state)
{
    (void)state;
    statistics_free(&deferred);
    statistics_free(&single);
    catalog_free(&catalog);
    catalog = (struct catalog){0};
    return 0;
}

/* Site 0 has many more spans than the others, and a few spans are too long to defer. */
static struct event random_span(bool is_plain)
{
    struct event span = {
        .time_ns = now_ns,
        .duration_ns = (int64_t)random_below(&seed, random_below(&seed, 999) ? 1 << 17 : 1 << 29),
        .site = random_below(&seed, 4) ? (uint32_t)random_below(&seed, SITES) : 0};
    now_ns += span.duration_ns;

    uint64_t oddity = is_plain ? UINT64_MAX : random_below(&seed, 20);
    span.nested_ns = oddity == 0 ? span.duration_ns / 2 : 0;
    span.bytes = oddity == 1 ? 64 : 0;
    span.flags = oddity == 2 ? EVENT_FAILED : oddity == 3 ? EVENT_HAS_VALUE : 0;
    return span;
}

static void pass_batch(uint32_t lane, int32_t sm, size_t count, bool is_plain)
{
    static struct columns columns;
    static struct event events[BATCH_EVENTS];
    struct batch batch = {.count = 1, .track = lane, .place = {sm, 0, sm}};
    for (size_t i = 0; i < count; i++) {
        events[i] = random_span(is_plain);
        is_plain &=
            columns_set_span(&columns, i, events[i].site, events[i].time_ns, events[i].duration_ns);
        batch.events = &events[i];
        sink_events(&single.sink, &batch);
    }

    batch.events = events;
    batch.columns = is_plain ? &columns : NULL;
    batch.plain = is_plain;
    batch.count = count;
    sink_events(&deferred.sink, &batch);
}

struct made_loop {
    uint32_t sites[40];
    size_t period;
    size_t turn;
    uint64_t values; /* how many differ, or 0 */
    bool nests;
};

static struct event loop_span(struct made_loop *loop, int64_t previous_start_ns)
{
    uint64_t bits =
        random_below(&seed, 9999) ? random_below(&seed, 1 + random_below(&seed, 27)) : 29;
    struct event span = {.time_ns = now_ns, .site = loop->sites[loop->turn]};
    loop->turn = loop->turn + 1 < loop->period ? loop->turn + 1 : 0;
    now_ns += (int64_t)random_below(&seed, UINT64_C(1) << bits);
    if (loop->nests && random_below(&seed, 3) == 0) {
        span.nested_ns = span.time_ns - previous_start_ns;
        span.time_ns = previous_start_ns - 1;
    }
    if (loop->values && random_below(&seed, 9)) {
        span.value = random_below(&seed, loop->values);
        span.flags = EVENT_HAS_VALUE;
    }
    span.duration_ns = ++now_ns - span.time_ns;
    return span;
}

static void pass_loop(struct statistics *statistics, uint32_t lane, struct made_loop *loop)
{
    static struct columns columns;
    size_t count = random_below(&seed, 2) ? BATCH_EVENTS : 1 + random_below(&seed, BATCH_EVENTS);
    struct batch batch = {.count = 1, .track = lane, .place = {lane, 0, (int32_t)lane / 2}};
    for (size_t i = 0; i < count; i++) {
        struct event span = loop_span(loop, i ? columns_start_ns(&columns, i - 1) : now_ns);
        assert_true(columns_set_span(&columns, i, span.site, span.time_ns, span.duration_ns));
        if (i && span.time_ns < columns_end_ns(&columns, i - 1))
            columns_add_parent(&columns, span.duration_ns);
        columns.nested_ns[i] = (uint32_t)span.nested_ns;
        columns.values[i] = span.flags ? COLUMNS_HAS_VALUE | span.value : 0;
        columns.has_values |= span.flags;
        batch.events = &span;
        sink_events(&single.sink, &batch);
    }

    batch.events = NULL;
    batch.columns = &columns;
    batch.plain = columns_are_plain(&columns);
    batch.count = count;
    sink_events(statistics_shard_accepts(statistics, &batch) ? &statistics->sink : &deferred.sink,
                &batch);
    columns_clear(&columns, count);
}

static uint64_t count_of(struct statistics *statistics, uint32_t site)
{
    return statistics_site(statistics, site)->whole.summary.moments.count;
}

static void defer_some(void)
{
    pass_batch(0, 0, BATCH_EVENTS, true);
    pass_batch(0, 0, BATCH_EVENTS, true);
    assert_true(count_of(&deferred, 0) < count_of(&single, 0));
}

static size_t compared;

static void compare_digest(struct sink *sink, const struct digest *digest)
{
    (void)sink;
    compared++;
    const struct site_statistics *site = statistics_site(&single, digest->key.site);
    const struct cell *cell =
        digest->key.scope == SCOPE_SITE ? &site->whole : statistics_cell(&single, digest->key);
    assert_memory_equal(&digest->summary->moments, &cell->summary.moments, sizeof(struct moments));
    assert_true(place_is_same(digest->place, cell->place));

    uint32_t theirs = 0;
    for (uint32_t ours = 0;; ours++, theirs++) {
        uint64_t count = histogram_next(&digest->summary->histogram, &ours);
        assert_int_equal(count, histogram_next(&cell->summary.histogram, &theirs));
        assert_int_equal(ours, theirs);
        if (!count)
            break;
    }

    assert_int_equal(digest->slowest_count, cell == &site->whole ? site->slowest_count : 0);
    for (size_t i = 0; i < digest->slowest_count; i++) {
        assert_int_equal(digest->slowest[i].duration_ns, site->slowest[i].duration_ns);
        assert_int_equal(digest->slowest[i].time_ns, site->slowest[i].time_ns);
        assert_int_equal(digest->slowest[i].track, site->slowest[i].track);
        assert_true(place_is_same(digest->slowest[i].place, site->slowest[i].place));
    }
}

static struct sink comparer = {.digest = compare_digest};

static void expect_the_same(void)
{
    compared = 0;
    statistics_flush(&deferred);
    statistics_pass(&deferred, &comparer);
    assert_true(compared >= SITES / 2);
    assert_int_equal(table_count(&deferred.cells), table_count(&single.cells));
}

/* First the lanes move between SMs, and then the clock steps back. */
TEST(every_cell_is_as_if_nothing_had_been_deferred)
{
    int32_t sms[LANES] = {0};
    for (int round = 1; round <= 400; round++) {
        uint32_t lane = (uint32_t)random_below(&seed, LANES);
        sms[lane] += round <= 200 && random_below(&seed, 20) == 0;
        now_ns -= round > 200 && random_below(&seed, 20) == 0 ? NS_PER_S : 0;
        size_t count = random_below(&seed, 4) ? BATCH_EVENTS : 1 + random_below(&seed, 500);
        pass_batch(lane, sms[lane], count, random_below(&seed, 4));

        if (round % 200 == 0) {
            expect_the_same();
            assert_int_equal(compared, SITES + table_count(&single.cells));
        }
    }
}

/* The last sites have more values than there are cells for, so those go to no shard. */
static void pass_loops(struct statistics *shard)
{
    for (int round = 0; round < 300; round++) {
        struct made_loop loop = {.period = 1 + random_below(&seed, round % 2 ? 8 : 40),
                                 .values = (uint64_t[]){0, 3, 200, 5000}[round / 2 % 4],
                                 .nests = random_below(&seed, 2)};
        for (size_t i = 0; i < loop.period; i++)
            loop.sites[i] = (uint32_t)(loop.values > 1000 ? SITES - 1 - random_below(&seed, 3)
                                                          : random_below(&seed, SITES - 3));

        uint32_t lane = (uint32_t)random_below(&seed, LANES);
        for (uint64_t batches = 1 + random_below(&seed, 4); batches > 0; batches--)
            pass_loop(shard && loop.values < 1000 && random_below(&seed, 2) ? shard : &deferred,
                      lane, &loop);
    }
}

TEST(loops_with_values_and_nesting_fill_every_cell_as_single_spans_do)
{
    for (int round = 0; round < 2; round++) {
        pass_loops(NULL);
        expect_the_same();
    }
}

TEST(what_shards_took_is_merged_exactly)
{
    struct statistics *shard = statistics_add_shard(&deferred);
    for (int round = 0; round < 2; round++) {
        pass_loops(shard);
        assert_true(table_count(&shard->cells) > SITES);
        expect_the_same();
    }

    pass_loops(shard);
    statistics_clear(&deferred);
    statistics_flush(&deferred);
    assert_int_equal(table_count(&deferred.cells), 0);
}

TEST(every_shards_loop_and_value_buffers_are_merged)
{
    struct statistics *shards[] = {statistics_add_shard(&deferred),
                                   statistics_add_shard(&deferred)};
    pass_loops(NULL);
    for (uint32_t i = 0; i < COUNT_OF(shards); i++)
        pass_loop(shards[i], i, &(struct made_loop){.sites = {1, 2}, .period = 2, .values = 3});
    expect_the_same();
}

/* There are not bins for them all, so the oldest are used again. */
TEST(thousands_of_lanes_in_turn_are_all_deferred_and_counted)
{
    for (uint32_t lane = LANES; lane < 1500; lane++) {
        catalog_add_track(&catalog, (struct track){.number = lane, .origin = ORIGIN_DEVICE});
        pass_batch(lane, 0, 128, true);
    }
    statistics_flush(&deferred);
    for (uint32_t site = 0; site < SITES; site++)
        assert_int_equal(count_of(&deferred, site), count_of(&single, site));
    assert_int_equal(table_count(&deferred.cells), table_count(&single.cells));
    defer_some();
}

TEST(a_lanes_place_is_its_latest)
{
    defer_some();
    pass_batch(0, 1, 3, true);
    expect_the_same();
}

TEST(moving_all_takes_what_is_deferred)
{
    defer_some();
    compared = 0;
    statistics_move_all(&deferred, &comparer);
    assert_int_equal(compared,
                     table_count(&single.cells) / 2 * 3); /* a lane's, an SM's, a site's */
}

TEST(a_lane_that_fell_silent_defers_again)
{
    for (int round = 0; round < 2; round++) {
        defer_some();
        statistics_flush(&deferred);
        statistics_flush(&deferred);
        assert_int_equal(count_of(&deferred, 0), count_of(&single, 0));
    }
}

TEST(clearing_forgets_what_is_deferred_and_the_slowest)
{
    defer_some();
    statistics_clear(&deferred);
    statistics_clear(&single);
    defer_some();
    expect_the_same();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_cell_is_as_if_nothing_had_been_deferred, start, stop),
        cmocka_unit_test_setup_teardown(thousands_of_lanes_in_turn_are_all_deferred_and_counted,
                                        start, stop),
        cmocka_unit_test_setup_teardown(
            loops_with_values_and_nesting_fill_every_cell_as_single_spans_do, start, stop),
        cmocka_unit_test_setup_teardown(what_shards_took_is_merged_exactly, start, stop),
        cmocka_unit_test_setup_teardown(every_shards_loop_and_value_buffers_are_merged, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_lanes_place_is_its_latest, start, stop),
        cmocka_unit_test_setup_teardown(moving_all_takes_what_is_deferred, start, stop),
        cmocka_unit_test_setup_teardown(a_lane_that_fell_silent_defers_again, start, stop),
        cmocka_unit_test_setup_teardown(clearing_forgets_what_is_deferred_and_the_slowest, start,
                                        stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
