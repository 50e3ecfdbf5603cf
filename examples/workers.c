/* Four CPU threads play a kernel's warps. The host has no code for gputap, and nothing is linked.
 *
 *     cc -O2 workers.c $(pkg-config --cflags gputap) -pthread -o workers
 *     gputap run -- ./workers */
#include <gputap/device.h>
#include <pthread.h>

enum { WORKERS = 4, TASKS = 1000, TILE_BYTES = 4096 };

static void spin(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}

static void *worker(void *unused)
{
    gt_lane lane = gt_lane_open(gt_default_tap(), gt_warp_leader());
    for (int task = 0; task < TASKS; task++) {
        gt_time start = GT_NOW();
        spin(1000);
        GT_SPAN(lane, GT_WORK("load", TILE_BYTES, 0), start);

        GT_BEGIN(lane, "mma");
        spin(20000);
        GT_END(lane, "mma");

        GT_COUNTER(lane, "depth", TASKS - task);
    }
    GT_CLOSE(lane);
    return unused;
}

int main(void)
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
