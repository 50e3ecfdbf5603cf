/* A live snapshot says the same of a kernel's limit as the report on its trace. */
#include <gputap/device.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/live.h"

enum { LOAD, MMA, WAIT_TILE, TILES = 30 };

static gt_tap *tap;
static sem_t tiles;

static void work(gt_lane *lane, int site, unsigned us)
{
    gt_time start = GT_NOW();
    usleep(us);
    GT_SPAN(*lane, site, start);
}

static void *consume(void *unused)
{
    gt_lane lane = gt_lane_open_as(gt_tap_device(tap), true, "pair");
    for (int tile = 0; tile < TILES; tile++) {
        gt_time start = GT_NOW();
        sem_wait(&tiles);
        GT_SPAN(lane, WAIT_TILE, start);
        work(&lane, MMA, 500);
    }
    GT_CLOSE(lane);
    return unused;
}

static void run_kernel(void)
{
    pthread_t consumer;
    assert_int_equal(pthread_create(&consumer, NULL, consume, NULL), 0);
    gt_lane lane = gt_lane_open_as(gt_tap_device(tap), true, "pair");
    for (int tile = 0; tile < TILES; tile++) {
        work(&lane, LOAD, 10000);
        sem_post(&tiles);
    }
    GT_CLOSE(lane);
    pthread_join(consumer, NULL);
}

TEST(the_live_verdict_is_the_reports_until_it_is_cleared)
{
    static const char *const sites[] = {"load", "mma", "wait_tile"};
    static const gt_site_class classes[] = {GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WAIT};
    char folder[] = "/tmp/gputap-limit-XXXXXX";
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/job.gtap", folder);
    sem_init(&tiles, 0, 0);
    assert_ok(gt_init(CONFIG(.trace = path)));
    assert_ok(
        gt_tap_open(CPU_TAP(.site_names = sites, .site_classes = classes, .site_count = 3), &tap));
    run_kernel();

    gt_snapshot *read;
    const gt_snapshot *live = look();
    assert_ok(gt_snapshot_read(NULL, &read));
    const struct gt_what_if *advice = gt_snapshot_what_if(live, 0);
    assert_non_null(advice);
    assert_string_equal(advice->site, "load");
    assert_true(advice->advised && advice->gain_ns > 0);
    assert_int_equal(advice->gain_ns, gt_snapshot_what_if(read, 0)->gain_ns);
    assert_string_equal(gt_snapshot_wait(live, 0)->for_site, "load");
    assert_int_equal(gt_snapshot_wait(live, 0)->wait_ns, gt_snapshot_wait(read, 0)->wait_ns);
    gt_snapshot_free(read);

    assert_ok(gt_clear());
    assert_null(gt_snapshot_what_if(look(), 0));
    assert_ok(gt_tap_close(tap));
    assert_ok(gt_shutdown());
    gt_tap_free(tap);
    unlink(path);
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_live_verdict_is_the_reports_until_it_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
