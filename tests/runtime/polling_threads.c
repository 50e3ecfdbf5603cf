/* Several polling threads drain one tap, and get the results of one. */
#include "support/rig.h"

#include "analysis/statistics/cells.h"
#include "runtime/pipeline.h"
#include "support/test.h"

enum { LANES = 48, THREADS = 4, TURNS = 400, LEAST_ROUNDS = 6, MOST_ROUNDS = 2000 };
enum { OUTER, INNER, VALUED, MESSAGE, FIRST_NEW_SITE };

static struct crew crew;
static struct shared_chain chain;

static int open_rig(void **state)
{
    (void)state;
    crew_init(&crew, THREADS);
    rig_open((struct rig_options){.pool = {.lanes = LANES, .lane_records = 8192}, .crew = &crew});
    shared_chain_init(&chain, &crew, &rig.messages.sink, &rig.statistics);
    return 0;
}

static int stop_crew(void **state)
{
    crew_stop(&crew);
    shared_chain_free(&chain);
    return close_rig(state);
}

/* Each round has a kernel and a site that the catalog has yet to hear of. Some lanes write what no
 * shard may take. Returns how many records that is. */
static uint64_t write_lane(uint32_t index, uint32_t round)
{
    char name[32];
    snprintf(name, sizeof name, "kernel %u", round % LEAST_ROUNDS);
    simulation.blocks = LANES;
    simulation.block = index;
    simulation.sm_number = 1 + index % 5;
    gt_lane lane = gt_lane_open_as(rig.device, true, name);
    rig_span(&lane, FIRST_NEW_SITE + round % LEAST_ROUNDS, 1);

    for (uint32_t turn = 0; turn < TURNS; turn++) {
        GT_BEGIN(lane, OUTER);
        rig_span(&lane, INNER, 100 + index);
        gt_time start = GT_NOW();
        simulation.now_ns += 7;
        GT_SPAN_VALUE(lane, VALUED, start, index % 8 ? turn % 10 : 5000);
        simulation.now_ns += 3;
        GT_END(lane, OUTER);
    }
    GT_SEND(lane, MESSAGE, (uint64_t)round * LANES + index, 8, 0);
    simulation.now_ns += 50;
    GT_RECEIVE(lane, MESSAGE, (uint64_t)round * LANES + index, 8, 0);
    GT_CLOSE(lane);
    return 1 + 5 * TURNS + 4;
}

/* Over all the kernels' sites of that number. */
static struct moments sum_of(uint32_t number, enum event_kind kind, enum scope scope)
{
    char name[16];
    snprintf(name, sizeof name, "site %u", number);
    struct moments sum = {0};
    for (uint32_t site = 0; site < table_count(&rig.catalog.sites); site++) {
        const struct site *about = catalog_site(&rig.catalog, site);
        if (about->kind != kind || strcmp(about->name, name) != 0)
            continue;
        if (scope == SCOPE_SITE)
            moments_merge(&sum, &statistics_site(&rig.statistics, site)->whole.summary.moments);
        table_each (&rig.statistics.cells, const struct cell, cell)
            if (cell->key.site == site && cell->key.scope == scope)
                moments_merge(&sum, &cell->summary.moments);
    }
    return sum;
}

static bool has_shard_had_spans(void)
{
    bool has = false;
    vector_each (&rig.statistics.shards, struct statistics *, shard)
        has |= table_count(&(*shard)->cells) > 0;
    return has;
}

/* The system decides when a helper gets to run, so the rounds go on until one has. */
TEST(a_backlog_is_shared_and_every_figure_is_exact)
{
    uint64_t written = 0;
    uint64_t claims = 0;
    for (uint32_t round = 0; round < LEAST_ROUNDS || !has_shard_had_spans(); round++) {
        assert_true(round < MOST_ROUNDS);
        for (uint32_t lane = 0; lane < LANES; lane++, claims++)
            written += write_lane(lane, round);
        rig.events.count = 0;
        rig_drain();
        assert_int_equal(rig.events.count, LANES * (1 + 3 * TURNS + 3));
    }
    assert_in_range(crew.started, 2, THREADS);

    statistics_flush(&rig.statistics);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), written);
    assert_int_equal(rig_counter(COUNTER_LANE_CLAIMS), claims);
    assert_int_equal(rig_counter(COUNTER_DROPPED) + rig_counter(COUNTER_INVALID), 0);
    assert_int_equal(sum_of(MESSAGE, EVENT_DELIVERY, SCOPE_SITE).total, 50 * claims);
    assert_int_equal(sum_of(VALUED, EVENT_SPAN, SCOPE_VALUE).total, 7 * claims * TURNS);

    uint64_t inner_ns = claims * TURNS * 100 + claims * TURNS * (LANES - 1) / 2;
    for (size_t i = 0; i < 3; i++) {
        enum scope scope = (enum scope[]){SCOPE_SITE, SCOPE_LANE, SCOPE_SM}[i];
        struct moments outer = sum_of(OUTER, EVENT_SPAN, scope);
        assert_int_equal(sum_of(INNER, EVENT_SPAN, scope).total, inner_ns);
        assert_int_equal(outer.count, claims * TURNS);
        assert_int_equal(outer.total - outer.nested, 3 * claims * TURNS);
    }
}

TEST(a_light_load_starts_no_thread)
{
    for (uint32_t round = 0; round < 20; round++) {
        write_lane(round, 0);
        rig_drain();
    }
    assert_int_equal(rig_counter(COUNTER_LANE_CLAIMS), 20);
    assert_int_equal(crew.started, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_backlog_is_shared_and_every_figure_is_exact, open_rig,
                                        stop_crew),
        cmocka_unit_test_setup_teardown(a_light_load_starts_no_thread, open_rig, stop_crew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
