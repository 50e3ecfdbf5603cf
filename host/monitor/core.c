/* Holds the monitor's shared state, and validates and applies its options. */
#include "monitor/core.h"

#include <pthread.h>
#include <string.h>

#include "base/options.h"
#include "event/words.h"

enum { MAX_KEPT = 1 << 20, MIN_CONFIDENT_AFTER = 10 };

#define DEFAULT_OPTIONS                         \
    {.size = sizeof(struct gt_monitor_options), \
     .log_entries = 1000,                       \
     .history_samples = 10000,                  \
     .trend_samples = 100,                      \
     .confident_after = 100,                    \
     .smoothing = 0.1,                          \
     .degradation_factor = 1.5,                 \
     .log_level = GT_LEVEL_INFO,                \
     .log_echo = GT_LOG_ECHO_NONE}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct core core = {.options = DEFAULT_OPTIONS};
static struct gt_monitor_options configured = DEFAULT_OPTIONS; /* by gt_monitor_configure alone */

/* These two are accessed atomically. */
static gt_level min_level; /* 0 while nothing is recorded */
static int64_t (*test_clock)(void);

/* Nothing is freed, since a thread that the child does not have may have been changing it. */
void core_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    min_level = GT_LEVEL_DEFAULT;
    core.counters = (struct monitor_counters){0};
    core.log = (struct rolling_window){0};
    memset(core.log_budget_ns, 0, sizeof core.log_budget_ns);
}

struct core *core_lock(void)
{
    pthread_mutex_lock(&lock);
    return &core;
}

void core_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* Copies the options that are set, which are those above 0. */
static void overlay(struct gt_monitor_options *into, const struct gt_monitor_options *from)
{
#define TAKE(field) into->field = from->field > 0 ? from->field : into->field
    TAKE(log_entries);
    TAKE(history_samples);
    TAKE(trend_samples);
    TAKE(confident_after);
    TAKE(smoothing);
    TAKE(degradation_factor);
    TAKE(log_level);
    TAKE(log_echo);
#undef TAKE
}

/* Returns what is wrong with the options, or NULL. */
static const char *options_error(const struct gt_monitor_options *options)
{
    if (options->log_entries > MAX_KEPT || options->history_samples > MAX_KEPT)
        return "log_entries and history_samples are at most 1048576";
    if (options->confident_after && options->confident_after < MIN_CONFIDENT_AFTER)
        return "confident_after is at least 10";
    if (!(options->smoothing >= 0 && options->smoothing <= 1))
        return "smoothing is from 0 to 1";
    if (options->degradation_factor != 0 &&
        !(options->degradation_factor > 1 && options->degradation_factor <= 1000))
        return "degradation_factor is above 1, and at most 1000";
    if ((unsigned)options->log_level >= LEVELS || (unsigned)options->log_echo > GT_LOG_ECHO_JSON)
        return "log_level is a gt_level, and log_echo a gt_log_echo";
    return NULL;
}

gt_status gt_monitor_configure(const struct gt_monitor_options *options)
{
    struct gt_monitor_options copy;
    gt_status status = options_copy(&copy, sizeof copy, options, "gt_monitor_options");
    if (status != GT_OK)
        return status;
    if (options_error(&copy))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_monitor_options: %s", options_error(&copy));

    core_lock();
    overlay(&configured, &copy);
    overlay(&core.options, &copy);
    core.counters.log_overwritten += note_window_trim(&core.log, core.options.log_entries);
    if (core_records())
        __atomic_store_n(&min_level, core.options.log_level, __ATOMIC_RELAXED);
    core_unlock();
    return GT_OK;
}

void core_start(const struct monitor_setup *setup)
{
    core.counters.active = 0;
    core.options = configured;
    overlay(&core.options, &(struct gt_monitor_options){.log_level = setup->settings->log_level,
                                                        .log_echo = setup->settings->log_echo});
    core.rank = setup->process->rank;
    core.hang_timeout_ns = (int64_t)setup->settings->hang_timeout_ms * NS_PER_MS;
    core.changes = 0;
    __atomic_store_n(&min_level, core.options.log_level, __ATOMIC_RELAXED);
}

void core_clear(void)
{
    note_window_trim(&core.log, 0);
    memset(core.log_budget_ns, 0, sizeof core.log_budget_ns);
    core.counters = (struct monitor_counters){.active = core.counters.active};
    core.changes += core.changes > 0;
}

void core_set_thresholds(const struct thresholds *thresholds)
{
    core_lock()->thresholds = *thresholds;
    core_unlock();
}

void core_stop(void)
{
    core_lock();
    __atomic_store_n(&min_level, GT_LEVEL_DEFAULT, __ATOMIC_RELAXED);
    core_unlock();
}

bool core_records(void)
{
    return core_logs(GT_LEVEL_CRITICAL);
}

bool core_logs(gt_level level)
{
    gt_level min = __atomic_load_n(&min_level, __ATOMIC_RELAXED);
    return min && level >= min;
}

int64_t core_now_ns(void)
{
    int64_t (*now_ns)(void) = __atomic_load_n(&test_clock, __ATOMIC_ACQUIRE);
    return now_ns ? now_ns() : clock_now_ns();
}

void core_set_clock(int64_t (*now_ns)(void))
{
    __atomic_store_n(&test_clock, now_ns, __ATOMIC_RELEASE);
}

struct monitor_counters monitor_counters(void)
{
    struct monitor_counters counters = core_lock()->counters;
    core_unlock();
    return counters;
}

struct gt_monitor_options monitor_options(void)
{
    struct gt_monitor_options options = core_lock()->options;
    core_unlock();
    return options;
}
