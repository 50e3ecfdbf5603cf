/* The whole protocol under seeded random programs, checked against what they really did. Writers
 * are interleaved at every access, and their stores arrive late, in halves and in any order. */
#include "source/lane/lane.h"
#include "support/random_writers.h"
#include "support/test.h"

enum { USUAL_SEEDS = 120 / (LOAD_DIVISOR > 1 ? 12 : 1) };

struct scenario {
    uint64_t seed;
    struct pool_options pool;
    uint32_t writers;
    uint32_t cycles; /* of the whole pool */
    int64_t fill_ns; /* how long the writers take to fill it */
    uint32_t first_ticket;
    bool has_hung_writer;
    bool pauses;
    bool scribbles;
};

static struct run {
    struct scenario scenario;
    struct sink checker;
    int64_t next_audit_ns;
    int64_t exact_from_ns; /* no event that ended since may be missing */
    bool is_paused;
    uint64_t checked_events;
    uint64_t checked_open_spans;
} run;

#define check(condition) ((condition) ? (void)0 : fail_check(#condition, __LINE__))

static void fail_check(const char *condition, int line)
{
    fail_msg("with seed %llu, at line %d: %s", (unsigned long long)run.scenario.seed, line,
             condition);
}

static uint64_t number_in(const char *name)
{
    return strtoul(strchr(name, ' '), NULL, 10);
}

static bool starts_as(const struct expected_event *expected, uint32_t site, int64_t start_ns)
{
    return start_ns >= expected->earliest_start_ns && start_ns <= expected->latest_start_ns &&
           number_in(catalog_site(&rig.catalog, site)->name) == expected->site;
}

static bool is_event(const struct expected_event *expected, const struct event *event)
{
    if (event->kind != expected->kind || event->value != expected->value ||
        event->bytes != expected->turns)
        return false;
    return (expected->turns || event->time_ns + event->duration_ns == expected->end_ns) &&
           starts_as(expected, event->site, expected->end_ns - event->duration_ns);
}

/* A stray store may hit a record that says who the writer is, and a claim outlasts it. */
static void check_writer(const struct expected_event *expected, const struct batch *batch,
                         const struct event *event)
{
    const struct track *track = catalog_track(&rig.catalog, batch->track);
    check(track->name && !strcmp(track->name, expected->kernel));
    check((track->role ? number_in(track->role) + 1 : 0) == expected->role);
    check((uint32_t)batch->place.block == expected->block);
    check(event->id == expected->operation);
}

static void check_may_be_missing(const struct expected_event *expected)
{
    check(expected->earliest_start_ns < run.exact_from_ns);
}

/* Each lane's events come once each, in order. */
static void check_events(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    struct vector *list =
        &writers.lanes[catalog_track(&rig.catalog, batch->track)->number].expected;
    struct expected_event *next = list->items;
    const struct expected_event *end = next + list->count;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind == EVENT_CLAIM)
            continue;

        for (; next < end && !is_event(next, event); next++)
            check_may_be_missing(next);
        check(next < end);
        if (!run.scenario.scribbles)
            check_writer(next, batch, event);
        next++;
        run.checked_events++;
    }

    list->count = (size_t)(end - next);
    if (list->count)
        memmove(list->items, next, list->count * sizeof *next);
}

/* Once a lane's stores have all arrived, exactly the spans known to be open are listed. */
static void check_open_spans(void)
{
    struct vector listed = {0};
    rig.lanes->list_open(rig.lanes, &listed);

    for (uint32_t lane = 0; lane < rig.pool.lanes; lane++) {
        const struct lane_truth *truth = &writers.lanes[lane];
        if (truth->quiet_since_ns > simulation.now_ns - WORLD_LONGEST_DELAY_NS)
            continue;

        const struct expected_event *next = truth->open;
        const struct expected_event *end = next + (truth->in_gap ? 0 : truth->depth);
        vector_each (&listed, const struct instance, span) {
            if (catalog_track(&rig.catalog, span->track)->number != lane)
                continue;

            while (next < end && next->is_given_up)
                next++;
            check(next < end && starts_as(next, span->site, span->time_ns));
            next++;
            run.checked_open_spans++;
        }
        for (; next < end; next++)
            check(next->is_given_up);
    }
    vector_free(&listed);
}

/* The garbage has neither valid lap, since no check could detect a stray half with the right one.
 * Some runs of it are longer than a chunk. */
static void scribble(void)
{
    uint64_t words = 2 * (uint64_t)pool_chunk_count(&rig.pool) * rig.pool.chunk_records;
    uint64_t longest = world_random_below(10) ? 6 : 6 * (uint64_t)rig.pool.chunk_records;
    uint64_t word = world_random_below(words);

    for (uint64_t end = word + 1 + world_random_below(longest); word < MIN(end, words); word++) {
        gt_u64 garbage = world_random_below(UINT64_C(1) << GT_LAP_SHIFT);
        ((gt_u64 *)pool_chunk(&rig.pool, 0))[word] = world_random_below(2) ? garbage : ~garbage;
    }
}

static void make_trouble(void)
{
    if (run.scenario.scribbles && world_random_below(2) == 0)
        scribble();
    if (run.scenario.pauses && world_random_below(run.is_paused ? 5 : 20) == 0)
        rig.lanes->pause(rig.lanes, run.is_paused = !run.is_paused);
}

/* Audits come as often as they may: they are only as far apart as the slowest store. */
static void take_hosts_turn(bool has_trouble)
{
    int64_t longest_ns = run.scenario.fill_ns * (world_random_below(30) ? 1 : 16) / 4;
    world_run_for((int64_t)world_random_below((uint64_t)longest_ns));
    if (has_trouble)
        make_trouble();

    bool audits = simulation.now_ns >= run.next_audit_ns;
    if (audits) {
        lanes_of(rig.lanes)->next_audit_ns = 0;
        run.next_audit_ns = simulation.now_ns + WORLD_LONGEST_DELAY_NS;
    }
    rig.lanes->drain(rig.lanes, audits);
    if (audits && !run.scenario.scribbles)
        check_open_spans();
}

static void run_cycles(uint32_t cycles, bool has_trouble)
{
    uint32_t first = rig_directory()->next_ticket;
    uint32_t tickets = cycles * pool_chunk_count(&rig.pool);
    for (uint32_t turn = 0; rig_directory()->next_ticket - first < tickets; turn++) {
        check(turn < 1000 * cycles);
        take_hosts_turn(has_trouble);
    }
}

static void start_tickets_at(uint32_t ticket)
{
    struct tickets *tickets = &lanes_of(rig.lanes)->tickets;
    tickets->oldest = rig_directory()->next_ticket = ticket;
    tickets_publish_grant(tickets, false);
    rig_directory()->grant = (gt_u32)pool_control(&rig.pool)->grant;
    for (uint32_t lane = 0; lane < rig.pool.lanes; lane++)
        rig_state(lane)->ticket = ticket;
}

static void start(struct scenario scenario)
{
    bool may_lose = scenario.pauses || scenario.scribbles;
    run =
        (struct run){scenario, {.events = check_events}, .exact_from_ns = may_lose ? INT64_MAX : 0};
    rig_open((struct rig_options){.pool = scenario.pool, .keeps_no_events = true});
    rig.statistics.sink.next = &run.checker;
    start_tickets_at(scenario.first_ticket);

    int64_t records = (int64_t)rig.pool.queue_chunks * pool_window_records(&rig.pool);
    world_open(scenario.seed);
    random_writers_open(scenario.fill_ns * scenario.writers / records + 1);
    if (scenario.has_hung_writer)
        world_add_writer(hanging_writer);
    for (uint32_t i = 0; i < scenario.writers; i++)
        world_add_writer(random_writer);
}

/* Whatever went wrong, everything that is written a few cycles later arrives. */
static void recover(void)
{
    rig.lanes->pause(rig.lanes, run.is_paused = false);
    run_cycles(run.scenario.scribbles ? 8 : 1, false);
    run.exact_from_ns = MIN(run.exact_from_ns, simulation.now_ns);
    run_cycles(3, false);
}

static void finish(void)
{
    check(run.scenario.has_hung_writer == (writers.hung_lane != NONE));
    writers.is_stopping = true;
    for (int turn = 0; world_is_busy(); turn++) {
        check(turn < 100000);
        take_hosts_turn(false);
    }
    lanes_finish(rig.lanes);

    for (uint32_t lane = 0; lane < rig.pool.lanes; lane++)
        vector_each (&writers.lanes[lane].expected, const struct expected_event, expected)
            check_may_be_missing(expected);
    check(rig_counter(COUNTER_UNCLAIMED) == writers.unclaimed);
    if (run.scenario.scribbles)
        return;

    uint64_t lost = rig_counter(COUNTER_DROPPED) + rig_counter(COUNTER_PAUSED);
    check(rig_counter(COUNTER_DELIVERED) + lost == writers.written);
    check(rig_counter(COUNTER_INVALID) == 0);
    check(run.scenario.pauses || rig_counter(COUNTER_DROPPED) == writers.left_out);
    check(run.scenario.pool.wait_ns < NS_PER_S || rig_counter(COUNTER_DROPPED) == 0);
    check(rig_counter(COUNTER_REFILLS) == rig_directory()->next_ticket - run.scenario.first_ticket);
    check(gt_snapshot_open(rig_snapshot(), 0) == NULL);
}

static int stop(void **state)
{
    random_writers_close();
    world_close();
    return close_rig(state);
}

static void play(struct scenario scenario)
{
    start(scenario);
    run_cycles(scenario.cycles, true);
    if (scenario.pauses || scenario.scribbles)
        recover();
    finish();
}

static void play_132_writers(int64_t wait_ns)
{
    play((struct scenario){.pool = {132, 128, wait_ns},
                           .writers = 131,
                           .has_hung_writer = true,
                           .cycles = 100,
                           .fill_ns = NS_PER_MS});
    assert_true(run.checked_events > writers.written / 4);
    assert_true(run.checked_open_spans > 0);
}

TEST(counts_are_exact_while_132_writers_drop_and_one_hangs)
{
    play_132_writers(0);
    assert_true(writers.left_out > 0 && writers.closes_in_gaps > 0 && writers.staged_claims > 0);
}

TEST(nothing_is_lost_while_132_writers_wait_and_one_hangs)
{
    play_132_writers(NS_PER_S);
    assert_true(rig_counter(COUNTER_WAITS) > 0);
    assert_int_equal(rig_counter(COUNTER_DELIVERED), writers.written);
}

/* Some have more writers than lanes, some waits time out, and most tickets wrap. */
static struct scenario random_scenario(uint64_t seed)
{
    static const int64_t waits_ns[] = {0, 0, 100 * NS_PER_US, NS_PER_S};
    static const uint32_t first_tickets[] = {0, (1U << 30) - 64, GT_TICKET_MASK - 63, -64U};
    uint32_t lanes = 1 + (uint32_t)(seed % 7);
    return (struct scenario){
        .seed = seed,
        .pool = {lanes, 64U << seed % 3, waits_ns[seed / 3 % COUNT_OF(waits_ns)]},
        .writers = lanes + (uint32_t)(seed % 2),
        .cycles = 20,
        .fill_ns = (int64_t)(1 + seed % 5) * 200 * NS_PER_US,
        .first_ticket = first_tickets[seed / 2 % COUNT_OF(first_tickets)],
        .has_hung_writer = lanes > 2 && seed % 11 < 4,
    };
}

/* Returns the sum of the counter. */
static uint64_t play_random_scenarios(bool pauses, bool scribbles, enum trace_counter counter)
{
    const char *asked = getenv("TEST_SEEDS");
    uint64_t sum = 0;
    for (uint64_t seed = 0; seed < (asked ? strtoull(asked, NULL, 10) : USUAL_SEEDS); seed++) {
        struct scenario scenario = random_scenario(seed);
        scenario.pauses = pauses;
        scenario.scribbles = scribbles;
        play(scenario);
        sum += rig_counter(counter);
        stop(NULL);
    }
    return sum;
}

TEST(every_record_that_is_not_counted_as_dropped_arrives_as_it_was_written)
{
    assert_true(play_random_scenarios(false, false, COUNTER_DROPPED) > USUAL_SEEDS);
}

TEST(pauses_keep_the_counts_exact_and_give_no_wrong_span)
{
    assert_true(play_random_scenarios(true, false, COUNTER_PAUSED) > USUAL_SEEDS);
}

TEST(scribbles_cost_records_but_give_no_wrong_span_and_the_pool_recovers)
{
    assert_true(play_random_scenarios(false, true, COUNTER_INVALID) > USUAL_SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(counts_are_exact_while_132_writers_drop_and_one_hangs, stop),
        cmocka_unit_test_teardown(nothing_is_lost_while_132_writers_wait_and_one_hangs, stop),
        cmocka_unit_test_teardown(
            every_record_that_is_not_counted_as_dropped_arrives_as_it_was_written, stop),
        cmocka_unit_test_teardown(pauses_keep_the_counts_exact_and_give_no_wrong_span, stop),
        cmocka_unit_test_teardown(
            scribbles_cost_records_but_give_no_wrong_span_and_the_pool_recovers, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
