/* Whatever a faulty kernel or a damaged file makes of the spans, the replay ends, and predicts no
 * gain that is greater than the run. */
#include <stdlib.h>

#include "analysis/limits/watched.h"
#include "analysis/replay/replay.h"
#include "base/random.h"

static uint64_t random_state;
static uint64_t garbles_one_in;
static bool has_extremes;

static void garble(struct event *event, const struct event *other)
{
    int64_t shift_ns = (int64_t)random_below(&random_state, 200000);
    switch (random_below(&random_state, has_extremes ? 9 : 7)) {
    case 0:
        *event = *other;
        break;
    case 1:
        event->site = other->kind == event->kind ? other->site : event->site;
        break;
    case 2:
        event->time_ns += shift_ns - 100000;
        break;
    case 3:
        event->duration_ns = event->kind == EVENT_SPAN ? shift_ns : 0;
        break;
    case 4:
        event->duration_ns = 0;
        break;
    case 5:
        event->id = other->id;
        break;
    case 6:
        event->time_ns = other->time_ns;
        break;
    case 7:
        event->time_ns =
            shift_ns % 2 ? EVENT_TIME_LIMIT_NS - event->duration_ns : -EVENT_TIME_LIMIT_NS;
        break;
    default:
        event->duration_ns =
            event->kind == EVENT_SPAN ? EVENT_TIME_LIMIT_NS - MAX(event->time_ns, 0) : 0;
    }
    event->nested_ns = MIN(event->nested_ns, event->duration_ns);
}

static void pass_garbled(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    static struct event events[BATCH_EVENTS];
    struct batch garbled = *batch;
    garbled.events = memcpy(events, batch->events, batch->count * sizeof *events);
    for (size_t i = 0; i < batch->count; i++)
        if (!random_below(&random_state, garbles_one_in))
            garble(&events[i], &batch->events[random_below(&random_state, batch->count)]);
    sink_events(&watched.excerpts.sink, &garbled);
}

static void check_seed(uint64_t seed)
{
    struct workload workload =
        generate_workload(seed, (struct generate_options){.scale = seed % 16 ? 0.1 : 3});
    random_state = seed;
    garbles_one_in = UINT64_C(1) << seed % 11;
    has_extremes = seed % 3 == 0;
    start_watching();
    watched.lens_sink.events = pass_garbled;
    launch(&workload, (struct lens){0});
    take_snapshot();
    workload_free(&workload);

    const struct gt_what_if *row;
    for (size_t i = 0; (row = gt_snapshot_what_if(watched.snapshot, i)); i++)
        assert_in_range(row->gain_ns, 0, gt_snapshot_kernel(watched.snapshot, 0)->wall_ns);

    struct lane_links links = {0};
    assert_true(replay_find_links(&watched.excerpts, 0, &links));
    vector_each (&links.wakeups, const struct wakeup, wakeup)
        assert_true(wakeup->start_ns <= wakeup->end_ns);
    lane_links_free(&links);
}

TEST(garbled_spans_give_no_impossible_gain)
{
    const char *runs = getenv("TEST_FUZZ_RUNS");
    for (uint64_t seed = 1, last = runs ? strtoull(runs, NULL, 10) : 150; seed <= last; seed++)
        check_seed(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(garbled_spans_give_no_impossible_gain)};
    return cmocka_run_group_tests(tests, NULL, stop_watching);
}
