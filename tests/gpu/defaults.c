/* With nothing configured, an H100's worth of writers lose nothing. */
#include <semaphore.h>

#include "base/clock.h"
#include "gpu/fixture.h"
#include "runtime/runtime.h"

static void run_and_find_all(struct script script)
{
    script_launch(script);
    assert_true(script.phases == 0 || script_await(script.phases));
    assert_true(script_finish());

    assert_all_delivered(records_of(script));
    assert_int_equal(count_of(latest_snapshot, "work"), (uint64_t)script.blocks * script.spans);
    assert_int_equal(count_of(latest_snapshot, "outer"), script.blocks);
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->unclaimed, 0);
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->waited_ns, 0);
}

/* By then the poller sleeps its longest. No block ends until all have written, so they are resident
 * together. */
TEST(a_burst_on_every_sm_after_three_idle_seconds_is_whole)
{
    struct script script = {.blocks = H100_SMS, .spans = 20000, .phases = 1, .lone_threads = true};
    script.tap = OPEN_TAP(&tap, .lanes = 0);
    if (strstr(gt_snapshot_device(look(), 0)->name, "Stand-in"))
        assert_int_equal(script.tap.lanes, 8448);

    clock_sleep_ns(3 * NS_PER_S);
    run_and_find_all(script);
}

TEST(a_grid_of_short_blocks_is_whole)
{
    struct script script = {.blocks = 100000, .spans = 3, .lone_threads = true};
    script.tap = OPEN_TAP(&tap, .lanes = 0);
    run_and_find_all(script);
}

enum { HOLDING, DONE };

static void sit_until_done(void *turns)
{
    sem_post((sem_t *)turns + HOLDING);
    sem_wait((sem_t *)turns + DONE);
}

static void *hold_the_poller(void *turns)
{
    poller_call(&runtime_lock()->pipeline->poller, sit_until_done, turns);
    runtime_unlock();
    return NULL;
}

/* A GPU may write it all before the poller wakes, which the stand-in is too slow to do. So the
 * poller is held meanwhile. */
TEST(both_together_fit_in_the_pool_with_no_draining)
{
    gt_device device = OPEN_TAP(&tap, .lanes = 0);
    struct script burst = {.tap = device, .blocks = H100_SMS, .spans = 20000, .lone_threads = true};
    struct script grid = {.tap = device, .blocks = 100000, .spans = 3, .lone_threads = true};

    pthread_t holder;
    sem_t turns[2];
    sem_init(&turns[HOLDING], 0, 0);
    sem_init(&turns[DONE], 0, 0);
    assert_int_equal(pthread_create(&holder, NULL, hold_the_poller, turns), 0);
    sem_wait(&turns[HOLDING]);

    script_launch(burst);
    bool in_time = script_finish();
    script_launch(grid);
    in_time &= script_finish();
    sem_post(&turns[DONE]);
    pthread_join(holder, NULL);

    assert_true(in_time);
    assert_all_delivered(records_of(burst) + records_of(grid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GPU_TEST(a_burst_on_every_sm_after_three_idle_seconds_is_whole),
        GPU_TEST(a_grid_of_short_blocks_is_whole),
        GPU_TEST(both_together_fit_in_the_pool_with_no_draining),
    };
    have_the_stand_in("STAND_IN_H100");
    skip_without_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
