/* Each release and acquire in the protocol hands over plain data, with nothing else to order it. A
 * weakened one is a data race to ThreadSanitizer, even on a CPU that would hide it. */
#include <pthread.h>
#include <sched.h>

#include "support/rig.h"
#include "support/test.h"

enum { RING_RECORDS = 64, MESSAGE = 42 };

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

static pthread_t start_writer(void *(*write)(void *), void *argument)
{
    rig_open((struct rig_options){.pool = {1, RING_RECORDS, 0}});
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

static void *write_a_lap_later(void *received)
{
    gt_lane lane = open_lane();
    for (int i = 0; i < RING_RECORDS * 3 / 4; i++)
        GT_MARK(lane, 0);
    go_to(1);

    wait_for(2);
    for (int i = 0; i < RING_RECORDS / 2; i++)
        GT_MARK(lane, 0);
    *(int *)received = message;
    return NULL;
}

TEST(the_tail_orders_the_hosts_reading_before_the_next_lap)
{
    int received = 0;
    pthread_t writer = start_writer(write_a_lap_later, &received);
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

TEST(the_head_orders_the_writers_records_before_the_hosts_judgement)
{
    pthread_t writer = start_writer(write_and_close, NULL);
    wait_for(1);
    rig_drain();
    int received = message;

    pthread_join(writer, NULL);
    assert_int_equal(received, MESSAGE);
}

TEST(a_lane_passes_in_order_from_one_writer_to_the_next)
{
    pthread_t writer = start_writer(write_and_close, NULL);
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
        cmocka_unit_test_teardown(the_tail_orders_the_hosts_reading_before_the_next_lap, close_rig),
        cmocka_unit_test_teardown(the_head_orders_the_writers_records_before_the_hosts_judgement,
                                  close_rig),
        cmocka_unit_test_teardown(a_lane_passes_in_order_from_one_writer_to_the_next, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
