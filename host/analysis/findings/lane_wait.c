/* The `synchronization` finding of a kernel: it is held up by waits that no stage accounts for. */
#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"

static struct phrase phrase_of_turns(const struct limit *limit)
{
    return phrase_if(limit->may_take_turns,
                     " Lanes may be taking turns at %.60s, since their times in it add up to about "
                     "the length of the run.",
                     limit->may_take_turns);
}

static struct phrase phrase_of_doubt(const struct limit *limit)
{
    if (limit->kind == LIMIT_UNSEEN_COPIES)
        return phrase_of("%.60s takes so little time that it may only issue copies. The trace does "
                         "not show their time in flight, so it cannot tell whether their latency, "
                         "their bandwidth or the queue's depth is the limit.",
                         limit->stage);
    return phrase_of("The trace cannot tell whether a stage is too slow, or a queue, such as the "
                     "one after %.60s, is too shallow.%s",
                     limit->stage, phrase_of_turns(limit).text);
}

static void report_unseen(gt_snapshot *snapshot, const char *id, const struct kernel_row *kernel)
{
    const struct limit *limit = &kernel->limit;
    struct gt_finding finding = findings_at_site(id, kernel->time.rank, kernel->time.kernel,
                                                 limit->stage, saturate(limit->waited_ns));
    finding.advice = "Record a short run with a span for each wait and each stage. That shows what "
                     "ends each wait, and how long any copy is in flight.";
    findings_add(snapshot, finding,
                 "Every role of %.60s waits, and even its busiest lane does for %.0f%% of the "
                 "time. %s",
                 kernel_name(kernel), percent_of_kernel(kernel, limit->waited_ns),
                 phrase_of_doubt(limit).text);
}

/* A wait is on the critical path from its signal to its end, or throughout if it has no signal. */
static const struct stage_row *most_on_path(const struct kernel_row *kernel, double *total_ns)
{
    const struct stage_row *most = NULL;
    vector_each (&kernel->stages, const struct stage_row, stage) {
        if (stage->site_class != GT_SITE_WAIT)
            continue;

        *total_ns += stage->path_ns;
        most = !most || stage->path_ns > most->path_ns ? stage : most;
    }
    return most;
}

static const char *advice_for(const struct kernel_row *kernel)
{
    if (kernel->limit.was_replayed && !kernel->limit.no_estimate)
        return "The time goes between one lane's signal and the next lane's waking. Hand over "
               "larger pieces of work less often, or use a cheaper signal.";
    if (kernel->limit.unexplained_ns > 0)
        return "What the lanes wait for is outside the kernel's spans, so a faster stage may gain "
               "nothing. Feed the kernel sooner, or prefetch.";
    return "The trace does not show what the lanes wait for. Until it does, give them something "
           "to do meanwhile: prefetch or double-buffer, or wait for single dependencies rather "
           "than at a barrier.";
}

/* Waits that an earlier finding explains are not counted again. */
void synchronization_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows lanes)
{
    const struct kernel_row *kernel = findings_kernel(snapshot, lanes);
    if (!kernel || kernel->time.wall_ns <= 0 || kernel->limit.is_saturated)
        return;

    const struct gt_kernel_time *time = &kernel->time;
    double explained_ns = findings_waits_ns(snapshot, time->rank, time->kernel);
    bool is_unseen =
        kernel->limit.kind == LIMIT_UNSEEN_COPIES || kernel->limit.kind == LIMIT_UNSEEN_WAITS;
    if (is_unseen && explained_ns < kernel->limit.waited_ns / 2) {
        report_unseen(snapshot, id, kernel);
        return;
    }

    bool has_path = kernel->limit.was_replayed;
    double waited_ns = has_path ? 0 : (double)time->wait_ns / (double)time->lanes;
    const struct stage_row *stage =
        has_path ? most_on_path(kernel, &waited_ns) : findings_longest_stage(kernel, GT_SITE_WAIT);
    bool is_held_up = kernel->limit.unexplained_ns > 2 * explained_ns;
    if (!stage || (!is_held_up && waited_ns - explained_ns <=
                                      snapshot->thresholds.lane_wait * (double)time->wall_ns))
        return;

    struct gt_finding finding = findings_at_site(id, time->rank, time->kernel, stage->name,
                                                 saturate(waited_ns - explained_ns));
    finding.advice = advice_for(kernel);
    findings_add(snapshot, finding,
                 "The %s lanes of %.200s wait for %.0f%% of its %s and work for %.0f%%. %.200s is "
                 "%.0f%% of the waiting.%s%s",
                 text_of_count(time->lanes).text, kernel_name(kernel),
                 100 * (double)time->wait_ns / (double)time->lanes / (double)time->wall_ns,
                 text_of_ns((double)time->wall_ns).text, 100 * time->efficiency, stage->name,
                 100 * (double)stage->self_ns / (double)time->wait_ns,
                 phrase_if(has_path, " Waits are %.0f%% of the critical path.",
                           percent_of_kernel(kernel, waited_ns))
                     .text,
                 phrase_of_turns(&kernel->limit).text);
}
