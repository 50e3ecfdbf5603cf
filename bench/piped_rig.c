/* Starting the runtime, and lending its polling thread to a benchmark. */
#include "piped_rig.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/runtime.h"

static char trace[4096];

static void require(bool holds, const char *what)
{
    if (!holds) {
        log_warning("%s, so the figure is void", what);
        exit(EXIT_FAILURE);
    }
}

static void run_on_poller(void *argument)
{
    struct piped_rig *piped = argument;
    rig_open((struct rig_options){.pool = {piped->lane_count, piped->lane_records, 0},
                                  .ns_per_tick = 1,
                                  .catalog = &piped->pipeline->catalog,
                                  .sink = &piped->pipeline->messages.sink,
                                  .crew = &piped->pipeline->crew});

    simulation.ticks_per_ns = 1 + piped->drift;
    simulation.blocks = piped->lane_count;
    for (simulation.block = 0; simulation.block < piped->lane_count; simulation.block++) {
        simulation.sm_number = (uint32_t)simulation.block % PIPED_SMS + 1;
        piped->lanes[simulation.block] = gt_lane_open(rig.device, true);
    }
    rig_drain();
    piped->work(piped);
    rig_close();

    const uint64_t *counters = piped->pipeline->statistics.counters;
    piped->written -= counters[COUNTER_DELIVERED] - counters[COUNTER_SAMPLED_OUT];
}

void piped_rig_run(struct piped_rig *piped)
{
    if (piped->trace)
        unlink(piped->trace);
    struct gt_config config = {
        .size = sizeof config, .trace = piped->trace, .monitor = piped->monitor, .poll_threads = 1};
    require(gt_init(&config) == GT_OK, gt_last_error());

    piped->lanes = calloc(piped->lane_count, sizeof *piped->lanes);
    piped->pipeline = runtime_lock()->pipeline;
    require(piped->lanes && piped->pipeline, "tracing did not start");
    poller_call(&piped->pipeline->poller, run_on_poller, piped);
    runtime_unlock();

    gt_shutdown();
    free(piped->lanes);
    require(piped->written == 0, "not every record was kept");
}

static void remove_trace(void)
{
    unlink(trace);
}

const char *piped_rig_trace(void)
{
    const char *folder = getenv("TMPDIR");
    if (!*trace) {
        snprintf(trace, sizeof trace, "%s/gputap-bench-XXXXXX", folder ? folder : "/tmp");
        int descriptor = mkstemp(trace);
        require(descriptor >= 0, "no file could be made for the trace");
        close(descriptor);
        atexit(remove_trace);
    }
    return trace;
}
