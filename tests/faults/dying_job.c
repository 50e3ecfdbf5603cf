/* A job that records a seeded amount of work, and then ends in the way that it is told. It counts
 * what it records in the file `counts`, which is mapped, and so outlives any kind of death. */
#include <fcntl.h>
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/random.h"
#include "faults/deaths.h"

enum { STEP, TILE, BACKGROUND, LOGGED, COUNTS };

static volatile uint64_t *counts;

static void count_span(const char *name, int count)
{
    gt_span_end(GT_HOST_BEGIN(name));
    counts[count]++;
}

/* It is still writing when the process ends. */
static void *work_in_background(void *unused)
{
    for (;; usleep(50))
        count_span("background", BACKGROUND);
    return unused;
}

/* New names make the library's tables grow. */
static void work(gt_lane *lane, uint64_t *seed)
{
    for (uint64_t steps = 1 + random_below(seed, 2000); steps > 0; steps--) {
        char name[32];
        snprintf(name, sizeof name, "step %d", (int)random_below(seed, 200));
        count_span(name, STEP);
        GT_SPAN(*lane, 0, GT_NOW());
        counts[TILE]++;
    }
    GT_LOG_ERROR("job", "entry %d", (int)counts[LOGGED]);
    counts[LOGGED]++;
}

/* Whenever the test's signal comes, this thread is likely to hold a lock. */
static _Noreturn void await_signal(uint64_t *seed)
{
    puts("ready");
    fflush(stdout);
    for (void *blocks[64] = {0};;) {
        for (int i = 0; i < 2000; i++) {
            void **block = &blocks[random_below(seed, 64)];
            free(*block);
            *block = malloc(2000 + random_below(seed, 2000));
        }
        gt_snapshot *snapshot = NULL;
        if (random_below(seed, 4) == 0)
            gt_snapshot_take(0, &snapshot);
        gt_snapshot_free(snapshot);
        count_span("step", STEP);
    }
}

int main(int argc, char **argv)
{
    int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (argc != 3 || file < 0 || ftruncate(file, COUNTS * sizeof *counts) != 0)
        return 1;
    counts = mmap(NULL, COUNTS * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    const char *way = argv[1];
    uint64_t seed = strtoull(argv[2], NULL, 10);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    gt_tap *tap = NULL;
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CPU,
                                     .lanes = 1,
                                     .lane_records = 16384,
                                     .site_names = (const char *const[]){"tile"},
                                     .site_count = 1};
    if (gt_init(NULL) != GT_OK || gt_tap_open(&options, &tap) != GT_OK)
        return 1;
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    if (strcmp(way, "full disk") == 0) {
        uint64_t room = 1000 + random_below(&seed, 1000);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, room});
        way = "exit";
    }

    /* The trace lists this span as open, and must not go on doing so. */
    gt_span earlier = GT_HOST_BEGIN("earlier");
    work(&lane, &seed);
    gt_flush();
    gt_span_end(earlier);

    pthread_t thread;
    pthread_create(&thread, NULL, work_in_background, NULL);
    GT_HOST_BEGIN("dying");
    work(&lane, &seed);
    if (strcmp(way, "waits") == 0)
        await_signal(&seed);
    die(way);
    return 1;
}
