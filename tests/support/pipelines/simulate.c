/* The discrete-event simulator. A lane runs ahead on its own clock until it must touch something
 * that lanes share, and does that only once nothing earlier is left to happen. */
#include "support/pipelines/simulate.h"

#include <stdlib.h>

#include "support/pipelines/agenda.h"
#include "support/pipelines/lane_log.h"

enum { MESSAGE_BYTES = 16384 };

struct runner {
    const struct sim_lane *lane;
    const struct sim_group *group;
    const struct step *step;
    const struct step *end;
    int64_t now_ns;
    size_t jobs_taken;
    bool in_outer;
    bool exiting;
    int64_t awaited; /* the count for which it is blocked */
    struct runner *next_blocked;
    struct lane_log log;
};

struct counter {
    uint32_t count;
    uint32_t taken;
    uint32_t sent;
    uint32_t received;
    struct runner *blocked;
};

struct run {
    const struct workload *workload;
    struct sim_change change;
    struct runner *runners;
    struct counter *counters;
    size_t *claimed; /* jobs, for each group */
    struct vector agenda;
    int64_t link_free_ns; /* copies pass over the one link in the order of their issue */
    int64_t end_ns;
    size_t finished;
};

static double factor_of(const struct run *run, uint32_t site, gt_change change)
{
    return run->change.site == site && run->change.change == change ? run->change.factor : 1;
}

static int64_t shortened(const struct run *run, uint32_t site, gt_change change, double ns)
{
    return (int64_t)(ns / factor_of(run, site, change) + 0.5);
}

static int64_t depth_of(const struct run *run, uint32_t number)
{
    const struct sim_site *site = workload_site(run->workload, number);
    double factor = site->kind == SIM_WAIT_SLOT ? factor_of(run, number, GT_CHANGE_DEPTH) : 1;
    return (int64_t)(site->depth * factor + 0.5);
}

static void schedule(struct run *run, const struct runner *runner)
{
    agenda_add(&run->agenda,
               (struct appointment){runner->now_ns, (uint32_t)(runner - run->runners), NONE});
}

static void end_span(const struct run *run, struct runner *runner, uint32_t site, int64_t end_ns)
{
    log_span(&runner->log, site, workload_site(run->workload, site)->summed, runner->now_ns,
             end_ns);
    runner->now_ns = end_ns;
}

static void signal_counter(struct run *run, struct counter *counter, int64_t now_ns)
{
    counter->count++;
    for (struct runner **link = &counter->blocked; *link;) {
        struct runner *runner = *link;
        if (runner->awaited > counter->count) {
            link = &runner->next_blocked;
            continue;
        }

        const struct step *wait = runner->step - 1;
        *link = runner->next_blocked;
        end_span(run, runner, wait->site,
                 MAX(now_ns + wait->ns, runner->now_ns + run->workload->check_ns));
        schedule(run, runner);
    }
}

/* Returns false if the lane is now blocked. */
static bool take_wait(struct run *run, struct runner *runner, const struct step *step)
{
    struct counter *counter = &run->counters[step->counter];
    runner->awaited = step->amount;
    if (step->kind == STEP_TAKE) {
        runner->awaited = ++counter->taken - depth_of(run, step->site);
    } else if (step->kind == STEP_REUSE) {
        int64_t back = depth_of(run, step->site) * step->stride;
        if (back <= step->item)
            counter -= back;
        else
            runner->awaited = 0;
    }

    if (counter->count >= runner->awaited) {
        end_span(run, runner, step->site, runner->now_ns + run->workload->check_ns);
        return true;
    }
    runner->next_blocked = counter->blocked;
    counter->blocked = runner;
    return false;
}

static void issue_copy(struct run *run, const struct step *step, int64_t now_ns)
{
    run->link_free_ns = MAX(run->link_free_ns, now_ns) +
                        shortened(run, step->site, GT_CHANGE_BANDWIDTH, step->amount);
    int64_t done_ns = run->link_free_ns + shortened(run, step->site, GT_CHANGE_LATENCY, step->ns);
    agenda_add(&run->agenda, (struct appointment){done_ns, NONE, step->counter});
}

static void write_message(struct run *run, struct runner *runner, const struct step *step)
{
    struct counter *counter = &run->counters[step->counter];
    bool sends = step->kind == STEP_SEND;
    uint32_t number = sends ? ++counter->sent : ++counter->received;
    log_instant(&runner->log, (struct event){.time_ns = runner->now_ns,
                                             .kind = sends ? EVENT_SEND : EVENT_RECEIVE,
                                             .site = step->site,
                                             .bytes = sends ? MESSAGE_BYTES : 0,
                                             .id = (uint64_t)step->counter << 32 | number});
}

/* Returns false if the lane is now blocked. */
static bool take_step(struct run *run, struct runner *runner, const struct step *step)
{
    switch (step->kind) {
    case STEP_WORK:
        end_span(run, runner, step->site,
                 runner->now_ns + shortened(run, step->site, GT_CHANGE_SPEED,
                                            step->ns * runner->lane->slowness));
        break;
    case STEP_GAP:
        runner->now_ns += runner->in_outer
                              ? shortened(run, runner->group->outer_site, GT_CHANGE_SPEED, step->ns)
                              : step->ns;
        break;
    case STEP_SIGNAL:
        signal_counter(run, &run->counters[step->counter], runner->now_ns);
        break;
    case STEP_COPY:
        issue_copy(run, step, runner->now_ns);
        break;
    case STEP_SEND:
    case STEP_RECEIVE:
        write_message(run, runner, step);
        break;
    case STEP_EXIT:
        runner->exiting = true;
        break;
    default:
        return take_wait(run, runner, step);
    }
    return true;
}

/* Returns false if the lane has finished. */
static bool take_job(struct run *run, struct runner *runner)
{
    const struct sim_group *group = runner->group;
    size_t number = group->jobs;
    if (!runner->exiting)
        number = group->dynamic ? run->claimed[runner->lane->group]++
                                : runner->lane->member + runner->jobs_taken * group->lanes;

    if (runner->in_outer &&
        (number >= group->jobs || runner->jobs_taken % group->outer_jobs == 0)) {
        log_end_outer(&runner->log, group->outer_site, runner->now_ns);
        runner->in_outer = false;
    }
    if (number >= group->jobs) {
        run->end_ns = MAX(run->end_ns, runner->now_ns);
        run->finished++;
        return false;
    }
    if (group->outer_jobs && !runner->in_outer) {
        log_begin_outer(&runner->log, runner->now_ns);
        runner->in_outer = true;
    }

    const struct workload *workload = run->workload;
    struct sim_job job = *vector_at(&workload->jobs, struct sim_job, group->first_job + number);
    runner->step = vector_at(&workload->steps, struct step, job.first_step);
    runner->end = vector_at(&workload->steps, struct step, job.end_step);
    runner->jobs_taken++;
    return true;
}

static void advance(struct run *run, struct runner *runner)
{
    for (bool going = true; going;) {
        bool has_step = runner->step != runner->end;
        bool shared = has_step ? runner->step->kind != STEP_WORK && runner->step->kind != STEP_GAP
                               : runner->group->dynamic;
        if (shared && runner->now_ns > agenda_next_ns(&run->agenda)) {
            schedule(run, runner);
            return;
        }
        going = has_step ? take_step(run, runner, runner->step++) : take_job(run, runner);
    }
}

int64_t simulate(const struct workload *workload, struct sim_change change, struct vector *logs)
{
    size_t lanes = workload->lanes.count;
    struct run run = {
        .workload = workload,
        .change = change,
        .runners = sim_must(calloc(lanes, sizeof *run.runners)),
        .counters = sim_must(calloc((size_t)workload->counters + 1, sizeof *run.counters)),
        .claimed = sim_must(calloc(workload->groups.count, sizeof *run.claimed)),
    };
    if (logs)
        sim_must(vector_reach(logs, struct vector, lanes - 1));

    for (size_t i = 0; i < lanes; i++) {
        struct runner *runner = &run.runners[i];
        runner->lane = vector_at(&workload->lanes, struct sim_lane, i);
        runner->group = vector_at(&workload->groups, struct sim_group, runner->lane->group);
        runner->now_ns = runner->lane->start_ns;
        runner->log.events = logs ? vector_at(logs, struct vector, i) : NULL;
        log_instant(&runner->log, (struct event){.time_ns = runner->now_ns, .kind = EVENT_CLAIM});
        schedule(&run, runner);
    }

    int64_t start_ns = agenda_next_ns(&run.agenda);
    while (run.agenda.count) {
        struct appointment next = agenda_take(&run.agenda);
        if (next.lane == NONE)
            signal_counter(&run, &run.counters[next.counter], next.time_ns);
        else
            advance(&run, &run.runners[next.lane]);
    }

    free(run.runners);
    free(run.counters);
    free(run.claimed);
    vector_free(&run.agenda);
    return run.finished == lanes ? run.end_ns - start_ns : -1;
}
