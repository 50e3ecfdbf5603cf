/* Records the kernels that stdin describes, with the real recorder. The arguments are the trace's
 * path and the rank. A line is one event:
 *   work|wait|idle|claim NAME KERNEL ROLE LANE BLOCK START_NS DURATION_NS NESTED_NS VALUE BYTES
 * A ROLE or VALUE of "-" is none. A lane's thread is 32 times its number, and its SM is 100 more
 * than its block. */
#include <stdio.h>
#include <stdlib.h>

#include "gtap/recorder.h"

static const char *word(char *line)
{
    const char *next = strtok(line, " \n");
    return next && strcmp(next, "-") != 0 ? next : NULL;
}

static int64_t number(void)
{
    const char *text = word(NULL);
    return text ? strtoll(text, NULL, 10) : 0;
}

static void add_event(struct catalog *catalog, struct sink *sink, char *line)
{
    const char *verb = text_or_empty(word(line));
    struct site site = {.name = word(NULL), .origin = ORIGIN_DEVICE};
    site.kind = strcmp(verb, "claim") == 0 ? EVENT_CLAIM : EVENT_SPAN;
    site.site_class = strcmp(verb, "wait") == 0   ? GT_SITE_WAIT
                      : strcmp(verb, "idle") == 0 ? GT_SITE_IDLE
                                                  : GT_SITE_WORK;

    struct track track = {.name = site.group = word(NULL), .origin = ORIGIN_DEVICE};
    track.role = word(NULL);
    track.number = (uint64_t)number();
    struct place place = {number(), 32 * (int32_t)track.number, 100};
    place.sm += (int32_t)place.block;

    struct event event = {.site = catalog_add_site(catalog, site), .kind = site.kind};
    event.time_ns = NS_PER_S + number();
    event.duration_ns = number();
    event.nested_ns = number();
    const char *value = word(NULL);
    event.value = value ? strtoull(value, NULL, 10) : 0;
    event.flags = value && site.kind == EVENT_SPAN ? EVENT_HAS_VALUE : 0;
    event.bytes = (uint64_t)number();
    sink_events(sink, &(struct batch){.events = &event,
                                      .count = 1,
                                      .track = catalog_add_track(catalog, track),
                                      .place = place});
}

int main(int argc, char **argv)
{
    static struct catalog catalog;
    static struct recorder recorder;
    if (argc != 3)
        return EXIT_FAILURE;

    struct recorder_options options = {
        .path = argv[1], .sampler = {.rate = 1}, .limit_bytes = UINT64_C(1) << 40};
    catalog_process(&catalog, catalog_add_process(&catalog))->rank = strtoll(argv[2], NULL, 10);
    catalog_add_device(
        &catalog,
        (struct device){.key = {0, GT_BACKEND_CUDA, 0}, .name = "Made-up GPU", .timer_step_ns = 1});
    if (recorder_open(&recorder, &options, &catalog, 0) != GT_OK)
        return EXIT_FAILURE;

    for (char line[256]; fgets(line, sizeof line, stdin);)
        add_event(&catalog, &recorder.sink, line);

    recorder_checkpoint(&recorder, &(struct vector){0}, &(struct vector){0}, true);
    recorder_close(&recorder);
    catalog_free(&catalog);
    return EXIT_SUCCESS;
}
