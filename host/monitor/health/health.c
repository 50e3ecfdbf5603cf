/* Takes states, runs diagnostics, and keeps the latest. Locks are taken in the order `probe_lock`,
 * the runtime's, `history_lock`. A file system or a driver can hold up `probe_lock` without limit,
 * so starting and finishing never take it. */
#include "monitor/health/health.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "analysis/snapshot/snapshot.h"
#include "monitor/health/diagnostics.h"
#include "system/machine.h"

/* One stretch of monitoring, from gt_init to gt_shutdown. */
struct session {
    uint64_t number; /* from 1; 0 while the monitor is not running */
    struct health_settings settings;
    struct health_sources sources;
    int64_t began_ns;
    int64_t began_mtime_ns;
    char trace[PATH_MAX];
};

static pthread_mutex_t history_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session current;
static struct health_history kept;

static pthread_mutex_t probe_lock = PTHREAD_MUTEX_INITIALIZER;
static struct session probed;
static struct prober prober;
static struct rolling_window lookback;

struct round {
    uint64_t session_number;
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
    static uint64_t sessions;
    const struct gt_config *config = setup->settings;
    int64_t mtime_ns = setup->trace ? heartbeats_mtime_ns(setup->trace) : -1;
    int64_t now_ns = clock_now_ns();

    pthread_mutex_lock(&history_lock);
    current = (struct session){
        .number = ++sessions,
        .settings = {setup->process->rank, config->state_interval_ms,
                     config->diagnostic_interval_ms, config->heartbeat_timeout_ms,
                     config->hang_timeout_ms},
        .sources = sources,
        .began_ns = now_ns,
        .began_mtime_ns = mtime_ns,
    };
    snprintf(current.trace, sizeof current.trace, "%s", mtime_ns < 0 ? "" : setup->trace);
    forget_history();
    pthread_mutex_unlock(&history_lock);
}

void health_finish(void)
{
    pthread_mutex_lock(&history_lock);
    current.number = 0;
    pthread_mutex_unlock(&history_lock);
}

void health_forget(void)
{
    history_lock = probe_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    current.number = 0;
    lookback = (struct rolling_window){0};
    forget_history();
    user_diagnostics_forget();
    gpus_forget();
}

/* Returns true with `probe_lock` held, or false if the monitor is not running. */
static bool begin_probing(void)
{
    pthread_mutex_lock(&probe_lock);
    pthread_mutex_lock(&history_lock);
    bool is_new = probed.number != current.number;
    probed = current;
    pthread_mutex_unlock(&history_lock);

    if (!probed.number) {
        pthread_mutex_unlock(&probe_lock);
        return false;
    }

    if (is_new) {
        prober = (struct prober){
            .rank = probed.settings.rank,
            .launched_ranks = probed.sources.launched_ranks,
            .heartbeats = {*probed.trace ? probed.trace : NULL, probed.began_mtime_ns,
                           (int64_t)probed.settings.heartbeat_timeout_ms * NS_PER_MS},
        };
        lookback_begin(&lookback, &(struct running_totals){.time_ns = probed.began_ns});
    }
    return true;
}

/* Takes a state and runs the built-in diagnostics. If the monitor is off, the round stays empty. */
static gt_status probe(struct round *round, bool diagnose, bool on_demand, int64_t now_ns)
{
    if (!begin_probing())
        return GT_OK;

    struct workload workload;
    gt_status status = probed.sources.observe(diagnose, &workload);
    if (status == GT_OK) {
        round->session_number = probed.number;
        state_take(&prober, &workload, on_demand, now_ns, &round->state);
        if (diagnose) {
            struct evidence evidence = {&round->state, workload.snapshot,
                                        &workload.snapshot->thresholds,
                                        .now = running_totals_of(&workload, now_ns)};
            evidence.then = lookback_advance(&lookback, &evidence.now);
            diagnostics_run(&evidence, round->results);
            round->count = DIAGNOSTICS_BUILT_IN;
        }
        gt_snapshot_free(workload.snapshot);
    }

    pthread_mutex_unlock(&probe_lock);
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

    pthread_mutex_lock(&history_lock);
    if (round->session_number == current.number) {
        for (size_t i = 0; i < round->count; i++)
            began_failing[i] = !round->results[i].passed && !was_failing(round->results[i].name);

        kept.counters.busy_ns += busy_ns;
        kept.states[kept.counters.states++ % HEALTH_STATES] = round->state;
        struct state_note state = state_note_of(&round->state);
        notes_post(&(struct note){.kind = NOTE_STATE, .state = &state});
        for (size_t i = 0; i < round->count; i++) {
            kept.diagnostics[kept.counters.diagnostics++ % HEALTH_DIAGNOSTICS] = round->results[i];
            kept.counters.failed_diagnostics += !round->results[i].passed;
            struct diagnostic_note result = diagnostic_note_of(&round->results[i]);
            notes_post(&(struct note){.kind = NOTE_DIAGNOSTIC, .diagnostic = &result});
        }
        kept.latest_round = round->count ? round->count : kept.latest_round;
    }
    pthread_mutex_unlock(&history_lock);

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
    if (round->session_number)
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
    pthread_mutex_unlock(&probe_lock);
}

void health_copy(gt_health *health)
{
    pthread_mutex_lock(&history_lock);
    health->history = kept;
    health->settings = current.settings;
    health->running = current.number != 0;
    struct health_sources sources = current.sources;
    pthread_mutex_unlock(&history_lock);

    struct workload workload;
    if (health->running && sources.observe(true, &workload) == GT_OK)
        health->snapshot = workload.snapshot;
}

gt_status gt_health_clear(void)
{
    regions_clear();
    int64_t now_ns = clock_now_ns();

    if (begin_probing()) {
        struct workload workload;
        if (probed.sources.observe(true, &workload) == GT_OK) {
            struct running_totals totals = running_totals_of(&workload, now_ns);
            lookback_begin(&lookback, &totals);
            gt_snapshot_free(workload.snapshot);
        }
        pthread_mutex_unlock(&probe_lock);
    }

    pthread_mutex_lock(&history_lock);
    forget_history();
    pthread_mutex_unlock(&history_lock);
    return GT_OK;
}
