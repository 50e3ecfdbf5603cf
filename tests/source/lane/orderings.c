/* Each release and acquire in the protocol hands over plain data, with nothing else to order it. A
 * weakened one is a data race to ThreadSanitizer, even on a CPU that would hide it. */
#include <pthread.h>
#include <sched.h>

#include "support/rig.h"
#include "support/test.h"

enum { LANE_RECORDS = 64, MESSAGE = 42 };

static int message;
static int step; /* atomic, and relaxed so that it orders nothing */
static struct simulation first_simulation;

static void go_to(int next)
{
    __atomic_store_n(&step, next, __ATOMIC_RELAXED);
}

static void wait_for(int wanted)
{
    while (__atomic_load_n(&step, __ATOMIC_RELAXED) < wanted)
        sched_yield();
}

static pthread_t start_writer(uint32_t lanes, void *(*write)(void *), void *argument)
{
    rig_open((struct rig_options){.pool = {lanes, LANE_RECORDS, 0}});
    first_simulation = simulation;
    message = step = 0;

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write, argument), 0);
    return thread;
}

static gt_lane open_lane(void)
{
    simulation = first_simulation;
    return gt_lane_open(rig.device, true);
}

static void fill_the_pool(gt_lane *lane)
{
    for (int i = 0; i < 2 * LANE_RECORDS; i++)
        GT_MARK(*lane, 0);
}

static void *write_after_a_gap(void *received)
{
    gt_lane lane = open_lane();
    fill_the_pool(&lane);
    go_to(1);

    wait_for(2);
    simulation.now_ns += POOL_PERIOD_NS;
    GT_MARK(lane, 0);
    *(int *)received = message;
    return NULL;
}

TEST(the_grant_orders_the_hosts_reading_before_a_chunks_next_use)
{
    int received = 0;
    pthread_t writer = start_writer(1, write_after_a_gap, &received);
    wait_for(1);
    message = MESSAGE;
    rig_drain();
    go_to(2);

    pthread_join(writer, NULL);
    assert_int_equal(received, MESSAGE);
}

static void *write_and_close(void *unused)
{
    gt_lane lane = open_lane();
    message = MESSAGE;
    GT_CLOSE(lane);
    go_to(1);
    return unused;
}

static void *send_a_name(void *unused)
{
    message = MESSAGE;
    open_lane();
    go_to(1);
    return unused;
}

TEST(a_name_marked_as_sent_orders_its_bytes_before_other_lanes_claims)
{
    pthread_t writer = start_writer(2, send_a_name, NULL);
    wait_for(1);
    gt_u64 hash = gt_name_hash("open_lane");
    assert_int_equal(gt_load32(&rig_directory()->names[gt_name_home(hash)]), gt_name_key(hash));
    int received = message;

    pthread_join(writer, NULL);
    assert_int_equal(received, MESSAGE);
}

TEST(a_lane_passes_in_order_from_one_writer_to_the_next)
{
    pthread_t writer = start_writer(1, write_and_close, NULL);
    wait_for(1);
    gt_lane lane = open_lane();
    int received = message;
    GT_CLOSE(lane);

    pthread_join(writer, NULL);
    assert_int_equal(received, MESSAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_grant_orders_the_hosts_reading_before_a_chunks_next_use,
                                  close_rig),
        cmocka_unit_test_teardown(a_name_marked_as_sent_orders_its_bytes_before_other_lanes_claims,
                                  close_rig),
        cmocka_unit_test_teardown(a_lane_passes_in_order_from_one_writer_to_the_next, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
