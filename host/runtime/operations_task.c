/* Joining the monitor's operations to the pipeline. It asks the polling thread for little, where a
 * snapshot would copy everything and cut the joins short. */
#include "monitor/json_line.h"
#include "monitor/regions/active.h"
#include "monitor/regions/alerts.h"
#include "monitor/regions/traced.h"
#include "runtime/runtime.h"
#include "runtime/steering.h"
#include "runtime/tasks.h"

enum { NOTED_SERIES = 64 };

static const int64_t LOOK_EVERY_NS = 500 * NS_PER_MS;

/* CUPTI and HIP are asked for their work every 100 ms. */
static const int64_t TRACE_LAG_NS = 300 * NS_PER_MS;

/* A note that takes long to make is made seldom. */
static const int64_t NOTE_EVERY_NS = 2 * NS_PER_S;
static const int64_t NOTE_AT_LEAST_EVERY_NS = 60 * NS_PER_S;
enum { NOTE_REST_FACTOR = 500 };

/* The monitor's thread's own. */
static struct {
    struct traced traced;
    int64_t stall_check_every_ns;
    int64_t next_look_ns;
    int64_t traced_until_ns;
    int64_t next_note_ns;
    uint64_t noted_changes;
    bool has_noted;
} task;

struct look {
    struct pipeline *pipeline;
    int64_t now_ns;
    int64_t until_ns;
    struct overlap_slice slice;
};

static void look_on_poller(void *argument)
{
    struct look *look = argument;
    struct pipeline *pipeline = look->pipeline;
    traced_look(&task.traced, &pipeline->statistics, &pipeline->operations, pipeline->clears,
                look->now_ns);
    if (active_any_begun()) {
        pipeline_list_open(pipeline);
        look->slice = overlap_take(&pipeline->overlap, &pipeline->open_spans, look->until_ns);
    }
}

static void look_at_trace(int64_t now_ns, int64_t until_ns)
{
    struct look look = {runtime_lock()->pipeline, now_ns, until_ns, {.until_ns = 0}};
    if (look.pipeline) {
        pipeline_call_settled(look.pipeline, look_on_poller, &look);
        traced_record(&task.traced, now_ns);
    }
    runtime_unlock();

    if (look.slice.until_ns)
        overlap_settle(&look.slice);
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
    struct json_line line;
    if (monitor_active_with(NULL, &active) == GT_OK &&
        series_read_foremost(NOTED_SERIES, &statistics) == GT_OK &&
        (task.has_noted || gt_rows_count(active) || gt_rows_count(statistics)) &&
        json_line_open(&line)) {
        monitor_rows_json(&line.json, "active", active);
        monitor_rows_json(&line.json, "statistics", statistics);
        monitor_counters_json(&line.json, "counters");
        json_line_post(&line, NOTE_OPERATIONS);
        task.has_noted = true;
    }
    task.noted_changes = changes;
    gt_rows_free(active);
    gt_rows_free(statistics);
}

static void start(const struct monitor_setup *setup)
{
    int64_t timeout_ns = (int64_t)setup->settings->hang_timeout_ms * NS_PER_MS;
    core_start(setup);
    task = (__typeof__(task)){.stall_check_every_ns = timeout_ns / 4,
                              .next_look_ns = core_now_ns() + LOOK_EVERY_NS};
}

/* Its times are the core's, which a test may control. */
static int64_t run(int64_t real_ns)
{
    int64_t now_ns = core_now_ns();
    if (now_ns >= task.next_look_ns) {
        look_at_trace(now_ns, now_ns - TRACE_LAG_NS);
        task.next_look_ns = now_ns + LOOK_EVERY_NS;
    }
    alerts_deliver(task.traced_until_ns);

    if (active_find_stalls(now_ns, steering_dump) || now_ns >= task.next_note_ns) {
        int64_t spent_ns = -clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        post_note();
        spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        task.next_note_ns =
            now_ns + CLAMP(NOTE_REST_FACTOR * spent_ns, NOTE_EVERY_NS, NOTE_AT_LEAST_EVERY_NS);
    }
    return real_ns + MIN(task.next_look_ns - now_ns, task.stall_check_every_ns);
}

static void finish(void)
{
    if (active_any_begun())
        look_at_trace(core_now_ns(), core_now_ns());
    alerts_deliver(INT64_MAX);
    post_note();
    core_stop();
    traced_free(&task.traced);
}

const struct monitor_task operations_task = {.start = start, .run = run, .finish = finish};
