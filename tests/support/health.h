/* Helpers for tests of states and diagnostics. */
#ifndef SUPPORT_HEALTH_H
#define SUPPORT_HEALTH_H

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "monitor/health/diagnostics.h"
#include "monitor/health/health.h"
#include "runtime/tasks.h"
#include "support/live.h"

#define HEALTH_TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

static char folder[256];
static gt_health *latest_health;
static __attribute__((unused)) char *latest_text;

static inline int make_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "%s/gputap health XXXXXX", P_tmpdir);
    return mkdtemp(folder) ? 0 : -1;
}

static inline int remove_entry(const char *path, const struct stat *about, int type, struct FTW *at)
{
    (void)about, (void)type, (void)at;
    return remove(path);
}

static inline int remove_folder(void **state)
{
    (void)state;
    gt_shutdown();
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Valid until the next call, like the results of the next three. */
static inline char *in_folder(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static inline const gt_health *health(unsigned first)
{
    gt_health_free(latest_health);
    assert_ok(gt_health_take(first, &latest_health));
    return latest_health;
}

static inline const struct gt_diagnostic *diagnose_at(const char *name, int64_t now_ns)
{
    assert_ok(health_measure(GT_HEALTH_DIAGNOSE, true, now_ns));
    const struct gt_diagnostic *result = gt_health_find(health(0), name);
    assert_non_null(result);
    return result;
}

static inline const struct gt_diagnostic *diagnose(const char *name)
{
    return diagnose_at(name, clock_now_ns());
}

/* The periodic task's turn, and its work. Returns when it is next due. */
static inline int64_t tick_at(int64_t now_ns)
{
    assert_true(health_task_wait(30 * NS_PER_S));
    int64_t due_ns = health_task.run(now_ns);
    assert_true(health_task_wait(30 * NS_PER_S));
    return due_ns;
}

/* Has `write` print `what` into latest_text. */
#define PRINT(write, what)                  \
    do {                                    \
        free(latest_text);                  \
        PRINT_TO(latest_text, write, what); \
    } while (0)

static inline void put(const char *name, const char *text)
{
    char *path = in_folder(name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    write_whole_file(path, text, strlen(text));
}

/* NAN if it is absent. */
static inline double datum(const struct gt_diagnostic *result, const char *key)
{
    for (size_t i = 0; i < result->data_count; i++)
        if (!strcmp(result->data[i].key, key))
            return result->data[i].value;
    return NAN;
}

static inline const struct gt_diagnostic *judge_resources(const struct gt_state *state)
{
    static struct gt_diagnostic result;
    diagnostic_begin(&result, "resources", 0);
    diagnose_resources(&(struct evidence){.state = state, .limits = &DEFAULT_THRESHOLDS}, &result);
    diagnostic_end(&result, "");
    return &result;
}

static inline void assert_passes(const struct gt_diagnostic *result)
{
    if (!result->passed || !result->measured)
        fail_msg("%s: %s", result->name, result->message);
    assert_int_equal(result->severity, GT_LEVEL_INFO);
    assert_string_equal(result->remedy, "");
}

static inline void assert_fails(const struct gt_diagnostic *result, gt_level severity,
                                const char *part)
{
    assert_contains(result->message, part);
    assert_false(result->passed);
    assert_int_equal(result->severity, severity);
    assert_true(*result->remedy);
}

#endif
