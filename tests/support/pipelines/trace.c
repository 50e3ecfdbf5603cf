/* Passes a simulated run's events to a sink or a recorder. */
#include "support/pipelines/trace.h"

#include <stdlib.h>

#include "analysis/join/messages.h"
#include "gtap/recorder.h"

enum { SPANS_IN_A_ROUND = 1500, SMS = 132, WARP_THREADS = 32 };

struct poller {
    const struct workload *workload;
    struct catalog *catalog;
    struct sink *sink;
    struct vector sites; /* uint32_t: the catalog's site + 1, by the workload's site and kind */
};

struct drained_lane {
    uint32_t track;
    struct place place;
    size_t passed;
};

static uint32_t site_of(struct poller *poller, const struct event *event)
{
    size_t index = (size_t)event->site * EVENT_KINDS + event->kind;
    uint32_t *known = sim_must(vector_reach(&poller->sites, uint32_t, index));
    if (*known)
        return *known - 1;

    const struct sim_site *own = workload_site(poller->workload, event->site);
    bool waits = own->kind == SIM_WAIT || own->kind == SIM_WAIT_SLOT || own->kind == SIM_WAIT_COPY;
    struct site site = {
        .name = event->kind == EVENT_CLAIM ? "claim" : own->name,
        .group = family_names[poller->workload->family],
        .kind = event->kind,
        .origin = ORIGIN_DEVICE,
        .site_class = event->kind == EVENT_SPAN && waits ? GT_SITE_WAIT : GT_SITE_WORK,
    };
    *known = catalog_add_site(poller->catalog, site) + 1;
    return *known - 1;
}

static struct drained_lane open_lane(const struct poller *poller, size_t number)
{
    const struct workload *workload = poller->workload;
    const struct sim_lane *lanes = workload->lanes.items;
    const struct sim_group *group =
        vector_at(&workload->groups, struct sim_group, lanes[number].group);
    struct track track = {.name = family_names[workload->family],
                          .role = workload->has_roles ? group->role : NULL,
                          .number = number,
                          .origin = ORIGIN_DEVICE};

    uint32_t block = lanes[number].block;
    int32_t warp = 0;
    for (size_t i = 0; i < number; i++)
        warp += lanes[i].block == block;
    return (struct drained_lane){.track = catalog_add_track(poller->catalog, track),
                                 .place = {block, warp * WARP_THREADS, (int32_t)(block % SMS)}};
}

/* Passes the events that the lane had written by then. */
static void drain(struct poller *poller, struct drained_lane *lane, const struct vector *log,
                  int64_t until_ns)
{
    struct event *events = log->items;
    size_t end = lane->passed;
    for (; end < log->count && events[end].time_ns + events[end].duration_ns <= until_ns; end++) {
        events[end].site = site_of(poller, &events[end]);
        events[end].time_ns += NS_PER_S;
    }

    while (lane->passed < end) {
        size_t count = MIN(end - lane->passed, BATCH_EVENTS);
        sink_events(poller->sink, &(struct batch){.events = &events[lane->passed],
                                                  .count = count,
                                                  .track = lane->track,
                                                  .place = lane->place});
        lane->passed += count;
    }
}

static void add_device(struct catalog *catalog)
{
    if (!table_count(&catalog->processes))
        catalog_add_process(catalog);
    if (!table_count(&catalog->devices))
        catalog_add_device(catalog, (struct device){.key = {0, GT_BACKEND_CUDA, 0},
                                                    .name = "Simulated GPU",
                                                    .timer_step_ns = 1});
}

int64_t workload_emit(const struct workload *workload, struct sim_change change,
                      struct catalog *catalog, struct sink *sink)
{
    struct vector logs = {0};
    int64_t wall_ns = simulate(workload, change, &logs);
    add_device(catalog);

    struct poller poller = {.workload = workload, .catalog = catalog, .sink = sink};
    struct drained_lane *lanes = sim_must(calloc(logs.count, sizeof *lanes));
    size_t events = 0;
    for (size_t i = 0; i < logs.count; i++) {
        lanes[i] = open_lane(&poller, i);
        events += vector_at(&logs, struct vector, i)->count;
    }

    int64_t rounds = (int64_t)(events / SPANS_IN_A_ROUND) + 4;
    for (int64_t round = 1; round <= rounds; round++)
        for (size_t i = 0; i < logs.count; i++)
            drain(&poller, &lanes[i], vector_at(&logs, struct vector, i),
                  round < rounds ? wall_ns / rounds * round : INT64_MAX);
    sink_add_count(sink, COUNTER_DELIVERED, events - logs.count);

    free(lanes);
    vector_free(&poller.sites);
    vector_free_nested(&logs);
    return wall_ns;
}

/* The simulator outruns the file's writer, and a recorder that is behind would leave events out. */
struct patient_recorder {
    struct sink sink;
    struct recorder recorder;
    size_t unwritten;
};

static void write_out(struct recorder *recorder, bool whole)
{
    recorder_checkpoint(recorder, &(struct vector){0}, &(struct vector){0}, whole);
    gtap_file_wait(recorder->file);
}

static void wait_for_writer(struct sink *sink, const struct batch *batch)
{
    struct patient_recorder *patient = CONTAINER_OF(sink, struct patient_recorder, sink);
    patient->unwritten += batch->count;
    if (patient->unwritten > 200000) {
        write_out(&patient->recorder, false);
        patient->unwritten = 0;
    }
}

int64_t workload_record(const struct workload *workload, struct sim_change change, const char *path)
{
    struct catalog catalog = {0};
    add_device(&catalog);
    struct patient_recorder *patient = sim_must(calloc(1, sizeof *patient));
    struct recorder *recorder = &patient->recorder;
    struct recorder_options options = {
        .path = path, .limit_bytes = UINT64_MAX, .sampler = {.rate = 1, .seed = 1}};

    int64_t wall_ns = -1;
    if (recorder_open(recorder, &options, &catalog, 0) == GT_OK) {
        patient->sink = (struct sink){.events = wait_for_writer, .next = &recorder->sink};
        struct messages *messages = sim_must(malloc(sizeof *messages));
        messages_init(messages, &catalog, &patient->sink);
        wall_ns = workload_emit(workload, change, &catalog, &messages->sink);
        messages_give_up(messages);
        messages_free(messages);
        free(messages);

        write_out(recorder, true);
        recorder_close(recorder);
    }

    free(patient);
    catalog_free(&catalog);
    return wall_ns;
}
