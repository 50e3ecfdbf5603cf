/* Records a trace of so many spans, for the benchmarks that read one: many_spans FILE COUNT
 *
 * Each of 132 lanes runs tiles, which have a value and three stages inside. Durations vary by half.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "gtap/recorder.h"

enum { LANES = 132, SITES = 4, TILE = SITES - 1 };

static const char *const site_names[SITES] = {"wait_slot", "load", "mma", "tile"};

struct lane {
    uint32_t track;
    int64_t now_ns;
    uint64_t tiles;
};

static void run_tile(struct lane *lane, struct event events[SITES], uint64_t *seed)
{
    int64_t start_ns = lane->now_ns;
    for (uint32_t site = 0; site < TILE; site++) {
        int64_t duration_ns = 32 * (int64_t)((site + 1) * (8 + random_below(seed, 16)));
        events[site] =
            (struct event){.time_ns = lane->now_ns, .duration_ns = duration_ns, .site = site};
        lane->now_ns += duration_ns;
    }

    int64_t nested_ns = lane->now_ns - start_ns;
    events[TILE] = (struct event){.time_ns = start_ns,
                                  .duration_ns = nested_ns + 64,
                                  .nested_ns = nested_ns,
                                  .value = lane->tiles++ % 1000,
                                  .site = TILE,
                                  .flags = EVENT_HAS_VALUE};
    lane->now_ns += 96;
}

static void describe(struct catalog *catalog, struct lane *lanes)
{
    struct process *process = catalog_process(catalog, catalog_add_process(catalog));
    *process = (struct process){.host = "node", .rank = 1, .pid = 1000};
    catalog_add_device(catalog,
                       (struct device){.key = {0, GT_BACKEND_CUDA, 1}, .name = "Made-up GPU"});
    for (size_t site = 0; site < SITES; site++)
        catalog_add_site(catalog, (struct site){.name = site_names[site],
                                                .group = "gemm",
                                                .site_class = site ? GT_SITE_WORK : GT_SITE_WAIT,
                                                .file = "gemm.cu",
                                                .line = 10 + (uint32_t)site});
    for (size_t lane = 0; lane < LANES; lane++) {
        struct track track = {.name = "gemm", .role = "worker", .number = lane};
        lanes[lane] = (struct lane){catalog_add_track(catalog, track), NS_PER_S, 0};
    }
}

int main(int argc, char **argv)
{
    static struct catalog catalog;
    static struct recorder recorder;
    static struct lane lanes[LANES];
    static struct event events[BATCH_EVENTS];
    uint64_t left;
    if (argc != 3 || !text_to_whole(argv[2], &left)) {
        log_warning("usage: many_spans FILE COUNT");
        return EXIT_FAILURE;
    }

    describe(&catalog, lanes);
    struct recorder_options options = {
        .path = argv[1], .sampler = {.rate = 1}, .limit_bytes = UINT64_C(1) << 40};
    if (recorder_open(&recorder, &options, &catalog, 0) != GT_OK) {
        log_warning("%s", gt_last_error());
        return EXIT_FAILURE;
    }

    uint64_t seed = 1;
    for (int32_t lane = 0; left; lane = (lane + 1) % LANES) {
        struct batch batch = {.events = events,
                              .count = MIN(left, 256),
                              .track = lanes[lane].track,
                              .place = {lane, 32, lane}};
        for (size_t i = 0; i < batch.count; i += SITES)
            run_tile(&lanes[lane], &events[i], &seed);
        sink_events(&recorder.sink, &batch);
        left -= batch.count;
    }

    recorder_checkpoint(&recorder, &(struct vector){0}, &(struct vector){0}, true);
    recorder_close(&recorder);
    catalog_free(&catalog);
    return EXIT_SUCCESS;
}
