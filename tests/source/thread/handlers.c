/* The record handlers of the thread rings, tested with a handler of our own. Each of its records
 * has a number, which becomes the value of a mark. */
#include "source/thread/threads.h"
#include "support/test.h"

enum { COUNT_RECORD = HOST_HANDLER_TYPE(HOST_HANDLERS - 1), RING_BYTES = 1 << 14 };
enum { AT_ONCE, DEFERRED };

static struct counting {
    struct batcher batcher;
    uint32_t site;
    uint32_t track;
    uint64_t taken;
    uint64_t taken_before_loss;
    unsigned losses;
    bool is_paused;
    bool is_closed;
} counting;

static bool write_count(uint16_t type, uint32_t when, uint64_t number)
{
    struct host_record record = {.type = type, .small = when, .amount = number};
    return host_ring_write(host_ring_mine(), record, NULL, 0);
}

static void *open_counting(struct host_threads *threads)
{
    struct track track = {.name = "counts", .process = threads->process, .device = NONE};
    counting = (struct counting){
        .batcher.sink = threads->sink,
        .site =
            catalog_add_site(threads->catalog, (struct site){.name = "count", .kind = EVENT_MARK}),
        .track = catalog_add_track(threads->catalog, track),
    };
    return &counting;
}

static void take(void *state, const struct host_record *record)
{
    struct counting *source = state;
    struct event mark = {.value = record->amount, .site = source->site, .kind = EVENT_MARK};
    batcher_add(&source->batcher, source->track, NOWHERE, &mark, NULL);
    source->taken++;
}

static void close_counting(void *state)
{
    struct counting *source = state;
    batcher_free(&source->batcher);
    source->is_closed = true;
}

static bool is_deferred(const struct host_record *record)
{
    return record->small == DEFERRED;
}

static void records_lost(void *state)
{
    struct counting *source = state;
    source->losses++;
    source->taken_before_loss = source->taken;
}

static void end_drain(void *state, bool thorough, int64_t began_ns)
{
    (void)thorough, (void)began_ns;
    batcher_flush(&((struct counting *)state)->batcher);
}

static void set_paused(void *state, bool paused)
{
    ((struct counting *)state)->is_paused = paused;
}

static const struct record_handler handler = {
    .type = COUNT_RECORD,
    .open = open_counting,
    .take = take,
    .close = close_counting,
    .is_deferred = is_deferred,
    .records_lost = records_lost,
    .end_drain = end_drain,
    .pause = set_paused,
};

/* What the sink was given. */
static struct seen {
    char text[256]; /* of the first few events */
    uint64_t events;
    uint64_t dropped;
    uint64_t unpaired;
} seen;

static struct catalog catalog;
static struct host_threads threads;

static void see_events(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    for (size_t i = 0; i < batch->count; i++, seen.events++) {
        size_t used = strlen(seen.text);
        snprintf(seen.text + used, sizeof seen.text - used, "%s %d; ",
                 catalog_site(&catalog, batch->events[i].site)->name, (int)batch->events[i].value);
    }
}

static void see_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    (void)sink;
    seen.dropped += counter == COUNTER_DROPPED ? amount : 0;
    seen.unpaired += counter == COUNTER_UNPAIRED ? amount : 0;
}

static void drain(bool thorough)
{
    threads.source.drain(&threads.source, thorough);
}

static int set_up(void **state)
{
    (void)state;
    static struct sink sink = {.events = see_events, .count = see_count};
    seen = (struct seen){0};
    catalog = (struct catalog){0};
    host_threads_open(&threads, &catalog, &sink, catalog_add_process(&catalog), RING_BYTES, 0);
    return host_threads_add_handler(&threads, &handler) != GT_OK;
}

static int tear_down(void **state)
{
    (void)state;
    host_threads_close(&threads);
    catalog_free(&catalog);
    return !counting.is_closed;
}

static void *write_second(void *unused)
{
    write_count(COUNT_RECORD, AT_ONCE, 2);
    return unused;
}

TEST(a_new_sources_records_go_through_each_threads_ring_to_the_sink)
{
    assert_true(write_count(COUNT_RECORD, AT_ONCE, 1));
    drain(false);

    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, write_second, NULL), 0);
    pthread_join(other, NULL);
    drain(false);
    assert_string_equal(seen.text, "count 1; count 2; ");
    assert_ptr_equal(host_threads_state(&threads, &handler), &counting);
}

TEST(a_deferred_record_is_taken_a_round_late)
{
    write_count(COUNT_RECORD, DEFERRED, 1);
    write_count(COUNT_RECORD, AT_ONCE, 2);
    drain(false);
    assert_string_equal(seen.text, "count 2; ");
    drain(false);
    assert_string_equal(seen.text, "count 2; count 1; ");
}

TEST(a_handler_is_told_once_of_its_own_dropped_records)
{
    uint64_t written = 0;
    while (write_count(COUNT_RECORD, AT_ONCE, written))
        written++;
    drain(true);
    assert_int_equal(counting.losses, 1);
    assert_int_equal(counting.taken_before_loss, 0);
    assert_int_equal(seen.events, written);
    assert_int_equal(seen.dropped, 1);

    while (write_count(HOST_HANDLER_TYPE(0), AT_ONCE, 0))
        continue;
    drain(true);
    assert_int_equal(seen.dropped, 2);
    assert_int_equal(counting.losses, 1);
}

TEST(a_record_that_no_handler_takes_is_counted)
{
    write_count(HOST_HANDLER_TYPE(0), AT_ONCE, 1);
    drain(true);
    assert_int_equal(seen.events, 0);
    assert_int_equal(seen.unpaired, 1);
}

TEST(a_handler_is_told_of_a_pause_and_of_its_end)
{
    threads.source.pause(&threads.source, true);
    assert_true(counting.is_paused);
    threads.source.pause(&threads.source, false);
    assert_false(counting.is_paused);
}

TEST(a_record_type_that_is_not_free_is_refused)
{
    const uint16_t types[] = {COUNT_RECORD, HOST_BEGIN, HOST_HANDLER_TYPE(HOST_HANDLERS)};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct record_handler other = {.type = types[i]};
        assert_int_equal(host_threads_add_handler(&threads, &other), GT_ERROR_INVALID_ARGUMENT);
        assert_contains(gt_last_error(), "is not free");
    }
}

#define WITH_SOURCE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SOURCE(a_new_sources_records_go_through_each_threads_ring_to_the_sink),
        WITH_SOURCE(a_deferred_record_is_taken_a_round_late),
        WITH_SOURCE(a_handler_is_told_once_of_its_own_dropped_records),
        WITH_SOURCE(a_record_that_no_handler_takes_is_counted),
        WITH_SOURCE(a_handler_is_told_of_a_pause_and_of_its_end),
        WITH_SOURCE(a_record_type_that_is_not_free_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
