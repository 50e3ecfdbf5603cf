/* Chooses the change to advise for each kernel, and the job's critical path through its lanes. */
#include "analysis/limit/limit.h"

#include <math.h>
#include <stdlib.h>

#include "base/compare.h"

/* These are shares of the kernel's time. */
static const double TIE = 0.01;
static const double WORTH_NAMING = 0.03;
static const double CLEARLY_MORE = 0.05;

/* A queue is deep enough once it gives this share of what the deepest tried gives. */
static const double DEEP_ENOUGH = 0.9;

/* A path through messages is kept unless this share of it is waiting that they do not explain. */
static const double MAX_UNFOLLOWED = 0.1;

void limit_add_what_if(gt_snapshot *snapshot, struct kernel_row *kernel, struct gt_what_if what_if)
{
    EACH_WHAT_IF (snapshot, kernel, known)
        if (known->site == what_if.site && known->change == what_if.change &&
            known->factor == what_if.factor)
            return;

    what_if.gain_ns = MIN(what_if.gain_ns, kernel->time.wall_ns);
    what_if.kernel = kernel->time.kernel;
    what_if.rank = kernel->time.rank;
    kernel->what_if_count += snapshot_add(snapshot, &snapshot->what_ifs, what_if) != NULL;
}

static double path_ns(const struct kernel_row *kernel, const struct gt_what_if *what_if)
{
    const struct stage_row *stage = kernel_stage(kernel, what_if->site);
    return stage ? stage->path_ns : 0;
}

/* Of stages that gain about the same, the one with more of the critical path is the limit. */
static struct gt_what_if *best_stage(gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    double most_ns = 0;
    EACH_WHAT_IF (snapshot, kernel, what_if)
        if (what_if->change == GT_CHANGE_SPEED)
            most_ns = MAX(most_ns, (double)what_if->gain_ns);

    struct gt_what_if *best = NULL;
    EACH_WHAT_IF (snapshot, kernel, what_if)
        if (what_if->change == GT_CHANGE_SPEED &&
            (double)what_if->gain_ns >= most_ns - TIE * kernel->limit.running_ns &&
            (!best || path_ns(kernel, what_if) > path_ns(kernel, best)))
            best = what_if;
    return best;
}

static struct gt_what_if *best_of(gt_snapshot *snapshot, const struct kernel_row *kernel,
                                  gt_change change, double max_factor)
{
    struct gt_what_if *best = NULL;
    EACH_WHAT_IF (snapshot, kernel, what_if)
        if (what_if->change == change && what_if->factor <= max_factor &&
            (!best || what_if->gain_ns > best->gain_ns))
            best = what_if;
    return best;
}

static double gain_ns(const struct gt_what_if *what_if)
{
    return what_if ? (double)what_if->gain_ns : 0;
}

/* A queue is compared with the stages by what doubling it gains. It may also be named for what a
 * greater depth gains, as under bursts, but only if that is clearly more. */
static struct gt_what_if *best_queue(gt_snapshot *snapshot, const struct kernel_row *kernel,
                                     double to_beat_ns)
{
    struct gt_what_if *deepest = best_of(snapshot, kernel, GT_CHANGE_DEPTH, HUGE_VAL);
    if (gain_ns(best_of(snapshot, kernel, GT_CHANGE_DEPTH, WHAT_IF_FACTOR)) <= to_beat_ns &&
        gain_ns(deepest) <= to_beat_ns + CLEARLY_MORE * kernel->limit.running_ns)
        return NULL;

    EACH_WHAT_IF (snapshot, kernel, what_if)
        if (what_if->change == GT_CHANGE_DEPTH && what_if->site == deepest->site &&
            gain_ns(what_if) >= DEEP_ENOUGH * gain_ns(deepest) && gain_ns(what_if) > to_beat_ns)
            return what_if;
    return deepest;
}

/* A deeper queue hides latency, and is easier to get, so latency is named only if that fails. */
struct gt_what_if *limit_choose(gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    struct gt_what_if *best = best_stage(snapshot, kernel);
    double to_beat_ns = MAX(gain_ns(best), WORTH_NAMING * kernel->limit.running_ns);
    struct gt_what_if *queue = best_queue(snapshot, kernel, to_beat_ns);
    struct gt_what_if *bandwidth = best_of(snapshot, kernel, GT_CHANGE_BANDWIDTH, WHAT_IF_FACTOR);
    struct gt_what_if *latency = best_of(snapshot, kernel, GT_CHANGE_LATENCY, WHAT_IF_FACTOR);

    if (gain_ns(bandwidth) > MAX(to_beat_ns, MAX(gain_ns(queue), gain_ns(latency))))
        return bandwidth;
    if (queue)
        return queue;
    return gain_ns(latency) > to_beat_ns ? latency : best;
}

static int by_gain(const void *left, const void *right)
{
    const struct gt_what_if *a = left;
    const struct gt_what_if *b = right;
    return FIRST_OF(b->advised - a->advised, COMPARE(b->gain_ns, a->gain_ns),
                    text_compare(a->site, b->site), COMPARE(a->change, b->change),
                    COMPARE(a->factor, b->factor));
}

static void add_to_path(gt_snapshot *snapshot, struct gt_path_entry entry, double ns)
{
    entry.ns = saturate(ns + 0.5);
    if (!entry.ns)
        return;

    snapshot_add(snapshot, &snapshot->path, entry);
    snapshot->path_parts_ns[entry.part] = sum_ns(snapshot->path_parts_ns[entry.part], entry.ns);
    snapshot->path_length_ns = sum_ns(snapshot->path_length_ns, entry.ns);
}

/* A path through messages ends early if it crosses to a thread that has no spans. */
static bool has_sound_path(const gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    bool follows_messages = false;
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        follows_messages |= rank->profile.figures.path_follows_messages;

    double length_ns = (double)snapshot->path_length_ns;
    double unfollowed_ns = (double)snapshot->path_parts_ns[GT_PATH_SYNCHRONIZATION];
    return snapshot->path.count &&
           (!follows_messages || (unfollowed_ns <= MAX_UNFOLLOWED * length_ns &&
                                  length_ns >= kernel->limit.running_ns / 2));
}

/* Without a path through the GPU's work or through messages, the job's is its longest kernel's. */
static void take_path(gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    int64_t rank = kernel->time.rank;
    snapshot->path.count = snapshot->path_ranks.count = 0;
    snapshot->path_length_ns = 0;
    memset(snapshot->path_parts_ns, 0, sizeof snapshot->path_parts_ns);

    vector_each (&kernel->stages, const struct stage_row, stage) {
        gt_path_part part =
            stage->site_class == GT_SITE_WORK ? GT_PATH_COMPUTE : GT_PATH_SYNCHRONIZATION;
        add_to_path(snapshot, (struct gt_path_entry){stage->name, part, rank, 0}, stage->path_ns);
        add_to_path(snapshot, (struct gt_path_entry){stage->name, GT_PATH_MEMORY, rank, 0},
                    stage->flight_ns);
    }
    add_to_path(snapshot, (struct gt_path_entry){NULL, GT_PATH_UNTRACED, rank, 0},
                kernel->limit.untraced_ns);

    struct gt_path_entry of_rank = {.rank = rank, .ns = snapshot->path_length_ns};
    snapshot_add(snapshot, &snapshot->path_ranks, of_rank);
    snapshot_sort_path(snapshot);
}

void limits_derive(gt_snapshot *snapshot)
{
    vector_each (&snapshot->kernels, struct kernel_row, kernel) {
        kernel->first_what_if = snapshot->what_ifs.count;
        enum replay_obstacle obstacle = limit_from_replay(snapshot, kernel);
        if (obstacle)
            limit_from_totals(snapshot, kernel, obstacle);

        if (kernel->what_if_count)
            qsort(vector_at(&snapshot->what_ifs, struct gt_what_if, kernel->first_what_if),
                  kernel->what_if_count, sizeof(struct gt_what_if), by_gain);
    }

    const struct kernel_row *longest = snapshot_longest_kernel(snapshot);
    if (longest && longest->limit.was_replayed && !has_sound_path(snapshot, longest))
        take_path(snapshot, longest);
}

gt_status limits_check_requests(const gt_snapshot *snapshot)
{
    EACH_REQUEST (&snapshot->requests, request) {
        bool is_estimated = false;
        bool is_known = false;
        vector_each (&snapshot->kernels, const struct kernel_row, kernel) {
            const struct stage_row *stage = kernel_stage(kernel, request->site);
            is_known |= stage != NULL;
            is_estimated |= stage && (kernel->limit.no_estimate || !stage->site_class);
        }
        vector_each (&snapshot->what_ifs, const struct gt_what_if, what_if)
            is_estimated |= !text_compare(what_if->site, request->site);

        if (!is_estimated)
            return FAIL(GT_ERROR_INVALID_ARGUMENT, "no estimate can be made for \"%s\": %s",
                        request->site,
                        is_known ? "it is a wait, and not for a queue's slot or a copy, so name "
                                   "the stage that it waits for"
                                 : "no kernel in the trace has a site of that name");
    }
    return GT_OK;
}
