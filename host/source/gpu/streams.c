/* The GPU's work as events, and the launches that have not been seen to end. */
#include "source/gpu/streams.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "event/calls.h"
#include "event/words.h"
#include "source/gpu/work.h"
#include "source/thread/ring.h"

enum { MAX_LAUNCHES = 1 << 16, LISTED_OPEN = 64 };

struct launch {
    uint64_t id;
    int64_t time_ns;
    uint32_t site;
    struct launch *older;
    struct launch *newer;
};

struct stream_track {
    struct stream_key {
        uint32_t origin;
        uint32_t device;
        uint32_t stream;
    } key;
    uint32_t track; /* + 1 */
};

static const struct stream_key UNKNOWN_STREAM = {ORIGIN_GPU, NONE, NONE};
static const struct stream_key DRIVER = {ORIGIN_HOST, NONE, NONE};

static uint32_t track_of(struct gpu_streams *streams, struct stream_key key)
{
    struct stream_track *row =
        table_row(&streams->tracks, table_intern(&streams->tracks, &key, sizeof key, sizeof *row));
    if (!row || row->track)
        return row ? row->track - 1 : NONE;

    char name[64];
    if (key.origin == ORIGIN_HOST)
        snprintf(name, sizeof name, "GPU driver");
    else if (key.device == NONE)
        snprintf(name, sizeof name, "GPU, any stream");
    else if (key.stream == NONE)
        snprintf(name, sizeof name, "GPU %" PRIu32, key.device);
    else
        snprintf(name, sizeof name, "GPU %" PRIu32 " stream %" PRIu32, key.device, key.stream);

    struct track track = {.name = name,
                          .role = STREAM_ROLE,
                          .number = key.stream,
                          .process = streams->process,
                          .device = NONE,
                          .gpu_plus_one = key.device + 1,
                          .origin = key.origin};
    row->track = catalog_add_track(streams->catalog, track) + 1;
    return row->track - 1;
}

uint32_t gpu_streams_add_kernel(struct gpu_streams *streams, struct site site)
{
    char *plain = demangle(site.name);
    site.name = plain ? plain : site.name;
    kernel_classify(&site);

    uint32_t number = catalog_add_site(streams->catalog, site);
    free(plain);
    return number;
}

static void forget(struct gpu_streams *streams, struct launch *launch)
{
    if (!launch)
        return;

    *(launch->older ? &launch->older->newer : &streams->oldest) = launch->newer;
    *(launch->newer ? &launch->newer->older : &streams->newest) = launch->older;
    id_map_take(&streams->by_id, launch->id);
    free(launch);
}

/* After a loss there is no telling which have ended, so none may be called open. */
static void forget_all(struct gpu_streams *streams)
{
    while (streams->oldest)
        forget(streams, streams->oldest);
}

static bool was_paused(const struct gpu_streams *streams, int64_t time_ns)
{
    return time_ns >= streams->paused_from_ns && time_ns < streams->paused_until_ns;
}

static void take_launch(struct gpu_streams *streams, const struct host_record *record,
                        uint32_t site)
{
    struct launch *launch = streams->by_id.count < MAX_LAUNCHES ? malloc(sizeof *launch) : NULL;
    if (!launch || was_paused(streams, record->time_ns) ||
        !id_map_add(&streams->by_id, record->id, launch)) {
        free(launch);
        return;
    }

    *launch = (struct launch){record->id, record->time_ns, site, streams->newest, NULL};
    *(streams->newest ? &streams->newest->newer : &streams->oldest) = launch;
    streams->newest = launch;
}

static void take_done(struct gpu_streams *streams, const struct host_record *record, uint32_t site)
{
    const struct gpu_work_done *done = (const void *)(record + 1);
    struct launch *launch = id_map_find(&streams->by_id, record->id);
    int64_t start_ns = record->time_ns || !launch ? record->time_ns : launch->time_ns;

    /* The driver's own work for a launch, such as loading the kernel, has its id too. */
    const struct site *known = record->site ? &record->site->site : NULL;
    if (!known || known->activity != ACTIVITY_NONE)
        forget(streams, launch);
    if (!known)
        return;

    struct stream_key key = {ORIGIN_GPU, done->device, done->stream};
    uint32_t track = track_of(streams, known->origin == ORIGIN_HOST ? DRIVER : key);
    bool is_open = !done->end_ns && known->activity == ACTIVITY_COMPUTE;
    bool is_sound = start_ns > 0 && start_ns <= EVENT_TIME_LIMIT_NS &&
                    (is_open || (done->end_ns >= start_ns && done->end_ns <= EVENT_TIME_LIMIT_NS));

    if (!is_sound) {
        sink_add_count(streams->batches.sink, done->end_ns ? COUNTER_INVALID : COUNTER_UNPAIRED, 1);
    } else if (was_paused(streams, start_ns)) {
        sink_add_count(streams->batches.sink, COUNTER_PAUSED, 1);
    } else if (is_open && streams->unended.count < MAX_LAUNCHES) {
        instances_add(&streams->unended, &(struct instance){start_ns, 0, done->launch_number,
                                                            NOWHERE, site, .track = track});
    } else if (!is_open) {
        struct event event = {.time_ns = start_ns,
                              .duration_ns = done->end_ns - start_ns,
                              .value = done->launch_number,
                              .bytes = record->amount,
                              .id = record->id,
                              .site = site,
                              .kind = known->kind};
        struct buffer details = {.bytes = (uint8_t *)(done + 1),
                                 .size = record->size - sizeof *record - sizeof *done};
        track_batches_add(&streams->batches, track, &event, &details);
    }
}

void gpu_streams_take(struct gpu_streams *streams, const struct host_record *record, uint32_t site)
{
    catalog_process(streams->catalog, streams->process)->has_gpu_activity = true;

    switch (record->small) {
    case WORK_LAUNCHED:
        take_launch(streams, record, site);
        break;
    case WORK_CANCELLED:
        forget(streams, id_map_find(&streams->by_id, record->id));
        break;
    case WORK_DONE:
        take_done(streams, record, site);
        break;
    case WORK_SURVEYED:
        streams->surveyed_ns = record->time_ns;
        break;
    case WORK_UNTIMED:
        forget(streams, id_map_find(&streams->by_id, record->id));
        sink_add_count(streams->batches.sink, COUNTER_DROPPED, record->amount);
        break;
    default:
        sink_add_count(streams->batches.sink, COUNTER_DROPPED, record->amount);
        forget_all(streams);
    }
}

void gpu_streams_end_round(struct gpu_streams *streams)
{
    if (gpu_work_take_drops())
        forget_all(streams);
    track_batches_flush(&streams->batches);
}

void gpu_streams_pause(struct gpu_streams *streams, bool paused)
{
    bool was = streams->paused_until_ns == INT64_MAX;
    if (paused && !was)
        streams->paused_from_ns = clock_now_ns();
    if (paused != was)
        streams->paused_until_ns = paused ? INT64_MAX : clock_now_ns();
}

/* A launch is open only once a survey has not found it ended. */
void gpu_streams_list_open(struct gpu_streams *streams, struct vector *spans)
{
    int64_t now_ns = clock_now_ns();
    vector_each (&streams->unended, struct instance, span) {
        span->duration_ns = MAX(now_ns - span->time_ns, 0);
        instances_add(spans, span);
    }

    int listed = 0;
    for (const struct launch *launch = streams->oldest;
         launch && launch->time_ns < streams->surveyed_ns && listed++ < LISTED_OPEN;
         launch = launch->newer)
        instances_add(spans,
                      &(struct instance){launch->time_ns, now_ns - launch->time_ns, 0, NOWHERE,
                                         launch->site, .track = track_of(streams, UNKNOWN_STREAM)});
}

void gpu_streams_init(struct gpu_streams *streams, struct catalog *catalog, struct sink *sink,
                      uint32_t process)
{
    *streams = (struct gpu_streams){.catalog = catalog, .process = process, .batches.sink = sink};
}

void gpu_streams_free(struct gpu_streams *streams)
{
    forget_all(streams);
    id_map_free(&streams->by_id);
    vector_free(&streams->unended);
    table_free(&streams->tracks);
    track_batches_free(&streams->batches);
}
