/* A real GPU back end against its stand-in, which this program is linked with so that the back end
 * finds it loaded. Kernels through the CUDA back end are in tests/gpu. */
#include "base/clock.h"
#include "stand_in/stand_in.h"
#include "support/live.h"
#include "support/simulated_device.h"

static const gt_backend backend = BACKEND;
#define IS_CUDA (backend == GT_BACKEND_CUDA)

static int clean_up(void **state)
{
    (void)state;
    gt_shutdown();
    for (size_t i = 0; i < STAND_IN_ALLOCATIONS; i++)
        assert_null(stand_in.allocations[i].bytes);
    assert_int_equal(stand_in.references, 0);
    return 0;
}

static gt_status open_tap(uint32_t device, gt_tap **tap)
{
    return gt_tap_open(&(struct gt_tap_options){.size = sizeof(struct gt_tap_options),
                                                .backend = BACKEND,
                                                .device = device,
                                                .lane_records = 4096,
                                                .when_full = GT_WHEN_FULL_WAIT,
                                                .wait_timeout_ms = 1},
                       tap);
}

#ifdef HIP_STAND_IN
int hipGetLastError(void);

/* The CPU build of the protocol writes the lane, on the device's timer. */
static gt_lane open_lane(const gt_tap *tap)
{
    gt_device device = gt_tap_device(tap);
    assert_int_equal(device.backend, BACKEND);
    device.backend = GT_BACKEND_CPU;

    simulation = (struct simulation){
        .now_ns = clock_now_ns(),
        .first_ticks = UINT64_C(1800000000000000000),
        .ticks_per_ns = 0.1,
        .step_ticks = 1,
        .sm_number = 1,
    };
    return gt_lane_open(device, true);
}

TEST(spans_arrive_live_in_nanoseconds_and_nothing_waits_for_the_kernel)
{
    gt_tap *tap;
    stand_in_device = 0;
    assert_ok(gt_init(NULL));
    assert_ok(open_tap(0, &tap));

    stand_in.running_kernels = 1;
    uint64_t calls = stand_in.calls;
    gt_lane lane = open_lane(tap);
    int64_t start_ns = simulation.now_ns;
    for (int i = 0; i < 500; i++) {
        gt_time start = GT_NOW();
        simulation.now_ns += 1000;
        GT_SPAN(lane, 0, start);
    }

    const struct gt_statistics *row = gt_snapshot_find(look(), "site 0");
    assert_int_equal(row->count, 500);
    assert_near(row->total_ns, 500 * 1000, 10);
    assert_near(row->first_ns, start_ns,
                gt_snapshot_device(latest_snapshot, 0)->worst_clock_error_ns);

    assert_ok(gt_tap_close(tap));
    assert_ok(gt_shutdown());
    assert_int_equal(stand_in.calls, calls);

    stand_in.running_kernels = 0;
    assert_ok(gt_tap_free(tap));
}
#endif

TEST(a_tap_is_on_the_current_or_the_named_device_and_leaves_the_current_one)
{
    const struct {
        int current;
        uint32_t asked;
        int expected;
    } cases[] = {{1, 0, 1}, {1, GT_INDEX(0), 0}, {0, GT_INDEX(1), 1}, {IS_CUDA ? -1 : 0, 0, 0}};

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        gt_tap *tap;
        stand_in_device = cases[i].current;
        assert_ok(gt_init(NULL));
        assert_ok(open_tap(cases[i].asked, &tap));

        gt_device handle = gt_tap_device(tap);
        size_t states_bytes = handle.lanes * sizeof(struct gt_lane_state);
        const struct allocation *local = stand_in_find(handle.directory - states_bytes);
        const struct gt_directory *directory = (const void *)(local->bytes + states_bytes);
        struct stand_in_shape shape = stand_in_shape();
        assert_int_equal(local->device, cases[i].expected);
        assert_int_equal(handle.lanes, shape.sms * shape.threads_per_sm / (IS_CUDA ? 32 : 64));
        assert_int_equal(directory->wait_ticks, IS_CUDA ? 1000000 : 100000);

        const struct gt_device_info *info = gt_snapshot_device(look(), 0);
        assert_int_equal(info->ordinal, cases[i].expected);
        assert_string_equal(info->pci_address, cases[i].expected ? "0000:01:00.0" : "0000:00:00.0");
        assert_string_equal(info->uuid, cases[i].expected ? "a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1"
                                                          : "a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0");

        assert_ok(gt_tap_free(tap));
        assert_int_equal(stand_in_device, cases[i].current);
        assert_ok(gt_shutdown());
    }
}

static size_t count_allocations(void)
{
    size_t count = 0;
    for (size_t i = 0; i < STAND_IN_ALLOCATIONS; i++)
        count += stand_in.allocations[i].bytes != NULL;
    return count;
}

/* A reset frees an allocation, and a later one at its address has another id. */
TEST(closed_taps_hold_few_pools_and_one_that_was_reset_is_not_taken_over)
{
    enum { TAPS = 40, POOLS = 16 };
    gt_tap *taps[TAPS];
    stand_in_device = 0;
    assert_ok(gt_init(NULL));
    for (size_t i = 0; i < TAPS; i++) {
        for (size_t each = 0; i == TAPS - 1 && each < STAND_IN_ALLOCATIONS; each++)
            stand_in.allocations[each].id += 1000;
        assert_ok(open_tap(0, &taps[i]));
        assert_ok(gt_tap_close(taps[i]));
        assert_int_equal(count_allocations(), 2 * (MIN(i + 1, POOLS) + (i == TAPS - 1)));
    }

    gt_device last = gt_tap_device(taps[TAPS - 1]);
    for (struct allocation *each = stand_in.allocations;
         each < stand_in.allocations + STAND_IN_ALLOCATIONS; each++)
        each->id -=
            each == stand_in_find(last.directory - last.lanes * sizeof(struct gt_lane_state))
                ? 0
                : 1000;
    for (size_t i = 0; i < TAPS; i++)
        assert_ok(gt_tap_free(taps[i]));
}

#ifdef CUDA_STAND_IN
/* The pools' pages are never touched. */
TEST(closed_taps_that_cannot_be_taken_over_are_limited)
{
    enum { FITTING = 8 };
    gt_tap *taps[FITTING + 1];
    stand_in_device = 0;
    assert_ok(gt_init(NULL));
    for (uint32_t i = 0; i <= FITTING; i++) {
        struct gt_tap_options options = {
            .size = sizeof options, .backend = BACKEND, .lanes = 68 + i, .lane_records = 1 << 20};
        assert_int_equal(gt_tap_open(&options, &taps[i]), i < FITTING ? GT_OK : GT_ERROR_NO_MEMORY);
        assert_ok(gt_tap_close(taps[i]));
    }
    assert_contains(gt_last_error(), "call gt_tap_free");

    assert_ok(gt_tap_free(taps[0]));
    assert_ok(open_tap(0, &taps[0]));
    for (size_t i = 0; i < FITTING; i++)
        assert_ok(gt_tap_free(taps[i]));
}
#endif

TEST(a_device_that_is_not_there_is_named)
{
    gt_tap *tap;
    assert_ok(gt_init(NULL));
    assert_int_equal(open_tap(GT_INDEX(2), &tap), GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), "there is no device 2");
}

/* Some calls, such as the one for the UUID, may fail without harm. */
TEST(whichever_call_fails_nothing_is_left_behind)
{
    int failures = 0;
    for (int call = 1; stand_in.failing_call == 0; call++) {
        gt_tap *tap;
        stand_in_device = 0;
        stand_in.failing_call = call;
        assert_ok(gt_init(NULL));

        if (open_tap(GT_INDEX(1), &tap) != GT_OK) {
            assert_true(strstr(gt_last_error(), "out of memory") ||
                        strstr(gt_last_error(), "timer"));
            failures++;
        }
        assert_ok(gt_tap_free(tap));
        assert_int_equal(stand_in_device, 0);
#ifdef HIP_STAND_IN
        assert_int_equal(hipGetLastError(), 0);
#endif
        clean_up(NULL);
    }
    stand_in.failing_call = 0;
    assert_true(failures > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifdef HIP_STAND_IN
        cmocka_unit_test_teardown(spans_arrive_live_in_nanoseconds_and_nothing_waits_for_the_kernel,
                                  clean_up),
#endif
        cmocka_unit_test_teardown(
            a_tap_is_on_the_current_or_the_named_device_and_leaves_the_current_one, clean_up),
        cmocka_unit_test_teardown(
            closed_taps_hold_few_pools_and_one_that_was_reset_is_not_taken_over, clean_up),
#ifdef CUDA_STAND_IN
        cmocka_unit_test_teardown(closed_taps_that_cannot_be_taken_over_are_limited, clean_up),
#endif
        cmocka_unit_test_teardown(a_device_that_is_not_there_is_named, clean_up),
        cmocka_unit_test_teardown(whichever_call_fails_nothing_is_left_behind, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
