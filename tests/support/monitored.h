/* A running monitor on a clock that the test moves. */
#ifndef SUPPORT_MONITORED_H
#define SUPPORT_MONITORED_H

#include <unistd.h>

#include "monitor/regions/region.h"
#include "support/live.h"

#define MONITOR(...) \
    (&(struct gt_monitor_options){.size = sizeof(struct gt_monitor_options), __VA_ARGS__})
#define OP(...) (&(struct gt_op_options){.size = sizeof(struct gt_op_options), __VA_ARGS__})
#define QUERY(...) (&(struct gt_log_query){.size = sizeof(struct gt_log_query), __VA_ARGS__})

#define MONITORED(test) cmocka_unit_test_setup_teardown(test, start_monitor, stop_monitor)

/* For what the monitor's thread does. The limit only ends a test that has failed. */
#define AWAIT(condition)                            \
    for (int tries_ = 0; !(condition); tries_++) {  \
        if (tries_ == 60000)                        \
            fail_msg("never true: %s", #condition); \
        monitor_wake();                             \
        clock_sleep_ns(500 * NS_PER_US);            \
    }

static int64_t test_time_ns; /* atomic */
static gt_rows *latest_rows;

static inline int64_t test_clock(void)
{
    return __atomic_load_n(&test_time_ns, __ATOMIC_RELAXED);
}

static inline void pass_time(int64_t ns)
{
    __atomic_fetch_add(&test_time_ns, ns, __ATOMIC_RELAXED);
}

/* For the result of a read, which is valid until the next. */
static inline gt_rows **into_latest(void)
{
    gt_rows_free(latest_rows);
    latest_rows = NULL;
    return &latest_rows;
}

static inline int start_monitor(void **state)
{
    (void)state;
    __atomic_store_n(&test_time_ns, clock_now_ns(), __ATOMIC_RELAXED);
    core_set_clock(test_clock);
    return gt_init(NULL);
}

static inline int stop_monitor(void **state)
{
    (void)state;
    gt_shutdown();
    gt_alert_set_callback(NULL, NULL);
    into_latest();
    return gt_monitor_configure(MONITOR(.log_entries = 1000, .history_samples = 10000,
                                        .log_level = GT_LEVEL_INFO, .log_echo = GT_LOG_ECHO_NONE));
}

static inline void run_op(const char *name, int times, int64_t duration_ns)
{
    for (int i = 0; i < times; i++)
        GT_OP (op, name)
            pass_time(duration_ns);
}

static inline const struct gt_op_statistics *statistics_of(const char *name)
{
    assert_ok(gt_op_read_statistics(name, 0, into_latest()));
    assert_int_equal(gt_rows_count(latest_rows), 1);
    return gt_rows_statistics(latest_rows, 0);
}

static inline size_t read_log(const struct gt_log_query *query)
{
    assert_ok(gt_log_read(query, into_latest()));
    return gt_rows_count(latest_rows);
}

static inline size_t read_alerts(void)
{
    assert_ok(gt_alert_read(into_latest()));
    return gt_rows_count(latest_rows);
}

#endif
