/* A job that meets the trouble named by its arguments, and ignores every error, as many do. It
 * prints what gputap's calls returned, and how often memory or a thread was asked for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/random.h"
#include "faults/round.h"
#include "faults/troubles.h"

enum { ROUNDS = 30, LANE_RECORDS = 1024 };

/* Over the host's grant, the echo, and every mailbox and chunk. */
static void scribble(gt_device device, uint64_t seed)
{
    const struct gt_directory *directory = (const struct gt_directory *)device.directory;
    struct gt_control_block *control = (struct gt_control_block *)device.control;
    size_t chunk_bytes = device.window_bytes + (1 + GT_RESERVED_RECORDS) * GT_RECORD_BYTES;
    size_t bytes = device.lanes * (sizeof(gt_u64) + sizeof(struct gt_mailbox)) +
                   (device.lanes + directory->queue_mask + 1) * chunk_bytes;

    gt_u64 *words = (gt_u64 *)(control + 1);
    for (int i = 0; i < 2000; i++)
        gt_store(&words[random_below(&seed, bytes / sizeof *words)], random_next(&seed));
    gt_store(&control->grant, random_next(&seed));
    gt_store(&control->echo.first, random_next(&seed));
}

static void look_at_everything(FILE *nowhere)
{
    gt_snapshot *snapshot = NULL;
    gt_health *health = NULL;
    gt_dump("test");
    gt_snapshot_take(GT_SNAPSHOT_ALL, &snapshot);
    gt_snapshot_write_json(snapshot, nowhere);
    gt_snapshot_write_text(snapshot, nowhere);
    gt_snapshot_free(snapshot);
    gt_health_take(GT_HEALTH_STATE | GT_HEALTH_DIAGNOSE, &health);
    gt_health_write_json(health, nowhere);
    gt_health_write_text(health, nowhere);
    gt_health_free(health);
}

int main(int argc, char **argv)
{
    const char *trouble = argc > 1 ? argv[1] : "";
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    uint64_t last = argc > 3 ? strtoull(argv[3], NULL, 10) : UINT64_MAX;
    FILE *nowhere = fopen("/dev/null", "w");
    struct host host;
    struct communicator communicator = {
        .host = &host, .name = "job", .hash = 1, .nodes = 1, .size = 1};
    host_load(&host, PLUGIN, 5);

    if (!strcmp(trouble, "memory"))
        memory_shortage = (struct shortage){first, last, 0};
    if (!strcmp(trouble, "threads"))
        thread_shortage = (struct shortage){first, last, 0};
    if (!strcmp(trouble, "disk"))
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){first, first});

    gt_tap *tap = NULL;
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CPU,
                                     .lanes = 2,
                                     .site_names = round_sites,
                                     .site_count = ROUND_SITES,
                                     .lane_records = LANE_RECORDS};
    gt_init(NULL);
    gt_status started = gt_tap_open(&options, &tap);
    communicator_init(&communicator);
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);

    gt_status flushed = GT_OK;
    int64_t longest_ns = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        bool is_stopped = !strcmp(trouble, "stop") && round >= 5 && round < 25;
        if (is_stopped && round == 5)
            stop_poller_for((unsigned)first);
        if (!strcmp(trouble, "scribble") && round == 10)
            scribble(gt_tap_device(tap), first);

        int64_t start_ns = clock_now_ns();
        run_round(&lane, &communicator, round);
        longest_ns = MAX(longest_ns, clock_now_ns() - start_ns);
        if (round % 5 == 4 && !is_stopped)
            flushed = gt_flush();
    }

    GT_CLOSE(lane);
    look_at_everything(nowhere);
    gt_snapshot *snapshot = NULL;
    gt_snapshot_take(0, &snapshot);
    const struct gt_statistics *tiles = gt_snapshot_find(snapshot, "tile");
    communicator_finalize(&communicator);
    gt_tap_free(tap);
    gt_shutdown();

    memory_shortage.first = 0;
    printf("{\"started\": %d, \"flushed\": %d, \"tiles\": %llu, \"longest_ns\": %lld, \"asked\": "
           "%llu}\n",
           started == GT_OK, flushed == GT_OK, tiles ? (unsigned long long)tiles->count : 0,
           (long long)longest_ns,
           (unsigned long long)memory_shortage.calls + thread_shortage.calls);
    return EXIT_SUCCESS;
}
