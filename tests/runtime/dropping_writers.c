/* Eight real threads against a polling thread that is kept from its work. Each thread has a timer
 * of its own, so that every span's right duration is known. */
#include "runtime/runtime.h"
#include "support/live.h"
#include "support/simulated_device.h"

enum { WRITERS = 8, ROUNDS = 6250000 / 2 / LOAD_DIVISOR, RECORDS_A_ROUND = 3 };
enum { OUTER, INNER };

static int64_t opened_ns;
static int finished;

static void *write_spans(void *tap)
{
    simulation = (struct simulation){.now_ns = opened_ns, .ticks_per_ns = 1, .step_ticks = 1};
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);

    for (int round = 0; round < ROUNDS; round++) {
        GT_BEGIN(lane, OUTER);
        simulation.now_ns += 20;
        gt_time start = GT_NOW();
        simulation.now_ns += 30;
        GT_SPAN(lane, INNER, start);
        GT_END(lane, OUTER);
        simulation.now_ns += 7;
    }

    GT_CLOSE(lane);
    __atomic_fetch_add(&finished, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void doze(void *unused)
{
    (void)unused;
    clock_sleep_ns(5 * NS_PER_MS);
}

static void *starve(void *unused)
{
    while (__atomic_load_n(&finished, __ATOMIC_RELAXED) < WRITERS) {
        poller_call(&runtime_lock()->pipeline->poller, doze, unused);
        runtime_unlock();
    }
    return NULL;
}

TEST(written_is_delivered_plus_dropped_and_no_duration_is_wrong)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = WRITERS, .lane_records = 1024), &tap));
    opened_ns = clock_now_ns();

    pthread_t starver;
    assert_int_equal(pthread_create(&starver, NULL, starve, NULL), 0);
    on_threads(WRITERS, write_spans, tap);
    pthread_join(starver, NULL);

    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_int_equal(loss->delivered + loss->dropped, (uint64_t)WRITERS * ROUNDS * RECORDS_A_ROUND);
    assert_true(loss->dropped > 0);
    assert_int_equal(loss->invalid, 0);
    assert_null(gt_snapshot_open(latest_snapshot, 0));

    const struct gt_statistics *outer = gt_snapshot_find(latest_snapshot, "site 0");
    const struct gt_statistics *inner = gt_snapshot_find(latest_snapshot, "site 1");
    assert_int_equal(outer->min_ns, 50);
    assert_int_equal(outer->max_ns, 50);
    assert_int_equal(inner->min_ns, 30);
    assert_int_equal(inner->max_ns, 30);

    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_is_delivered_plus_dropped_and_no_duration_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
