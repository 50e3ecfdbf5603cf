/* Records the host spans and GPU work that stdin describes, with the real recorder. The arguments
 * are the trace's path and the rank. A line is one span:
 *   CATEGORY GPU THREAD_OR_STREAM START_NS DURATION_NS ID NAME
 * Those of the category "kernel" are on the GPU, and the others on the host. */
#include <stdio.h>
#include <stdlib.h>

#include "event/words.h"
#include "gtap/recorder.h"

static int64_t number(void)
{
    return strtoll(text_or_empty(strtok(NULL, " ")), NULL, 10);
}

static void add_event(struct catalog *catalog, struct sink *sink, char *line)
{
    struct site site = {.group = strtok(line, " "), .origin = ORIGIN_HOST};
    struct track track = {.role = "thread", .device = NONE, .origin = ORIGIN_HOST};
    int64_t gpu = number();
    track.number = (uint64_t)number();

    struct event event = {.time_ns = NS_PER_S + number()};
    event.duration_ns = number();
    event.id = (uint64_t)number();
    site.name = strtok(NULL, "\n");
    if (!text_compare(site.group, "kernel")) {
        site.origin = track.origin = ORIGIN_GPU;
        site.activity = ACTIVITY_COMPUTE;
        site.type = operation_words[GT_OPERATION_KERNEL_LAUNCH];
        track.role = "stream";
        track.gpu_plus_one = (uint32_t)gpu + 1;
    }

    track.name = track.role;
    event.site = catalog_add_site(catalog, site);
    sink_events(
        sink,
        &(struct batch){.events = &event, .count = 1, .track = catalog_add_track(catalog, track)});
}

int main(int argc, char **argv)
{
    static struct catalog catalog;
    static struct recorder recorder;
    if (argc != 3)
        return EXIT_FAILURE;

    struct recorder_options options = {
        .path = argv[1], .sampler = {.rate = 1}, .limit_bytes = UINT64_C(1) << 40};
    struct process *process = catalog_process(&catalog, catalog_add_process(&catalog));
    process->rank = strtoll(argv[2], NULL, 10);
    process->has_gpu_activity = true;
    if (recorder_open(&recorder, &options, &catalog, 0) != GT_OK)
        return EXIT_FAILURE;

    for (char line[1024]; fgets(line, sizeof line, stdin);)
        add_event(&catalog, &recorder.sink, line);

    recorder_checkpoint(&recorder, &(struct vector){0}, &(struct vector){0}, true);
    recorder_close(&recorder);
    catalog_free(&catalog);
    return EXIT_SUCCESS;
}
