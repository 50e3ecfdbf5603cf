/* Takes a kernel's limit from how busy its lanes are, where its spans cannot be replayed.
 *
 * A kernel cannot end before its busiest lane has done its work. If that lane hardly waits, it is
 * what limits the kernel, until a change makes some other lane the busiest. */
#include "analysis/limit/limit.h"

#include "base/phrase.h"

/* A stage is large if it has this share of the work of the kernel, or of its busiest lane. */
static const double LARGE = 0.05;

/* Gains that differ by less than this share of the kernel's time are as good as each other. */
static const double TIE = 0.02;

/* A producer that works for less than this share of its time may only be issuing copies. */
static const double ONLY_ISSUES = 0.25;

/* Lanes are compared only if the busiest ran for this share of the kernel's time. */
static const double MIN_LIFETIME = 0.8;

static const char *const remedies[] = {
    [REPLAY_NO_WAITS] = "Its lanes ran at different times. Choose one launch with --from and --to.",
    [REPLAY_ACCUMULATED] = "Its waits are accumulated, so the trace does not show what ends each. "
                           "Record a short run with a span for each wait and each stage.",
    [REPLAY_INCOMPLETE] = "Some of its spans are not on the timeline. Record a short run with no "
                          "sampling, no GT_ONE_IN and no dropped records.",
    [REPLAY_TOO_MANY_LANES] = "The process has over 4,096 lanes, counting each kernel's apart. "
                              "Record a run that traces fewer blocks or kernels.",
    [REPLAY_ROLES_CHANGE] = "Its lanes change roles as they go. Give each lane one role, or none.",
    [REPLAY_INCONSISTENT] = "Its waits fit no order of the work. Add GT_SEND where work is handed "
                            "over, and GT_RECEIVE after the wait for it.",
    [REPLAY_UNREPRESENTATIVE] = "It behaves differently in different parts of the run. Choose one "
                                "part with --from and --to.",
};

struct busiest {
    struct lane_rows lane;
    double work_ns;
    const char *stage; /* its longest */
    double stage_ns;
};

/* Returns the busiest lane, had `site` been `factor` times as fast. */
static struct busiest find_busiest(const struct kernel_row *kernel, const char *site, double factor)
{
    struct busiest most = {.work_ns = -1};
    for (struct lane_rows rest = kernel_lane_rows(kernel), lane;
         lane_rows_next(&rest, SAME_LANE, &lane);) {
        struct busiest this = {.lane = lane};
        for (const struct statistics_row *next = lane.first; next != lane.end; next++) {
            if (next->row.site_class != GT_SITE_WORK)
                continue;

            double ns = (double)next->row.self_ns / (next->row.name == site ? factor : 1);
            this.work_ns += ns;
            this.stage = ns > this.stage_ns ? next->row.name : this.stage;
            this.stage_ns = MAX(this.stage_ns, ns);
        }
        most = this.work_ns > most.work_ns ? this : most;
    }
    return most;
}

static void estimate(gt_snapshot *snapshot, struct kernel_row *kernel,
                     const struct stage_row *stage, double factor, double busiest_ns)
{
    struct busiest after = find_busiest(kernel, stage->name, factor);
    double gain_ns = busiest_ns - after.work_ns;
    limit_add_what_if(
        snapshot, kernel,
        (struct gt_what_if){.site = stage->name,
                            .factor = factor,
                            .gain_ns = gain_ns < 0 ? -saturate(-gain_ns) : saturate(gain_ns),
                            .next_site = after.stage,
                            .at_most = kernel->time.wait_ns || kernel->time.idle_ns});
}

static size_t count_blocks(gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    struct table blocks = {0};
    for (const struct statistics_row *row = kernel->first_lane; row != kernel->end_lane; row++)
        snapshot_intern(snapshot, &blocks, row->row.block, int64_t);

    size_t count = table_count(&blocks);
    table_free(&blocks);
    return MAX(count, 1);
}

/* Returns how long the stage would take if all lanes, or else those of each block, took turns at
 * it. Returns 0 if they cannot have. The totals never show that they did: the sum of several lanes'
 * times often comes near the length of the run by chance. */
static double time_in_turns_ns(const struct kernel_row *kernel, const struct stage_row *stage,
                               size_t blocks)
{
    const size_t ways[] = {1, blocks};
    for (size_t i = 0; i < COUNT_OF(ways) && kernel->time.wait_ns; i++) {
        double ns = (double)stage->self_ns / (double)ways[i];
        if (stage->site_class == GT_SITE_WORK && stage->lanes > ways[i] &&
            ns <= 1.01 * kernel->limit.running_ns)
            return ns;
    }
    return 0;
}

/* Returns a stage that would be the better one to speed up if lanes took turns at it, or NULL. */
static const char *find_rival(gt_snapshot *snapshot, const struct kernel_row *kernel,
                              const struct gt_what_if *best, double busiest_ns)
{
    size_t blocks = count_blocks(snapshot, kernel);
    EACH_WHAT_IF (snapshot, kernel, other) {
        double turns_ns = time_in_turns_ns(kernel, kernel_stage(kernel, other->site), blocks);
        double after_best_ns = MAX(busiest_ns - (double)best->gain_ns, turns_ns);
        double after_other_ns = MAX(busiest_ns - (double)other->gain_ns, turns_ns / other->factor);
        if (other != best && after_best_ns - after_other_ns > TIE * kernel->limit.running_ns)
            return other->site;
    }
    return NULL;
}

static void advise(gt_snapshot *snapshot, struct kernel_row *kernel, double busiest_ns)
{
    struct gt_what_if *best = limit_choose(snapshot, kernel);
    if (!best)
        return;

    const char *rival = find_rival(snapshot, kernel, best, busiest_ns);
    if (rival) {
        kernel->limit.no_estimate = snapshot_name(
            snapshot, phrase_of("If lanes take turns at %.60s, speed that up first, and otherwise "
                                "%.60s. To find out, record a short run with a span for each wait.",
                                rival, best->site)
                          .text);
        return;
    }

    best->advised = true;
    kernel->limit.advised = *best;
    kernel->limit.stage = best->site;
}

static void estimate_all(gt_snapshot *snapshot, struct kernel_row *kernel, double busiest_ns)
{
    vector_each (&kernel->stages, const struct stage_row, stage)
        if (stage->site_class == GT_SITE_WORK &&
            ((double)stage->self_ns >= LARGE * (double)kernel->time.work_ns ||
             stage->path_ns >= LARGE * busiest_ns))
            estimate(snapshot, kernel, stage, WHAT_IF_FACTOR, busiest_ns);
    advise(snapshot, kernel, busiest_ns);

    EACH_REQUEST (&snapshot->requests, request) {
        const struct stage_row *stage = kernel_stage(kernel, request->site);
        if (stage && stage->site_class == GT_SITE_WORK)
            estimate(snapshot, kernel, stage, request->factor, busiest_ns);
    }
}

/* Returns the stage that would fill most of the run if lanes took turns at it, or NULL. */
static const char *find_likely_turns(gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    size_t blocks = count_blocks(snapshot, kernel);
    const char *found = NULL;
    double most_ns = snapshot->thresholds.saturation * kernel->limit.running_ns;
    vector_each (&kernel->stages, const struct stage_row, stage) {
        double ns = time_in_turns_ns(kernel, stage, blocks);
        found = ns > most_ns ? stage->name : found;
        most_ns = MAX(most_ns, ns);
    }
    return found;
}

/* Roles that wait at the same site are at a barrier or in a task graph, and not at a queue. */
static bool wait_at_own_sites(const gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    EACH_ROLE (snapshot, kernel, role) {
        if (!role->main_wait)
            return false;
        EACH_ROLE (snapshot, kernel, other)
            if (other != role && other->main_wait == role->main_wait)
                return false;
    }
    return kernel->role_count > 1;
}

static double working_share(const struct gt_role_time *time)
{
    return (double)time->work_ns /
           MAX((double)time->work_ns + (double)time->wait_ns + (double)time->idle_ns, 1);
}

/* Every role waits. The totals do not say which is the producer. Of two roles, one that hardly
 * works is taken for it, and otherwise the role with the first lane. */
static void name_producer(const gt_snapshot *snapshot, struct kernel_row *kernel)
{
    if (!wait_at_own_sites(snapshot, kernel))
        return;

    const struct role_row *producer = NULL;
    EACH_ROLE (snapshot, kernel, role) {
        bool only_issues = working_share(&role->time) < ONLY_ISSUES;
        if (!role->main_stage)
            continue;

        if (!producer || role->first_lane->row.lane < producer->first_lane->row.lane)
            producer = role;
        if (only_issues && kernel->role_count == 2) {
            producer = role;
            break;
        }
    }
    if (!producer)
        return;

    kernel->limit.stage = producer->main_stage;
    kernel->limit.kind =
        working_share(&producer->time) < ONLY_ISSUES ? LIMIT_UNSEEN_COPIES : LIMIT_UNSEEN_WAITS;
}

static bool was_opened_once(struct lane_rows lane)
{
    for (const struct statistics_row *next = lane.first; next != lane.end; next++)
        if (next->row.claims != 1)
            return false;
    return true;
}

void limit_from_totals(gt_snapshot *snapshot, struct kernel_row *kernel,
                       enum replay_obstacle obstacle)
{
    struct busiest busiest = find_busiest(kernel, NULL, 1);
    if (!busiest.stage)
        return;

    struct lane_totals totals = lane_rows_totals(busiest.lane);
    double waited_ns = totals.self_ns[GT_SITE_WAIT] + totals.self_ns[GT_SITE_IDLE];
    struct limit *limit = &kernel->limit;
    *limit = (struct limit){LIMIT_STAGE, busiest.stage, .running_ns = busiest.work_ns + waited_ns,
                            .waited_ns = waited_ns};
    limit->is_saturated = busiest.work_ns >= snapshot->thresholds.saturation * limit->running_ns;
    for (const struct statistics_row *next = busiest.lane.first; next != busiest.lane.end; next++)
        if (next->row.site_class == GT_SITE_WORK)
            kernel_stage(kernel, next->row.name)->path_ns = (double)next->row.self_ns;

    if (!limit->is_saturated) {
        limit->may_take_turns = find_likely_turns(snapshot, kernel);
        name_producer(snapshot, kernel);
    }

    double lifetime_ns = (double)(totals.last_ns - totals.first_ns);
    bool ran_throughout = lifetime_ns >= MIN_LIFETIME * (double)kernel->time.wall_ns;
    bool has_all_spans =
        (double)snapshot->loss.dropped + (double)snapshot->loss.skipped_iterations <=
        LARGE * (double)snapshot->loss.delivered;

    /* Within one launch, the time between spans is the kernel's too. */
    if (has_all_spans && was_opened_once(busiest.lane))
        limit->running_ns = MAX(limit->running_ns, lifetime_ns);
    limit->is_traced_time = limit->running_ns < (1 - LARGE) * lifetime_ns;

    if (limit->is_saturated && ran_throughout && has_all_spans && obstacle != REPLAY_ROLES_CHANGE)
        estimate_all(snapshot, kernel, busiest.work_ns);
    else
        limit->no_estimate = remedies[!has_all_spans    ? REPLAY_INCOMPLETE
                                      : !ran_throughout ? REPLAY_NO_WAITS
                                                        : obstacle];
}
