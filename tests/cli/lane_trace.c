/* Records the lanes that stdin describes, with the real recorder. The arguments are the trace's
 * path, the sample rate, the size limit and the timer's step. A line is one of
 *   span|wait|idle|cycles|host NAME LANE START_NS DURATION_NS NESTED_NS
 *   sum NAME LANE START_NS DURATION_NS TURNS
 *   claim NAME LANE START_NS
 *   counter NUMBER AMOUNT
 *   checkpoint */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gtap/recorder.h"

static struct catalog catalog;
static struct recorder recorder;

static const char *word(void)
{
    const char *next = strtok(NULL, " \n");
    return next ? next : "";
}

static uint64_t number(void)
{
    return strtoull(word(), NULL, 10);
}

static void add_span(const char *verb)
{
    bool on_host = !strcmp(verb, "host");
    struct site site = {.name = word(),
                        .group = "gemm",
                        .origin = on_host ? ORIGIN_HOST : ORIGIN_DEVICE,
                        .site_class = strcmp(verb, "wait") == 0 ? GT_SITE_WAIT : GT_SITE_WORK};
    if (!strcmp(verb, "idle"))
        site.site_class = GT_SITE_IDLE;
    if (!strcmp(verb, "claim"))
        site.kind = EVENT_CLAIM;
    struct track track = {
        .name = "gemm", .number = number(), .device = on_host ? NONE : 0, .origin = site.origin};

    struct event event = {.site = catalog_add_site(&catalog, site), .kind = site.kind};
    event.time_ns = NS_PER_S + (int64_t)number();
    event.duration_ns = (int64_t)number();
    if (!strcmp(verb, "sum")) {
        event.flags = EVENT_ACCUMULATED;
        event.bytes = number();
    } else if (!strcmp(verb, "cycles")) {
        event.flags = EVENT_IN_CYCLES;
        event.bytes = (uint64_t)event.duration_ns;
    } else {
        event.nested_ns = (int64_t)number();
    }

    struct place place = {(int64_t)track.number, 0, (int32_t)track.number};
    sink_events(&recorder.sink, &(struct batch){.events = &event,
                                                .count = 1,
                                                .track = catalog_add_track(&catalog, track),
                                                .place = on_host ? NOWHERE : place});
}

/* A trim ends only at a write, so it goes on writing until any trim has ended. */
static void checkpoint(void)
{
    for (;;) {
        recorder_checkpoint(&recorder, &(struct vector){0}, &(struct vector){0}, true);
        gtap_file_wait(recorder.file);
        if (!gtap_file_state(recorder.file).trimming)
            return;
        usleep(10000);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return EXIT_FAILURE;

    struct recorder_options options = {.path = argv[1],
                                       .sampler = {.rate = strtod(argv[2], NULL), .seed = 1},
                                       .limit_bytes = strtoull(argv[3], NULL, 10)};
    catalog_add_process(&catalog);
    catalog_add_device(&catalog, (struct device){.key = {0, GT_BACKEND_CUDA, 0},
                                                 .name = "Made-up GPU",
                                                 .timer_step_ns = strtoll(argv[4], NULL, 10)});
    if (recorder_open(&recorder, &options, &catalog, 0) != GT_OK)
        return EXIT_FAILURE;

    for (char line[256]; fgets(line, sizeof line, stdin);) {
        const char *verb = strtok(line, " \n");
        if (!strcmp(verb, "counter")) {
            enum trace_counter counter = (enum trace_counter)number();
            sink_add_count(&recorder.sink, counter, number());
        } else if (!strcmp(verb, "checkpoint")) {
            checkpoint();
        } else {
            add_span(verb);
        }
    }

    checkpoint();
    recorder_close(&recorder);
    catalog_free(&catalog);
    return EXIT_SUCCESS;
}
