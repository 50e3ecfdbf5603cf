/* Implements the public calls that open, close and free taps. */
#include <stdlib.h>

#include "base/options.h"
#include "event/words.h"
#include "runtime/runtime.h"
#include "runtime/tap_memory.h"
#include "source/lane/lanes.h"

enum { MAX_LEFT_OPEN = 1 << 16 };

struct gt_tap {
    struct tap_memory *memory; /* NULL when tracing is not enabled */
    size_t turn;               /* the memory's `turns` when this tap got it */
    uint32_t number;
    bool is_open;
    bool is_default;
    LIST_ENTRY(gt_tap) link; /* in the runtime's list while it is open, and else in closed_taps */
};

/* The runtime's lock guards it. */
static LIST_HEAD(, gt_tap) closed_taps;

struct request {
    struct pipeline *pipeline;
    struct gt_tap *tap;
    const struct gt_tap_options *options;
    gt_status status;
};

static gt_status check_names(const struct gt_tap_options *options)
{
    if (options->site_count > GT_SITE_OVERFLOW || options->role_count > GT_SITE_OVERFLOW)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_tap_options has %u sites and %u roles: expected at most %u of each",
                    options->site_count, options->role_count, GT_SITE_OVERFLOW);
    if (options->role_count && !options->role_names)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_tap_options has a role_count but no role_names");

    for (uint32_t site = 0; options->site_classes && site < options->site_count; site++)
        if ((unsigned)options->site_classes[site] >= SITE_CLASSES)
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "gt_tap_options.site_classes[%u] is %d: expected a gt_site_class", site,
                        (int)options->site_classes[site]);
    return GT_OK;
}

static gt_status complete_options(struct gt_tap_options *options,
                                  const struct gt_tap_options *given,
                                  const struct gt_config *settings)
{
    gt_status status = options_copy(options, sizeof *options, given, "gt_tap_options");
    if (status == GT_OK)
        status = settings_check_number("lanes", "gt_tap_options.lanes", options->lanes);
    if (status == GT_OK)
        status = settings_check_number("lane_records", "gt_tap_options.lane_records",
                                       options->lane_records);
    if (status == GT_OK)
        status = settings_check_number("when_full", "gt_tap_options.when_full", options->when_full);
    if (status == GT_OK && options->device > INT32_MAX)
        status = FAIL(GT_ERROR_INVALID_ARGUMENT,
                      "gt_tap_options.device is %u: expected GT_INDEX(ordinal)", options->device);
    if (status == GT_OK)
        status = check_names(options);

    options->backend = options->backend ? options->backend : settings->backend;
    options->lanes = options->lanes ? options->lanes : (uint32_t)settings->lanes;
    options->lane_records =
        options->lane_records ? options->lane_records : (uint32_t)settings->lane_records;
    options->when_full = options->when_full ? options->when_full : settings->when_full;
    options->wait_timeout_ms =
        options->wait_timeout_ms ? options->wait_timeout_ms : (uint32_t)settings->wait_timeout_ms;
    return status;
}

/* Taps that are opened one after another get the same number, and so share their statistics. */
static uint32_t lowest_free_number(const struct runtime *runtime)
{
    uint32_t number = 0;
    for (const struct gt_tap *tap = LIST_FIRST(&runtime->taps); tap;) {
        bool taken = tap->number == number;
        number += taken;
        tap = taken ? LIST_FIRST(&runtime->taps) : LIST_NEXT(tap, link);
    }
    return number;
}

static void attach(void *argument)
{
    struct request *request = argument;
    struct pipeline *pipeline = request->pipeline;
    struct gt_tap *tap = request->tap;
    struct tap_memory *memory = tap->memory;

    struct lanes_setup setup = {
        .pool = &memory->pool,
        .names = request->options,
        .catalog = &pipeline->catalog,
        .sink = &pipeline->messages.sink,
        .crew = &pipeline->crew,
        .now_ns = clock_now_ns,
        .process = pipeline->process,
        .tap = tap->number,
    };
    request->status =
        memory->lanes ? lanes_resume(&setup, memory->lanes) : lanes_open(&setup, &memory->lanes);
    tap->is_open = request->status == GT_OK;
    if (tap->is_open) {
        memory->lanes->pause(memory->lanes, pipeline->paused);
        poller_add(&pipeline->poller, memory->lanes);
    }
}

/* A default tap needs no gt_init. */
static gt_status enter(bool is_default, struct runtime **runtime)
{
    if (!is_default)
        return runtime_enter(runtime);

    *runtime = runtime_lock();
    return GT_OK;
}

/* Lists the tap even if this fails. */
static gt_status add_to_runtime(struct gt_tap *tap, const struct gt_tap_options *options)
{
    struct runtime *runtime;
    gt_status status = enter(tap->is_default, &runtime);
    if (status != GT_OK)
        runtime = runtime_lock();

    struct request request = {runtime->pipeline, tap, options, GT_OK};
    tap->number = lowest_free_number(runtime);
    if (tap->memory)
        tap->turn = __atomic_add_fetch(&tap->memory->turns, 1, __ATOMIC_RELAXED);
    if (status == GT_OK && runtime->pipeline && tap->memory)
        poller_call(&runtime->pipeline->poller, attach, &request);

    if (tap->is_open)
        LIST_INSERT_HEAD(&runtime->taps, tap, link);
    else
        LIST_INSERT_HEAD(&closed_taps, tap, link);
    if (!tap->is_open && tap->memory)
        tap_memory_close(tap->memory);
    runtime_unlock();
    return request.status == GT_OK ? status : FAIL_NO_MEMORY();
}

/* The lock is not held while the driver is called, since that may wait for the device. */
static gt_status open_tap(const struct gt_tap_options *options, bool is_default, gt_tap **tap)
{
    *tap = NULL;

    struct runtime *runtime;
    gt_status status = enter(is_default, &runtime);
    if (status != GT_OK)
        return status;

    struct gt_tap_options completed = {0};
    bool enabled = runtime->pipeline != NULL;
    if (enabled)
        status = complete_options(&completed, options, &runtime->settings.values);
    runtime_unlock();
    if (status != GT_OK)
        return status;

    struct gt_tap *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY();

    opened->is_default = is_default;
    if (enabled && (status = tap_memory_get(&completed, &opened->memory)) != GT_OK) {
        free(opened);
        return status;
    }

    status = add_to_runtime(opened, &completed);
    if (status == GT_OK)
        *tap = opened;
    else
        gt_tap_free(opened);
    return status;
}

gt_status gt_tap_open(const struct gt_tap_options *options, gt_tap **tap)
{
    if (!tap)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_tap_open: the result's pointer is NULL");
    return open_tap(options, false, tap);
}

gt_status taps_open_default(const struct gt_tap_options *options, gt_tap **tap)
{
    return open_tap(options, true, tap);
}

gt_tap *taps_find_default(const struct backend_device *device, struct pool **pool)
{
    gt_tap *tap = LIST_FIRST(&runtime_lock()->taps);
    for (; tap; tap = LIST_NEXT(tap, link)) {
        *pool = &tap->memory->pool;
        const struct backend_device *own = &(*pool)->device;
        if (tap->is_default && own->backend == device->backend && own->ordinal == device->ordinal &&
            own->context == device->context)
            break;
    }
    runtime_unlock();
    return tap;
}

/* Once another tap has taken its memory over, a closed tap gives inert lanes. */
gt_device gt_tap_device(const gt_tap *tap)
{
    bool has_memory =
        tap && tap->memory && tap->turn == __atomic_load_n(&tap->memory->turns, __ATOMIC_RELAXED);
    return has_memory ? pool_handle(&tap->memory->pool) : (gt_device){0};
}

/* Spans that are still open stay in the reports, since they may be why the job is giving up. */
static void detach(void *argument)
{
    struct request *request = argument;
    struct source *lanes = request->tap->memory->lanes;
    struct vector *left_open = &request->pipeline->left_open;

    lanes_finish(lanes);
    size_t first = left_open->count;
    if (first < MAX_LEFT_OPEN) {
        lanes->list_open(lanes, left_open);
        lanes->list_between_spans(lanes, left_open);
    }
    watchdog_mark_stuck(&request->pipeline->watchdog, left_open, first);
    poller_remove(&request->pipeline->poller, lanes);
    lanes_suspend(lanes);
}

static void list_as_closed(struct gt_tap *tap)
{
    tap->is_open = false;
    LIST_REMOVE(tap, link);
    LIST_INSERT_HEAD(&closed_taps, tap, link);
}

static void close_tap(struct runtime *runtime, struct gt_tap *tap)
{
    poller_call(&runtime->pipeline->poller, detach,
                &(struct request){.pipeline = runtime->pipeline, .tap = tap});
    tap_memory_close(tap->memory);
    list_as_closed(tap);
}

static bool is_listed(const struct gt_tap *first, const struct gt_tap *tap)
{
    while (first && first != tap)
        first = LIST_NEXT(first, link);
    return first;
}

/* The tap is looked for in the lists first, since the caller may have freed it already. */
static gt_status close_and_maybe_free(gt_tap *tap, bool frees)
{
    if (!tap)
        return GT_OK;

    struct runtime *runtime = runtime_lock();
    if (is_listed(LIST_FIRST(&runtime->taps), tap))
        close_tap(runtime, tap);
    bool is_known = is_listed(LIST_FIRST(&closed_taps), tap);
    bool frees_memory = is_known && frees && tap->memory && tap_memory_release(tap->memory);
    if (is_known && frees)
        LIST_REMOVE(tap, link);
    runtime_unlock();

    if (!is_known)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the tap has been freed already");
    if (frees_memory)
        tap_memory_free(tap->memory);
    if (frees)
        free(tap);
    return GT_OK;
}

gt_status gt_tap_close(gt_tap *tap)
{
    return close_and_maybe_free(tap, false);
}

gt_status gt_tap_free(gt_tap *tap)
{
    return close_and_maybe_free(tap, true);
}

void taps_close_all(struct runtime *runtime)
{
    while (!LIST_EMPTY(&runtime->taps))
        close_tap(runtime, LIST_FIRST(&runtime->taps));
}

void taps_close_programs(struct runtime *runtime)
{
    for (gt_tap *tap = LIST_FIRST(&runtime->taps), *next; tap; tap = next) {
        next = LIST_NEXT(tap, link);
        if (!tap->is_default)
            close_tap(runtime, tap);
    }
}

void taps_disown_all(struct runtime *runtime)
{
    while (!LIST_EMPTY(&runtime->taps))
        list_as_closed(LIST_FIRST(&runtime->taps));
    tap_memory_after_fork();
}
