/* The calls that begin, advance and end an operation. */
#include "monitor/regions/active.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/id_map.h"
#include "base/options.h"
#include "event/words.h"

enum { MAX_ACTIVE = 4096, MAX_RANKS = 1 << 16 };

/* Reading the resident size twice would be felt in anything shorter. */
static const int64_t WORTH_MEASURING_NS = 2 * NS_PER_MS;

static struct id_map by_id;
static uint64_t last_id; /* never starts again, so that a stale handle names nothing */
static bool any_begun;   /* atomic */

static int64_t read_resident_bytes(void)
{
    int callers_errno = errno;
    char text[128];
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    errno = callers_errno;
    if (size <= 0)
        return -1;

    char *second;
    text[size] = '\0';
    strtoll(text, &second, 10);
    return strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void free_active(struct active *active)
{
    arena_free(&active->arena);
    free(active);
}

static void write_to_log(const struct active *active, gt_level level, const char *what,
                         const char *reason)
{
    if (!core_logs(level))
        return;

    char message[TEXT_MAX_BYTES];
    snprintf(message, sizeof message, "%.400s %s%s%s", active->shown.name, what, reason ? ": " : "",
             reason ? reason : "");
    gt_log_write(&(struct gt_log_options){.size = sizeof(struct gt_log_options),
                                          .source = KIND_OPERATION,
                                          .message = message,
                                          .context = active->shown.metadata,
                                          .context_count = active->shown.metadata_count,
                                          .duration_ns = (uint64_t)active->sample.shown.duration_ns,
                                          .level = level});
}

static struct active *make_active(const struct gt_op_options *options)
{
    struct active *active = malloc(sizeof *active);
    if (!active)
        return NULL;

    gt_operation_type type = (unsigned)options->type < OPERATION_TYPES ? options->type : 0;
    *active = (struct active){
        .shown = {.kind = KIND_OPERATION,
                  .name = options->name ? options->name : "(unnamed)",
                  .lane = -1,
                  .expected_ns =
                      options->expected_ns ? (int64_t)MIN(options->expected_ns, INT64_MAX) : -1,
                  .done = -1,
                  .ranks = options->ranks,
                  .rank_count = MIN(options->rank_count, MAX_RANKS),
                  .metadata = options->metadata,
                  .metadata_count = options->metadata_count},
        .has_own_expectation = options->expected_ns != 0,
        .resident_bytes = -1,
        .sample.shown = {.gpu_ns = -1, .transfer_ns = -1, .throughput = -1, .count = 1},
    };
    arena_own_active(&active->arena, &active->shown);
    active->shown.type = operation_words[type];
    if (!active->arena.failed)
        return active;

    free_active(active);
    return NULL;
}

static struct series_name series_name_of(const struct active *active)
{
    return (struct series_name){active->shown.name, KIND_OPERATION, NULL, active->shown.type};
}

/* Returns false if there is no room for it. */
static bool admit(struct active *active, double *usual_ns)
{
    struct core *core = core_lock();
    struct series_name named = series_name_of(active);
    const struct series *series = series_find(&named);
    *usual_ns = series && series->time.samples ? series->time.usual.average : -1;

    bool has_room = core->counters.active < MAX_ACTIVE;
    core->counters.untracked += !has_room;
    core_unlock();

    if (!active->has_own_expectation)
        active->shown.expected_ns = (int64_t)*usual_ns;
    return has_room;
}

/* From here on, other threads can see it. */
static gt_op publish(struct active *active)
{
    struct core *core = core_lock();
    gt_op op = {++last_id};
    active->shown.id = op.id;
    active->shown.start_ns = active->progress_ns = core_now_ns();
    bool added = id_map_add(&by_id, op.id, active);
    core->counters.begun += added;
    core->counters.active = by_id.count;
    core->changes++;
    core_unlock();

    if (added)
        return op;
    gt_span_end(active->span);
    free_active(active);
    return (gt_op){0};
}

gt_op gt_op_begin(const struct gt_op_options *options)
{
    struct gt_op_options copy;
    if (!core_records())
        return (gt_op){0};
    if (options_copy(&copy, sizeof copy, options, "gt_op_options") != GT_OK) {
        SAY_ONCE("an operation is not monitored: %s", gt_last_error());
        return (gt_op){0};
    }

    double usual_ns;
    struct active *active = make_active(&copy);
    if (!active)
        return (gt_op){0};
    if (!admit(active, &usual_ns)) {
        SAY_ONCE("more than %d operations are active: further ones are not monitored", MAX_ACTIVE);
        free_active(active);
        return (gt_op){0};
    }

    if (!active_any_begun())
        __atomic_store_n(&any_begun, true, __ATOMIC_RELAXED);
    write_to_log(active, GT_LEVEL_DEBUG, "began", NULL);
    if (copy.measure_memory || usual_ns < 0 || usual_ns >= (double)WORTH_MEASURING_NS)
        active->resident_bytes = read_resident_bytes();

    active->span = gt_span_begin_at(active->shown.name, KIND_OPERATION, GT_LEVEL_INFO, copy.type);
    for (size_t i = 0; i < active->shown.metadata_count; i++)
        gt_span_set_string(active->span, active->shown.metadata[i].key,
                           active->shown.metadata[i].value);
    return publish(active);
}

gt_op gt_op_begin_as(const char *name, gt_operation_type type)
{
    return gt_op_begin(
        &(struct gt_op_options){.size = sizeof(struct gt_op_options), .name = name, .type = type});
}

/* Holds the lock unless it returns NULL. */
static struct active *enter(gt_op op)
{
    if (!op.id)
        return NULL;

    core_lock();
    struct active *active = id_map_find(&by_id, op.id);
    if (!active)
        core_unlock();
    return active;
}

/* Whatever is said of an operation shows that it is alive. */
static void leave_advanced(struct active *active)
{
    active->progress_ns = core_now_ns();
    active->shown.stalled = false;
    core_unlock();
}

gt_span gt_op_span(gt_op op)
{
    const struct active *active = enter(op);
    if (!active)
        return (gt_span){0};

    gt_span span = active->span;
    core_unlock();
    return span;
}

void gt_op_progress(gt_op op, double done)
{
    struct active *active = enter(op);
    if (active) {
        active->shown.done = done >= 0 ? MIN(done, 1) : active->shown.done;
        leave_advanced(active);
    }
}

void gt_op_add_work(gt_op op, double items)
{
    struct active *active = enter(op);
    if (active) {
        active->items += items > 0 ? items : 0;
        leave_advanced(active);
    }
}

static void add_ns(int64_t *total_ns, uint64_t ns)
{
    *total_ns = sum_ns(MAX(*total_ns, 0), (int64_t)MIN(ns, INT64_MAX));
}

void gt_op_add_gpu_time(gt_op op, uint64_t ns)
{
    struct active *active = enter(op);
    if (active) {
        add_ns(&active->sample.shown.gpu_ns, ns);
        leave_advanced(active);
    }
}

void gt_op_add_transfer(gt_op op, uint64_t ns, uint64_t bytes)
{
    struct active *active = enter(op);
    if (active) {
        add_ns(&active->sample.shown.transfer_ns, ns);
        active->bytes += bytes;
        leave_advanced(active);
    }
}

static enum unit measure_throughput(struct active *active)
{
    struct gt_op_sample *run = &active->sample.shown;
    double amount = active->items > 0 ? active->items : (double)active->bytes;
    double throughput = amount * 1e9 / (double)MAX(run->duration_ns, 1);
    if (!isnormal(throughput) || !isnormal(1 / throughput))
        return UNIT_NONE;

    run->throughput = throughput;
    return active->items > 0 ? UNIT_ITEMS : UNIT_BYTES;
}

static void record(struct active *active)
{
    struct gt_op_sample *run = &active->sample.shown;
    int64_t resident_bytes = active->resident_bytes < 0 ? -1 : read_resident_bytes();
    run->has_resident_change = resident_bytes >= 0;
    run->resident_change_bytes = resident_bytes < 0 ? 0 : resident_bytes - active->resident_bytes;
    enum unit unit = measure_throughput(active);

    struct core *core = core_lock();
    struct series_name named = series_name_of(active);
    struct series *series = series_reach(&named);
    if (series)
        series_record(core, series, &active->sample, unit, run->duration_ns);
    core->counters.untracked += !series;
    core->counters.active = by_id.count;
    *(run->failed ? &core->counters.failed : &core->counters.completed) += 1;
    core->changes++;
    core_unlock();
}

static void end(gt_op op, bool failed, const char *reason)
{
    struct active *active = enter(op);
    if (!active)
        return;

    struct gt_op_sample *run = &active->sample.shown;
    id_map_take(&by_id, op.id);
    run->end_ns = core_now_ns();
    run->duration_ns = MAX(run->end_ns - active->shown.start_ns, 0);
    run->failed = failed;
    core_unlock();

    if (failed)
        gt_span_fail(active->span, reason);
    gt_span_end(active->span);
    record(active);
    write_to_log(active, failed ? GT_LEVEL_ERROR : GT_LEVEL_DEBUG, failed ? "failed" : "completed",
                 reason);
    free_active(active);
}

void gt_op_complete(gt_op op)
{
    end(op, false, NULL);
}

void gt_op_fail(gt_op op, const char *reason)
{
    end(op, true, reason);
}

bool active_any_begun(void)
{
    return __atomic_load_n(&any_begun, __ATOMIC_RELAXED);
}

struct active *active_next(size_t *cursor)
{
    while (*cursor < by_id.slot_count)
        if (by_id.slots[(*cursor)++].id)
            return by_id.slots[*cursor - 1].value;
    return NULL;
}

void active_drop_all(void)
{
    size_t cursor = 0;
    for (struct active *active; (active = active_next(&cursor));)
        free_active(active);
    id_map_free(&by_id);
    active_forget();
}

void active_forget(void)
{
    by_id = (struct id_map){0};
    __atomic_store_n(&any_begun, false, __ATOMIC_RELAXED);
}
