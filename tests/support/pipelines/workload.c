/* Builds a workload step by step. */
#include "support/pipelines/workload.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"

const char *const family_names[FAMILIES] = {"pipeline", "gemm", "phases", "graph"};

/* Each site has these streams of draws. */
enum { DRAW_GAP, DRAW_WAKE, DRAW_RADIUS, DRAW_ANGLE, DRAWS };

void *sim_must(void *memory)
{
    if (!memory) {
        fputs("the simulator is out of memory\n", stderr);
        abort();
    }
    return memory;
}

uint32_t workload_find_site(const struct workload *workload, const char *name)
{
    for (uint32_t site = 0; name && site < workload->sites.count; site++)
        if (!strcmp(workload_site(workload, site)->name, name))
            return site;
    return NONE;
}

void workload_describe(struct workload *workload, const char *format, ...)
{
    size_t used = strlen(workload->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(workload->description + used, sizeof workload->description - used, format, arguments);
    va_end(arguments);
}

void workload_free(struct workload *workload)
{
    vector_free(&workload->sites);
    vector_free(&workload->groups);
    vector_free(&workload->lanes);
    vector_free(&workload->jobs);
    vector_free(&workload->steps);
}

double workload_draw(const struct workload *workload, uint64_t stream, uint64_t item)
{
    uint64_t state = workload->seed;
    state = random_next(&state) ^ stream;
    state = random_next(&state) ^ item;
    return (double)(random_next(&state) >> 11) * 0x1p-53;
}

static double site_draw(const struct workload *workload, uint64_t site, int which, uint64_t item)
{
    return workload_draw(workload, site * DRAWS + (uint64_t)which, item);
}

uint32_t add_site(struct workload *workload, enum sim_site_kind kind, const char *prefix,
                  const char *name)
{
    struct sim_site *site = sim_must(vector_push(&workload->sites, struct sim_site));
    snprintf(site->name, sizeof site->name, "%s%s", prefix, name);
    site->kind = kind;
    site->summed = workload->accumulated && kind != SIM_OUTER;
    return (uint32_t)workload->sites.count - 1;
}

uint32_t add_counters(struct workload *workload, uint32_t count)
{
    workload->counters += count;
    return workload->counters - count;
}

static struct sim_group *latest_group(const struct workload *workload)
{
    return vector_at(&workload->groups, struct sim_group, workload->groups.count - 1);
}

struct sim_group *add_group(struct workload *workload, const char *role, bool dynamic)
{
    struct sim_group *group = sim_must(vector_push(&workload->groups, struct sim_group));
    snprintf(group->role, sizeof group->role, "%s", role);
    group->dynamic = dynamic;
    group->first_job = workload->jobs.count;
    return group;
}

void add_lane(struct workload *workload, uint32_t block, double slowness)
{
    double late = workload_draw(workload, NONE, workload->lanes.count);
    struct sim_lane lane = {.group = (uint32_t)workload->groups.count - 1,
                            .member = latest_group(workload)->lanes++,
                            .block = block,
                            .slowness = slowness,
                            .start_ns = llround(late * 20 * workload->check_ns)};
    sim_must(vector_append(&workload->lanes, &lane));
}

void add_job(struct workload *workload)
{
    struct sim_job job = {workload->steps.count, workload->steps.count};
    sim_must(vector_append(&workload->jobs, &job));
    latest_group(workload)->jobs++;
}

void add_step(struct workload *workload, struct step step)
{
    sim_must(vector_append(&workload->steps, &step));
    vector_at(&workload->jobs, struct sim_job, workload->jobs.count - 1)->end_step++;
}

static uint32_t around(uint32_t mean_ns, double draw)
{
    return (uint32_t)lround(mean_ns * (0.5 + draw));
}

static void add_gap(struct workload *workload, uint32_t site, uint32_t item)
{
    uint32_t ns = around(workload->gap_ns, site_draw(workload, site, DRAW_GAP, item));
    if (ns)
        add_step(workload, (struct step){.kind = STEP_GAP, .ns = ns});
}

/* Returns a log-normal factor whose mean is 1: real stages have a floor and a long tail. */
static double jitter_factor(const struct workload *workload, uint32_t site, uint32_t item)
{
    if (workload->jitter == 0)
        return 1;

    double variance = log1p(workload->jitter * workload->jitter);
    double normal = sqrt(-2 * log1p(-site_draw(workload, site, DRAW_RADIUS, item))) *
                    cos(2 * M_PI * site_draw(workload, site, DRAW_ANGLE, item));
    return exp(sqrt(variance) * normal - variance / 2);
}

void add_work(struct workload *workload, uint32_t site, uint32_t item, double mean_ns)
{
    add_gap(workload, site, item);
    uint32_t ns = (uint32_t)llround(mean_ns * jitter_factor(workload, site, item));
    add_step(workload, (struct step){.kind = STEP_WORK, .site = (uint16_t)site, .ns = ns});
}

void add_wait(struct workload *workload, enum step_kind kind, uint32_t site, struct step step)
{
    add_gap(workload, site, step.item);
    step.kind = (uint8_t)kind;
    step.site = (uint16_t)site;
    step.ns = around(workload->wake_ns, site_draw(workload, site, DRAW_WAKE, step.item));
    add_step(workload, step);
}

void add_signal(struct workload *workload, uint32_t counter)
{
    add_step(workload, (struct step){.kind = STEP_SIGNAL, .counter = counter});
}

void add_message(struct workload *workload, enum step_kind kind, uint32_t site, uint32_t counter)
{
    if (workload->has_messages)
        add_step(workload,
                 (struct step){.kind = (uint8_t)kind, .site = (uint16_t)site, .counter = counter});
}
