/* The public gt_op calls, which begin, advance and end a run of a region. */
#include "monitor/regions/active.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/id_map.h"
#include "base/options.h"
#include "event/note/fields.h"
#include "event/words.h"
#include "system/file.h"

/* Resident memory is read only for runs this long, since reading it would slow shorter ones. */
static const int64_t WORTH_MEASURING_NS = 2 * NS_PER_MS;

static struct id_map by_id;
static uint64_t last_id; /* never reused, so a stale handle matches nothing */
static bool any_begun;   /* atomic */

static int64_t read_resident_bytes(void)
{
    int callers_errno = errno;
    struct buffer space = {0};
    const char *text = system_file_text(&space, "/proc/self", "statm");
    system_text_number(&text); /* the total size comes first */
    int64_t pages = system_text_number(&text);
    buffer_free(&space);
    errno = callers_errno;
    return pages < 0 ? -1 : pages * sysconf(_SC_PAGESIZE);
}

static void free_active(struct active *active)
{
    arena_free(&active->arena);
    free(active);
}

void active_log(const struct gt_active *row, gt_level level, int64_t age_ns, const char *message)
{
    gt_log_write(&(struct gt_log_options){.size = sizeof(struct gt_log_options),
                                          .source = KIND_OPERATION,
                                          .message = message,
                                          .context = row->metadata,
                                          .context_count = row->metadata_count,
                                          .duration_ns = (uint64_t)age_ns,
                                          .level = level});
}

static void write_to_log(const struct active *active, gt_level level, const char *what,
                         const char *reason)
{
    if (!core_logs(level))
        return;

    char message[TEXT_MAX_BYTES];
    snprintf(message, sizeof message, "%.400s %s%s%s", active->row.name, what, reason ? ": " : "",
             text_or_empty(reason));
    active_log(&active->row, level, active->sample.row.duration_ns, message);
}

static struct active *make_active(const struct gt_op_options *options)
{
    struct active *active = malloc(sizeof *active);
    if (!active)
        return NULL;

    gt_operation_type type = (unsigned)options->type < OPERATION_TYPES ? options->type : 0;
    *active = (struct active){
        .row = {.name = options->name ? options->name : "(unnamed)",
                .lane = -1,
                .expected_ns =
                    options->expected_ns ? (int64_t)MIN(options->expected_ns, INT64_MAX) : -1,
                .done = -1,
                .ranks = options->ranks,
                .rank_count = options->rank_count,
                .metadata = options->metadata,
                .metadata_count = options->metadata_count},
        .has_own_expectation = options->expected_ns != 0,
        .resident_bytes = -1,
        .sample.row = {.gpu_ns = -1, .transfer_ns = -1, .throughput = -1, .count = 1},
    };
    fields_own(active_fields, &active->row, &active->arena, TEXT_MAX_BYTES);
    active->row.kind = KIND_OPERATION;
    active->row.type = operation_words[type];
    if (!active->arena.failed)
        return active;

    free_active(active);
    return NULL;
}

/* Looks up the run's usual duration. Returns false if too many runs are active. */
static bool admit(struct active *active, double *usual_ns)
{
    struct core *core = core_lock();
    const struct region *region =
        region_find(&(struct region_name){.name = active->row.name, .kind = KIND_OPERATION});
    *usual_ns = region && region->time.samples ? region->time.usual.average : -1;

    bool has_room = core->counters.active < MAX_ACTIVE_REGIONS;
    core->counters.untracked += !has_room;
    core_unlock();

    if (!active->has_own_expectation)
        active->row.expected_ns = (int64_t)*usual_ns;
    return has_room;
}

/* Gives the run its id and start time, and makes it visible to other threads. */
static gt_op publish(struct active *active)
{
    struct core *core = core_lock();
    gt_op op = {++last_id};
    active->row.id = op.id;
    active->row.start_ns = active->progress_ns = core_now_ns();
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
        LOG_WARNING_ONCE("an operation is not monitored: %s", gt_last_error());
        return (gt_op){0};
    }

    double usual_ns;
    struct active *active = make_active(&copy);
    if (!active)
        return (gt_op){0};
    if (!admit(active, &usual_ns)) {
        LOG_WARNING_ONCE("more than %d operations are active: further ones are not monitored",
                         MAX_ACTIVE_REGIONS);
        free_active(active);
        return (gt_op){0};
    }

    if (!active_any_begun())
        __atomic_store_n(&any_begun, true, __ATOMIC_RELAXED);
    write_to_log(active, GT_LEVEL_DEBUG, "began", NULL);
    if (copy.measure_memory || usual_ns < 0 || usual_ns >= (double)WORTH_MEASURING_NS)
        active->resident_bytes = read_resident_bytes();

    active->span = gt_span_begin_at(active->row.name, KIND_OPERATION, GT_LEVEL_INFO, copy.type);
    for (size_t i = 0; i < active->row.metadata_count; i++)
        gt_span_set_string(active->span, active->row.metadata[i].key,
                           active->row.metadata[i].value);
    return publish(active);
}

gt_op gt_op_begin_as(const char *name, gt_operation_type type)
{
    return gt_op_begin(
        &(struct gt_op_options){.size = sizeof(struct gt_op_options), .name = name, .type = type});
}

/* Finds a run and returns it with the lock held. If it returns NULL, the lock is not held. */
static struct active *lock_active(gt_op op)
{
    if (!op.id)
        return NULL;

    core_lock();
    struct active *active = id_map_find(&by_id, op.id);
    if (!active)
        core_unlock();
    return active;
}

/* Releases the lock. Any report on a run counts as progress. */
static void unlock_with_progress(struct active *active)
{
    active->progress_ns = core_now_ns();
    active->row.stalled = false;
    core_unlock();
}

gt_span gt_op_span(gt_op op)
{
    const struct active *active = lock_active(op);
    if (!active)
        return (gt_span){0};

    gt_span span = active->span;
    core_unlock();
    return span;
}

void gt_op_progress(gt_op op, double done)
{
    struct active *active = lock_active(op);
    if (active) {
        active->row.done = done >= 0 ? MIN(done, 1) : active->row.done;
        unlock_with_progress(active);
    }
}

void gt_op_add_work(gt_op op, double items)
{
    struct active *active = lock_active(op);
    if (active) {
        active->items += items > 0 ? items : 0;
        unlock_with_progress(active);
    }
}

static void add_ns(int64_t *total_ns, uint64_t ns)
{
    *total_ns = sum_ns(MAX(*total_ns, 0), (int64_t)MIN(ns, INT64_MAX));
}

void gt_op_add_gpu_time(gt_op op, uint64_t ns)
{
    struct active *active = lock_active(op);
    if (active) {
        add_ns(&active->sample.row.gpu_ns, ns);
        unlock_with_progress(active);
    }
}

void gt_op_add_transfer(gt_op op, uint64_t ns, uint64_t bytes)
{
    struct active *active = lock_active(op);
    if (active) {
        add_ns(&active->sample.row.transfer_ns, ns);
        active->bytes += bytes;
        unlock_with_progress(active);
    }
}

static enum unit measure_throughput(struct active *active)
{
    struct gt_op_sample *run = &active->sample.row;
    double amount = active->items > 0 ? active->items : (double)active->bytes;
    double throughput = amount * 1e9 / (double)MAX(run->duration_ns, 1);
    if (!isnormal(throughput) || !isnormal(1 / throughput))
        return UNIT_NONE;

    run->throughput = throughput;
    return active->items > 0 ? UNIT_ITEMS : UNIT_BYTES;
}

static void record(struct active *active)
{
    struct gt_op_sample *run = &active->sample.row;
    int64_t resident_bytes = active->resident_bytes < 0 ? -1 : read_resident_bytes();
    run->has_resident_change = resident_bytes >= 0;
    run->resident_change_bytes = resident_bytes < 0 ? 0 : resident_bytes - active->resident_bytes;
    enum unit unit = measure_throughput(active);

    struct core *core = core_lock();
    struct region_name named = {active->row.name, KIND_OPERATION, NULL, active->row.type};
    struct region *region = region_find_or_add(&named);
    if (region)
        region_record(core, region, &active->sample, unit, run->duration_ns);
    core->counters.untracked += !region;
    core->counters.active = by_id.count;
    *(run->failed ? &core->counters.failed : &core->counters.completed) += 1;
    core->changes++;
    core_unlock();
}

static void end(gt_op op, bool failed, const char *reason)
{
    struct active *active = lock_active(op);
    if (!active)
        return;

    struct gt_op_sample *run = &active->sample.row;
    id_map_take(&by_id, op.id);
    run->end_ns = core_now_ns();
    run->duration_ns = MAX(run->end_ns - active->row.start_ns, 0);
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
