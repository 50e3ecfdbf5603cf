/* Keeping series within limits, and beginning and ending their episodes. */
#include "monitor/regions/series.h"

#include <stdlib.h>
#include <string.h>

#include "base/id_map.h"
#include "base/table.h"
#include "base/text.h"
#include "monitor/regions/alerts.h"

enum {
    MAX_OF_A_SORT = 1024, /* of operations, and of what is traced */
    TRACED_HISTORY = 600, /* five minutes of looks */
    FIRST_CAPACITY = 32,
    ASSURED_CAPACITY = 256,
    SAMPLES_IN_ALL = 1 << 20 /* past this, no history grows beyond the assured */
};

static struct {
    struct vector list; /* struct series * */
    struct id_map by_hash;
    size_t counts[2]; /* by `traced` */
    size_t capacity;
} all;

static uint64_t last_episode;

static uint64_t hash_of(const struct series_name *named)
{
    const char *parts[] = {named->name, named->kind, named->kernel};
    return text_hash_all(parts, COUNT_OF(parts), TEXT_MAX_BYTES) | 1;
}

struct series *series_find(const struct series_name *named)
{
    return id_map_find(&all.by_hash, hash_of(named));
}

struct series *series_at(size_t index)
{
    return index < all.list.count ? *vector_at(&all.list, struct series *, index) : NULL;
}

bool series_is_named(const struct series *series, const char *name)
{
    return !name || strncmp(name, series->named.name, TEXT_MAX_BYTES) == 0;
}

static void free_series(struct series *series)
{
    arena_free(&series->arena);
    free(series->history);
    free(series);
}

struct series *series_reach(const struct series_name *named)
{
    struct series *series = series_find(named);
    if (series)
        return series;

    bool traced = strcmp(named->kind, KIND_OPERATION) != 0;
    if (all.counts[traced] >= MAX_OF_A_SORT || !(series = calloc(1, sizeof *series)))
        return NULL;

    series->traced = traced;
    series->named = (struct series_name){arena_text(&series->arena, named->name), named->kind,
                                         arena_text(&series->arena, named->kernel),
                                         arena_text(&series->arena, named->type)};
    struct series **place = series->arena.failed ? NULL : vector_push(&all.list, struct series *);
    if (!place || !id_map_add(&all.by_hash, hash_of(named), series)) {
        all.list.count -= place != NULL;
        free_series(series);
        return NULL;
    }

    all.counts[traced]++;
    return *place = series;
}

static void resize_history(struct series *series, uint32_t capacity)
{
    struct sample *history = malloc(capacity * sizeof *history);
    if (!history)
        return;

    uint32_t kept = MIN(series->held, capacity);
    for (uint32_t i = 0; i < kept; i++)
        history[i] = *series_sample(series, series->held - kept + i);
    free(series->history);

    all.capacity = all.capacity - series->capacity + capacity;
    series->history = history;
    series->capacity = capacity;
    series->held = kept;
    series->oldest = 0;
}

static void remember(struct series *series, const struct sample *sample, uint32_t limit)
{
    limit = series->traced ? MIN(limit, TRACED_HISTORY) : limit;
    bool may_grow = all.capacity < SAMPLES_IN_ALL || series->capacity < ASSURED_CAPACITY;
    if (series->capacity > limit ||
        (series->held == series->capacity && series->capacity < limit && may_grow))
        resize_history(series, MIN(MAX(2 * series->capacity, FIRST_CAPACITY), limit));
    if (!series->capacity)
        return;

    *series_sample(series, series->held) = *sample;
    if (series->held < series->capacity)
        series->held++;
    else
        series->oldest = (series->oldest + 1) % series->capacity;
}

/* More work takes longer, and that is no slowdown. But small transfers are slow for each byte, so
 * with bytes both figures must be worse. */
static bool is_degraded(const struct series *series)
{
    return (series->unit == UNIT_ITEMS || series->time.degraded) &&
           (series->unit == UNIT_NONE || series->pace.degraded);
}

static void measure_alert(const struct core *core, struct series *series, int64_t now_ns)
{
    bool of_time = strcmp(series->alert.metric, "duration") == 0;
    const struct baseline *baseline = of_time ? &series->time : &series->pace;
    double expected = baseline_expected(baseline);
    double actual = baseline_actual(baseline);

    series->alert.time_ns = now_ns;
    series->alert.expected = of_time ? expected : 1 / expected;
    series->alert.actual = of_time ? actual : 1 / actual;
    series->alert.factor = actual / expected;
    series->alert.confidence = baseline_confidence(baseline, &core->options);
}

static void begin_episode(struct core *core, struct series *series, int64_t now_ns)
{
    series->episode = ++last_episode;
    series->alerts++;
    core->counters.alerts++;
    series->alert =
        (struct gt_alert){.name = series->named.name,
                          .kind = series->named.kind,
                          .kernel = series->named.kernel,
                          .metric = series->unit == UNIT_ITEMS ? "throughput" : "duration"};
    measure_alert(core, series, now_ns);
    alerts_queue(series, EPISODE_DEGRADED);
}

static void end_episode(const struct core *core, struct series *series, enum episode_state how)
{
    if (series->episode) {
        measure_alert(core, series, core_now_ns());
        alerts_queue(series, how);
    }
    series->episode = 0;
    series->lost_ns = 0;
}

static void learn(const struct core *core, struct series *series, const struct gt_op_sample *run,
                  enum unit unit, int64_t wall_ns)
{
    if (unit > series->unit) {
        series->unit = unit;
        series->pace = (struct baseline){0};
        series->average_throughput = 0;
    }

    bool has_pace = unit != UNIT_NONE && unit == series->unit;
    bool by_pace = series->unit == UNIT_ITEMS;
    const struct baseline *deciding = by_pace ? &series->pace : &series->time;
    if (!series->episode && deciding->evidence == 0) {
        series->slow_since_ns = run->end_ns;
        series->lost_ns = 0;
    }

    double duration_ns = (double)MAX(run->duration_ns, 1);
    baseline_add(&series->time, duration_ns, &core->options);
    if (has_pace)
        baseline_add(&series->pace, 1 / run->throughput, &core->options);
    if (has_pace && series->pace.evidence == 0 && !series->pace.degraded)
        series->average_throughput += (series->pace.samples > 1 ? core->options.smoothing : 1) *
                                      (run->throughput - series->average_throughput);

    if ((series->episode || deciding->evidence > 0) && (has_pace || !by_pace)) {
        double value = by_pace ? 1 / run->throughput : duration_ns;
        series->lost_ns += (double)wall_ns * (1 - baseline_expected(deciding) / value);
        series->lost_ns = MAX(series->lost_ns, 0);
    }
}

void series_record(struct core *core, struct series *series, const struct sample *sample,
                   enum unit unit, int64_t wall_ns)
{
    const struct gt_op_sample *run = &sample->shown;
    remember(series, sample, core->options.history_samples);
    series->count += run->count;
    series->failures += run->failed ? run->count : 0;
    if (run->failed)
        return;

    learn(core, series, run, unit, wall_ns);
    if (!series->episode && is_degraded(series))
        begin_episode(core, series, run->end_ns);
    else if (series->episode && !is_degraded(series))
        end_episode(core, series, EPISODE_RECOVERED);
}

void gt_op_reset_baseline(const char *name)
{
    struct core *core = core_lock();
    vector_each (&all.list, struct series *, each) {
        struct series *series = *each;
        if (!series_is_named(series, name))
            continue;

        end_episode(core, series, EPISODE_RESET);
        series->time = series->pace = (struct baseline){0};
        series->average_throughput = 0;
        series->unit = UNIT_NONE;
        core->changes++;
    }
    core_unlock();
}

void series_clear(struct core *core)
{
    vector_each (&all.list, struct series *, each) {
        end_episode(core, *each, EPISODE_RESET);
        free_series(*each);
    }
    vector_free(&all.list);
    id_map_free(&all.by_hash);
    series_forget();
}

void series_forget(void)
{
    all = (__typeof__(all)){0};
}
