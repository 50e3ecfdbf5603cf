/* Taking states, running diagnostics, and keeping the latest.
 *
 * Locks are taken in the order `probing`, the runtime's, `keeping`. The first may be held for as
 * long as a file system or a driver likes, so starting and ending never take it. */
#include "monitor/health/health.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/status.h"
#include "monitor/health/diagnostics.h"
#include "monitor/health/json.h"
#include "monitor/query.h"
#include "system/gpus.h"

struct run {
    uint64_t number; /* from 1; 0 while the monitor is not running */
    struct health_settings settings;
    struct health_sources sources;
    int64_t began_ns;
    int64_t began_stamp_ns;
    char trace[PATH_MAX];
};

static pthread_mutex_t keeping = PTHREAD_MUTEX_INITIALIZER;
static struct run current;
static struct health_history kept;

static pthread_mutex_t probing = PTHREAD_MUTEX_INITIALIZER;
static struct run probed;
static struct prober prober;
static struct lookback lookback;

struct round {
    uint64_t run_number;
    struct gt_state state;
    size_t count;
    struct gt_diagnostic results[DIAGNOSTICS_BUILT_IN + DIAGNOSTICS_OF_USERS];
};

static void forget_history(void)
{
    kept.counters = (struct health_counters){0};
    kept.latest_round = 0;
}

void health_start(const struct monitor_setup *setup, struct health_sources sources)
{
    static uint64_t runs;
    const struct gt_config *config = setup->settings;
    int64_t stamp_ns = setup->trace ? heartbeats_stamp_ns(setup->trace) : -1;
    int64_t now_ns = clock_now_ns();

    pthread_mutex_lock(&keeping);
    current = (struct run){
        .number = ++runs,
        .settings = {setup->process->rank, config->state_interval_ms,
                     config->diagnostic_interval_ms, config->heartbeat_timeout_ms,
                     config->hang_timeout_ms},
        .sources = sources,
        .began_ns = now_ns,
        .began_stamp_ns = stamp_ns,
    };
    snprintf(current.trace, sizeof current.trace, "%s", stamp_ns < 0 ? "" : setup->trace);
    forget_history();
    pthread_mutex_unlock(&keeping);
}

void health_finish(void)
{
    pthread_mutex_lock(&keeping);
    current.number = 0;
    pthread_mutex_unlock(&keeping);
}

void health_forget(void)
{
    keeping = probing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    current.number = 0;
    forget_history();
    user_diagnostics_forget();
    gpus_forget();
}

/* Takes `probing`, unless the monitor is not running. */
static bool begin_probing(void)
{
    pthread_mutex_lock(&probing);
    pthread_mutex_lock(&keeping);
    bool is_new = probed.number != current.number;
    probed = current;
    pthread_mutex_unlock(&keeping);

    if (!probed.number) {
        pthread_mutex_unlock(&probing);
        return false;
    }

    if (is_new) {
        prober = (struct prober){
            .rank = probed.settings.rank,
            .launched_ranks = probed.sources.launched_ranks,
            .heartbeats = {*probed.trace ? probed.trace : NULL, probed.began_stamp_ns,
                           (int64_t)probed.settings.heartbeat_timeout_ms * NS_PER_MS},
        };
        lookback_begin(&lookback, &(struct lookback_mark){.time_ns = probed.began_ns});
    }
    return true;
}

/* Leaves the round's number at 0 if the monitor is not running. */
static gt_status probe(struct round *round, bool diagnose, bool on_demand, int64_t now_ns)
{
    if (!begin_probing())
        return GT_OK;

    struct workload workload;
    gt_status status = probed.sources.observe(diagnose, &workload);
    if (status == GT_OK) {
        round->run_number = probed.number;
        state_take(&prober, &workload, on_demand, now_ns, &round->state);
        if (diagnose) {
            struct evidence evidence = {&round->state, workload.snapshot,
                                        .now = lookback_mark_of(&workload, now_ns)};
            evidence.then = lookback_advance(&lookback, &evidence.now);
            diagnostics_run(&evidence, round->results);
            round->count = DIAGNOSTICS_BUILT_IN;
        }
        gt_snapshot_free(workload.snapshot);
    }

    pthread_mutex_unlock(&probing);
    return status == GT_ERROR_NOT_INITIALIZED ? GT_OK : status;
}

static bool was_failing(const char *name)
{
    for (size_t back = 1; back <= kept.latest_round; back++) {
        const struct gt_diagnostic *result =
            &kept.diagnostics[(kept.counters.diagnostics - back) % HEALTH_DIAGNOSTICS];
        if (!strcmp(result->name, name))
            return !result->passed;
    }
    return false;
}

static void keep(const struct round *round, int64_t busy_ns)
{
    bool began_failing[COUNT_OF(round->results)] = {false};

    pthread_mutex_lock(&keeping);
    if (round->run_number == current.number) {
        for (size_t i = 0; i < round->count; i++)
            began_failing[i] = !round->results[i].passed && !was_failing(round->results[i].name);

        kept.counters.busy_ns += busy_ns;
        kept.states[kept.counters.states++ % HEALTH_STATES] = round->state;
        health_post_state(&round->state);
        for (size_t i = 0; i < round->count; i++) {
            kept.diagnostics[kept.counters.diagnostics++ % HEALTH_DIAGNOSTICS] = round->results[i];
            kept.counters.failed_diagnostics += !round->results[i].passed;
            health_post_diagnostic(&round->results[i]);
        }
        kept.latest_round = round->count ? round->count : kept.latest_round;
    }
    pthread_mutex_unlock(&keeping);

    for (size_t i = 0; i < round->count; i++)
        if (began_failing[i])
            gt_log(round->results[i].severity, 0, "diagnostics", "%s: %s", round->results[i].name,
                   round->results[i].message);
}

gt_status health_measure(unsigned what, bool on_demand, int64_t now_ns)
{
    bool diagnose = what & GT_HEALTH_DIAGNOSE;
    if (diagnose && user_diagnostics_is_inside())
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "a diagnostic may not run the diagnostics");

    struct round *round = calloc(1, sizeof *round);
    if (!round)
        return FAIL_NO_MEMORY();

    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    gt_status status = probe(round, diagnose, on_demand, now_ns);
    if (round->count)
        round->count += user_diagnostics_run(now_ns, round->results + round->count);
    if (round->run_number)
        keep(round, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);

    free(round);
    return status;
}

void health_read_machine(int64_t now_ns)
{
    if (!begin_probing())
        return;

    if (!prober.machine.latest.time_ns)
        machine_measure(&prober.machine, "", now_ns);
    pthread_mutex_unlock(&probing);
}

bool health_copy(struct health_history *history, struct health_settings *settings,
                 gt_snapshot **snapshot)
{
    pthread_mutex_lock(&keeping);
    *history = kept;
    *settings = current.settings;
    struct health_sources sources = current.sources;
    bool running = current.number != 0;
    pthread_mutex_unlock(&keeping);

    struct workload workload;
    *snapshot = running && sources.observe(true, &workload) == GT_OK ? workload.snapshot : NULL;
    return running;
}

gt_status gt_health_clear(void)
{
    monitor_clear_operations();
    int64_t now_ns = clock_now_ns();

    if (begin_probing()) {
        struct workload workload;
        if (probed.sources.observe(true, &workload) == GT_OK) {
            struct lookback_mark mark = lookback_mark_of(&workload, now_ns);
            lookback_begin(&lookback, &mark);
            gt_snapshot_free(workload.snapshot);
        }
        pthread_mutex_unlock(&probing);
    }

    pthread_mutex_lock(&keeping);
    forget_history();
    pthread_mutex_unlock(&keeping);
    return GT_OK;
}
