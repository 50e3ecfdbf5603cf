/* Keeps the table of regions, records their samples, and begins and ends their slow episodes. */
#include "monitor/regions/region.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/id_map.h"
#include "base/text.h"
#include "monitor/regions/active.h"

enum {
    MAX_REGIONS = 1024,   /* gt_op regions, and as many traced ones */
    TRACED_HISTORY = 600, /* five minutes, at two samples a second */
    ASSURED_CAPACITY = 256,
    SAMPLES_IN_ALL = 1 << 20 /* past this, no history grows beyond ASSURED_CAPACITY */
};

static struct {
    struct vector list; /* struct region * */
    struct id_map by_hash;
    size_t counts[2]; /* by `traced` */
    size_t capacity;
} all;

static int64_t last_episode;

static uint64_t hash_of(const struct region_name *named)
{
    const char *parts[] = {named->name, named->kind, named->kernel};
    return text_hash_all(parts, COUNT_OF(parts), TEXT_MAX_BYTES) | 1;
}

struct region *region_find(const struct region_name *named)
{
    return id_map_find(&all.by_hash, hash_of(named));
}

struct region *region_at(size_t index)
{
    return index < all.list.count ? *vector_at(&all.list, struct region *, index) : NULL;
}

bool region_is_named(const struct region *region, const char *name)
{
    return !name || strncmp(name, region->named.name, TEXT_MAX_BYTES) == 0;
}

static void free_region(struct region *region)
{
    arena_free(&region->arena);
    rolling_window_free(&region->history);
    free(region);
}

struct region *region_find_or_add(const struct region_name *named)
{
    struct region *region = region_find(named);
    if (region)
        return region;

    bool traced = strcmp(named->kind, KIND_OPERATION) != 0;
    if (all.counts[traced] >= MAX_REGIONS || !(region = calloc(1, sizeof *region)))
        return NULL;

    region->traced = traced;
    region->named = (struct region_name){
        arena_copy_string(&region->arena, named->name, TEXT_MAX_BYTES), named->kind,
        arena_copy_string(&region->arena, named->kernel, TEXT_MAX_BYTES),
        arena_copy_string(&region->arena, named->type, TEXT_MAX_BYTES)};
    struct region **place = region->arena.failed ? NULL : vector_push(&all.list, struct region *);
    if (!place || !id_map_add(&all.by_hash, hash_of(named), region)) {
        all.list.count -= place != NULL;
        free_region(region);
        return NULL;
    }

    all.counts[traced]++;
    return *place = region;
}

static void add_to_history(struct region *region, const struct sample *sample, size_t limit)
{
    size_t capacity = region->history.capacity;
    if (region->traced)
        limit = MIN(limit, TRACED_HISTORY);
    if (all.capacity >= SAMPLES_IN_ALL)
        limit = MIN(limit, MAX(capacity, ASSURED_CAPACITY));

    rolling_window_add(&region->history, limit, sample, sizeof *sample);
    all.capacity += region->history.capacity - capacity;
}

/* A run with more work takes longer, so with items only the throughput counts. Small transfers have
 * a low throughput, so with bytes both the time and the throughput must be worse. */
static bool is_degraded(const struct region *region)
{
    return (region->unit == UNIT_ITEMS || region->time.degraded) &&
           (region->unit == UNIT_NONE || region->time_per_unit.degraded);
}

static void measure_alert(const struct core *core, struct region *region, int64_t now_ns)
{
    bool of_time = strcmp(region->alert.metric, "duration") == 0;
    const struct baseline *baseline = of_time ? &region->time : &region->time_per_unit;
    double expected = baseline_expected(baseline);
    double actual = baseline_actual(baseline);

    region->alert.time_ns = now_ns;
    region->alert.expected = of_time ? expected : 1 / expected;
    region->alert.actual = of_time ? actual : 1 / actual;
    region->alert.factor = actual / expected;
    region->alert.confidence = baseline_confidence(baseline, &core->options);
}

static void begin_episode(struct core *core, struct region *region, int64_t now_ns)
{
    region->episode = ++last_episode;
    region->alerts++;
    core->counters.alerts++;
    region->alert =
        (struct gt_alert){.name = region->named.name,
                          .kind = region->named.kind,
                          .kernel = region->named.kernel,
                          .metric = region->unit == UNIT_ITEMS ? "throughput" : "duration"};
    measure_alert(core, region, now_ns);
    alerts_queue(region, EPISODE_DEGRADED);
}

static void end_episode(const struct core *core, struct region *region, enum episode_state how)
{
    if (region->episode) {
        measure_alert(core, region, core_now_ns());
        alerts_queue(region, how);
    }
    region->episode = 0;
    region->lost_ns = 0;
}

/* Updates the baselines, and adds up the time lost while a slowdown is suspected or confirmed. */
static void learn(const struct core *core, struct region *region, const struct gt_op_sample *run,
                  enum unit unit, int64_t wall_ns)
{
    if (unit > region->unit) {
        region->unit = unit;
        region->time_per_unit = (struct baseline){0};
        region->average_throughput = 0;
    }

    bool has_throughput = unit != UNIT_NONE && unit == region->unit;
    bool by_throughput = region->unit == UNIT_ITEMS;
    const struct baseline *deciding = by_throughput ? &region->time_per_unit : &region->time;
    if (!region->episode && deciding->evidence == 0) {
        region->slow_since_ns = run->end_ns;
        region->lost_ns = 0;
    }

    double duration_ns = (double)MAX(run->duration_ns, 1);
    baseline_add(&region->time, duration_ns, &core->options);
    if (has_throughput)
        baseline_add(&region->time_per_unit, 1 / run->throughput, &core->options);
    if (has_throughput && region->time_per_unit.evidence == 0 && !region->time_per_unit.degraded)
        region->average_throughput +=
            (region->time_per_unit.samples > 1 ? core->options.smoothing : 1) *
            (run->throughput - region->average_throughput);

    if ((region->episode || deciding->evidence > 0) && (has_throughput || !by_throughput)) {
        double value = by_throughput ? 1 / run->throughput : duration_ns;
        region->lost_ns += (double)wall_ns * (1 - baseline_expected(deciding) / value);
        region->lost_ns = MAX(region->lost_ns, 0);
    }
}

void region_record(struct core *core, struct region *region, const struct sample *sample,
                   enum unit unit, int64_t wall_ns)
{
    const struct gt_op_sample *run = &sample->row;
    add_to_history(region, sample, core->options.history_samples);
    region->count += run->count;
    region->failures += run->failed ? run->count : 0;
    if (run->failed)
        return;

    learn(core, region, run, unit, wall_ns);
    if (!region->episode && is_degraded(region))
        begin_episode(core, region, run->end_ns);
    else if (region->episode && !is_degraded(region))
        end_episode(core, region, EPISODE_RECOVERED);
}

void gt_op_reset_baseline(const char *name)
{
    struct core *core = core_lock();
    vector_each (&all.list, struct region *, each) {
        struct region *region = *each;
        if (!region_is_named(region, name))
            continue;

        end_episode(core, region, EPISODE_RESET);
        region->time = region->time_per_unit = (struct baseline){0};
        region->average_throughput = 0;
        region->unit = UNIT_NONE;
        core->changes++;
    }
    core_unlock();
}

void regions_clear(void)
{
    struct core *core = core_lock();
    vector_each (&all.list, struct region *, each) {
        end_episode(core, *each, EPISODE_RESET);
        free_region(*each);
    }
    vector_free(&all.list);
    id_map_free(&all.by_hash);
    all = (__typeof__(all)){0};
    alerts_clear();
    core_clear();
    core_unlock();
}

void regions_start(const struct monitor_setup *setup)
{
    regions_clear();
    core_lock();
    active_drop_all();
    alerts_drop_pending();
    core_start(setup);
    core_unlock();
}

static void forget_in_child(void)
{
    all = (__typeof__(all)){0};
    core_forget();
    active_forget();
    alerts_forget();
}

/* This is not done in gt_init: with an older glibc, it would wait there for a fork that is itself
 * waiting for gt_init. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
