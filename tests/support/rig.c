/* The test rig around the real lane source and statistics. */
#include "support/rig.h"

#include <stdlib.h>

_Thread_local struct simulation simulation;
struct rig rig;

/* The extra polling threads go by the clock of the thread that opened the rig. */
static const struct simulation *shared_simulation;

static void require(gt_status status)
{
    if (status != GT_OK) {
        log_warning("%s", gt_last_error());
        abort();
    }
}

static int64_t simulated_now_ns(void)
{
    return (shared_simulation ? shared_simulation : &simulation)->now_ns;
}

static void keep_events(struct sink *sink, const struct batch *batch)
{
    (void)sink;
    rig.clock_error_ns = batch->clock_error_ns;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->events[i].kind != EVENT_CLAIM)
            *vector_push(&rig.events, struct event) = batch->events[i];
}

void rig_open(struct rig_options options)
{
    double ns_per_tick = options.ns_per_tick > 0 ? options.ns_per_tick : 1;
    simulation = (struct simulation){
        .now_ns = 1000 * NS_PER_S,
        .ticks_per_ns = 1 / ns_per_tick,
        .step_ticks = 1,
        .cycles_per_ns = 2,
        .nap_ns = NS_PER_MS,
    };

    shared_simulation = options.crew ? &simulation : NULL;
    rig = (struct rig){.backend = cpu_backend, .keeper.events = keep_events};
    rig.backend.uses_host_clock = options.ns_per_tick == 0;

    struct backend_device device;
    require(backend_open(&device, GT_BACKEND_CPU, CURRENT_DEVICE));
    rig.backend.allocate = options.allocate ? options.allocate : cpu_backend.allocate;
    device.backend = &rig.backend;
    device.ns_per_tick = ns_per_tick;
    require(pool_map(&rig.pool, &device, options.pool));
    rig.device = pool_handle(&rig.pool);

    statistics_init(&rig.statistics, &rig.catalog);
    rig.statistics.defers = true;
    rig.statistics.sink.next = options.keeps_no_events ? NULL : &rig.keeper;
    messages_init(&rig.messages, &rig.catalog, &rig.statistics.sink);

    struct lanes_setup setup = {
        .pool = &rig.pool,
        .names = &options.names,
        .catalog = options.catalog ? options.catalog : &rig.catalog,
        .sink = options.sink ? options.sink : &rig.messages.sink,
        .crew = options.crew,
        .now_ns = simulated_now_ns,
        .process = catalog_add_process(&rig.catalog),
    };
    require(lanes_open(&setup, &rig.lanes));
}

void rig_close(void)
{
    lanes_close(rig.lanes);
    pool_unmap(&rig.pool);
    gt_snapshot_free(rig.snapshot);
    messages_free(&rig.messages);
    statistics_free(&rig.statistics);
    vector_free(&rig.events);
    catalog_free(&rig.catalog);
    rig.lanes = NULL;
}

int close_rig(void **state)
{
    (void)state;
    if (rig.lanes)
        rig_close();
    return 0;
}

void rig_drain(void)
{
    rig.lanes->drain(rig.lanes, true);
}

const gt_snapshot *rig_snapshot(void)
{
    rig_drain();

    struct vector open = {0};
    rig.lanes->list_open(rig.lanes, &open);
    sink_open_spans(&rig.statistics.sink, 0, &open);
    vector_free(&open);

    gt_snapshot_free(rig.snapshot);
    require(snapshot_take_whole(&rig.statistics, NULL, NULL, &rig.snapshot));
    return rig.snapshot;
}

struct gt_record *rig_slot(uint32_t lane, uint64_t position)
{
    return pool_chunk(&rig.pool, lane) + 1 + position;
}
