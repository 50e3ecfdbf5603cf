/* Traces four CPU threads on a tap of its own, and prints the report.
 *
 *     cc -std=c11 threads.c $(pkg-config --cflags --libs gputap) -pthread */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <pthread.h>
#include <stdio.h>

enum { WORKERS = 4, TASKS = 1000 };

static void spin(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}

static void *worker(void *tap)
{
    gt_lane lane = gt_lane_open(*(gt_device *)tap, gt_warp_leader());
    for (int task = 0; task < TASKS; task++) {
        gt_time start = GT_NOW();
        spin(1000);
        GT_SPAN(lane, "load", start);

        GT_BEGIN(lane, "mma");
        spin(20000);
        GT_END(lane, "mma");

        GT_COUNTER(lane, "depth", TASKS - task);
    }
    GT_CLOSE(lane);
    return NULL;
}

int main(void)
{
    struct gt_tap_options options = {
        .size = sizeof options,
        .backend = GT_BACKEND_CPU,
        .lanes = 8,
        .when_full = GT_WHEN_FULL_WAIT,
    };

    gt_tap *tap;
    if (gt_init(NULL) != GT_OK || gt_tap_open(&options, &tap) != GT_OK) {
        fprintf(stderr, "%s\n", gt_last_error());
        return 1;
    }

    gt_span step = GT_HOST_BEGIN("step");
    gt_device device = gt_tap_device(tap);
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, worker, &device);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    gt_span_end(step);

    gt_snapshot *snapshot;
    gt_snapshot_take(GT_SNAPSHOT_ALL, &snapshot);
    gt_snapshot_write_text(snapshot, stdout);
    gt_snapshot_free(snapshot);

    gt_tap_close(tap);
    gt_shutdown();
    return 0;
}
