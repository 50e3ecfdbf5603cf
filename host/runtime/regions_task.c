/* The monitor's task for regions: it samples the trace, delivers alerts, finds stalls and posts the
 * note on regions. It asks the polling thread for only the sums, since a snapshot costs more. */
#include "monitor/regions/active.h"
#include "monitor/regions/region.h"
#include "monitor/regions/traced.h"
#include "runtime/runtime.h"
#include "runtime/tasks.h"

static const int64_t READ_EVERY_NS = 500 * NS_PER_MS;

/* The trace is taken to be complete up to this long ago. CUPTI and HIP are polled every 100 ms. */
static const int64_t TRACE_LAG_NS = 300 * NS_PER_MS;

/* After a note, the task rests for NOTE_REST_FACTOR times as long as the note took to make. */
static const int64_t NOTE_EVERY_NS = 2 * NS_PER_S;
static const int64_t NOTE_AT_LEAST_EVERY_NS = 60 * NS_PER_S;
enum { NOTE_REST_FACTOR = 500 };

/* Only the monitor's thread uses this. */
static struct {
    struct traced traced;
    int64_t stall_check_every_ns;
    int64_t next_check_ns;
    int64_t traced_until_ns;
    int64_t next_note_ns;
    uint64_t noted_changes;
    bool has_noted;
} task;

struct reading {
    struct pipeline *pipeline;
    int64_t now_ns;
    int64_t until_ns;
    struct overlap_slice slice;
    struct vector runs; /* struct watched_run: exchanged for the watchdog's older list */
};

static void read_on_poller(void *argument)
{
    struct reading *reading = argument;
    struct pipeline *pipeline = reading->pipeline;
    traced_read_sums(&task.traced, &pipeline->statistics, &pipeline->operations, pipeline->clears,
                     reading->now_ns);
    if (active_any_begun()) {
        struct vector older = pipeline->watchdog.runs;
        pipeline->watchdog.runs = reading->runs;
        reading->runs = older;
        pipeline_list_open(pipeline);
        reading->slice = overlap_take(&pipeline->overlap, &pipeline->open_spans, reading->until_ns);
    }
}

static void read_trace(int64_t now_ns, int64_t until_ns)
{
    struct reading reading = {.now_ns = now_ns, .until_ns = until_ns};
    if (active_any_begun())
        active_list_runs(&reading.runs);

    reading.pipeline = runtime_lock()->pipeline;
    if (reading.pipeline) {
        pipeline_call_flushed(reading.pipeline, read_on_poller, &reading);
        traced_record(&task.traced, now_ns);
    }
    runtime_unlock();

    vector_free(&reading.runs);
    if (reading.slice.until_ns)
        overlap_charge(&reading.slice);
    task.traced_until_ns = until_ns;
}

static void post_note(void)
{
    const struct core *core = core_lock();
    uint64_t changes = core->changes;
    bool is_due = changes != task.noted_changes || core->counters.active;
    core_unlock();
    if (!is_due)
        return;

    gt_rows *active = NULL;
    gt_rows *statistics = NULL;
    if (active_read_with(NULL, &active) == GT_OK &&
        regions_read_foremost(MAX_NOTED_STATISTICS, &statistics) == GT_OK &&
        (task.has_noted || gt_rows_count(active) || gt_rows_count(statistics))) {
        struct regions_note regions = {active->items.items, active->items.count,
                                       statistics->items.items, statistics->items.count,
                                       monitor_counters()};
        notes_post(&(struct note){.kind = NOTE_REGIONS, .regions = &regions});
        task.has_noted = true;
    }
    task.noted_changes = changes;
    gt_rows_free(active);
    gt_rows_free(statistics);
}

static void start(const struct monitor_setup *setup)
{
    int64_t timeout_ns = (int64_t)setup->settings->hang_timeout_ms * NS_PER_MS;
    regions_start(setup);
    task = (__typeof__(task)){.stall_check_every_ns = timeout_ns / 4,
                              .next_check_ns = core_now_ns() + READ_EVERY_NS};
}

/* The work goes by the core's clock, which a test may control, but the result is in real time. */
static int64_t run(int64_t real_ns)
{
    int64_t now_ns = core_now_ns();
    if (now_ns >= task.next_check_ns) {
        read_trace(now_ns, now_ns - TRACE_LAG_NS);
        task.next_check_ns = now_ns + READ_EVERY_NS;
    }
    alerts_deliver(task.traced_until_ns);

    if (active_find_stalls(now_ns, steering_dump) || now_ns >= task.next_note_ns) {
        int64_t spent_ns = -clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        post_note();
        spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        task.next_note_ns =
            now_ns + CLAMP(NOTE_REST_FACTOR * spent_ns, NOTE_EVERY_NS, NOTE_AT_LEAST_EVERY_NS);
    }
    return real_ns + MIN(task.next_check_ns - now_ns, task.stall_check_every_ns);
}

static void finish(void)
{
    if (active_any_begun())
        read_trace(core_now_ns(), core_now_ns());
    alerts_deliver(INT64_MAX);
    post_note();
    core_stop();
    traced_free(&task.traced);
}

const struct monitor_task regions_task = {.start = start, .run = run, .finish = finish};
