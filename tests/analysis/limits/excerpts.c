/* Excerpts are bounded, and whole wherever they list no hole. */
#include "analysis/replay/selection.h"
#include "base/random.h"
#include "support/test.h"

enum { LANES = 40, SPANS = 20000 };

static struct catalog catalog;
static struct excerpts excerpts;

/* Lanes differ in their rates, and each stops now and then. */
static int64_t end_of_span(uint32_t lane, int64_t number)
{
    return 1000 + number * (100 + 17 * (int64_t)lane) + number / 3000 * 500000;
}

static void pass(uint32_t lane, int64_t first, size_t count)
{
    static struct event events[BATCH_EVENTS];
    uint32_t site =
        catalog_add_site(&catalog, (struct site){.name = "wait", .site_class = GT_SITE_WAIT});
    for (size_t i = 0; i < count; i++)
        events[i] = (struct event){
            .time_ns = end_of_span(lane, first + (int64_t)i) - 50, .duration_ns = 50, .site = site};

    /* Every other batch comes in columns. */
    static struct columns columns;
    static unsigned batches;
    struct batch batch = {
        .events = events,
        .count = count,
        .track = catalog_add_track(&catalog, (struct track){.number = lane, .device = NONE})};
    for (size_t i = 0; i < count; i++)
        assert_true(columns_set_span(&columns, i, site, events[i].time_ns, events[i].duration_ns));
    if (batches++ % 2)
        batch = (struct batch){.columns = &columns, .count = count, .track = batch.track};
    sink_events(&excerpts.sink, &batch);
}

static size_t spans_in(uint32_t lane, struct selection_piece piece)
{
    size_t count = 0;
    for (int64_t number = 0; number < SPANS; number++)
        count +=
            end_of_span(lane, number) >= piece.from_ns && end_of_span(lane, number) < piece.to_ns;
    return count;
}

static void check_pieces(enum selection_size size)
{
    struct profile names = {0};
    struct vector selections = {0};
    selections_take(&excerpts, 0, size, &names, &selections);
    const struct selection *selection = selections.items;
    assert_true(selection->pieces.count > 0 && !selection->is_whole);

    vector_each (&selection->pieces, const struct selection_piece, piece) {
        for (uint32_t track = 0; track < LANES; track++) {
            const struct lane_excerpts *lane = excerpts_of_track(&excerpts, track);
            assert_in_range(lane->events.count, 1, excerpts.capacity);
            assert_int_equal(lane_events_before(lane, piece->to_ns) -
                                 lane_events_before(lane, piece->from_ns),
                             spans_in((uint32_t)catalog_track(&catalog, track)->number, *piece));
        }
    }
    selections_free(&selections);
    profile_free(&names);
}

TEST(every_piece_has_all_the_spans_of_all_lanes_in_whatever_order_they_came)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        catalog_add_process(&catalog);
        excerpts_init(&excerpts, &catalog, EXCERPTS_FOR_VERDICT);
        int64_t passed[LANES] = {0};
        uint64_t random = seed;

        /* With seed 0, one lane comes whole after another. */
        for (size_t left = (size_t)LANES * SPANS; left > 0;) {
            uint32_t lane = (uint32_t)(seed ? random_below(&random, LANES) : (left - 1) / SPANS);
            size_t wanted = 1 + random_below(&random, BATCH_EVENTS);
            size_t count = MIN(wanted, (size_t)(SPANS - passed[lane]));
            if (count)
                pass(lane, passed[lane], count);
            passed[lane] += (int64_t)count;
            left -= count;
        }

        check_pieces(SELECT_ALL);
        check_pieces(SELECT_FOR_VERDICT);
        excerpts_clear(&excerpts);
        catalog_free(&catalog);
        catalog = (struct catalog){0};
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_piece_has_all_the_spans_of_all_lanes_in_whatever_order_they_came),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
