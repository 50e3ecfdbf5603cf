/* The findings on why a GPU stands idle: `synchronization`, `launch_bound` and `gpu_underutilized`.
 * Each idle moment is the cost of one of them at most. */
#include <string.h>

#include "analysis/findings/findings.h"

enum {
    MIN_GAPS = 5,        /* fewer short gaps are chance, and do not make a GPU launch-bound */
    SUSPECT_DIVISOR = 10 /* a host span is named if it fills a tenth of the long gaps */
};

static bool waits_too_much(const gt_snapshot *snapshot, const struct profile_figures *figures)
{
    return (double)figures->idle_after_wait_ns >
           snapshot->thresholds.synchronization * (double)figures->gpu.span_ns;
}

static bool is_launch_bound(const gt_snapshot *snapshot, const struct profile_figures *figures)
{
    return figures->short_gaps >= MIN_GAPS &&
           (double)figures->idle_short_ns >
               snapshot->thresholds.launch_bound * (double)figures->gpu.span_ns;
}

void synchronization_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    struct gt_finding finding = findings_on_gpu(id, rank, figures->idle_after_wait_ns);
    if (!waits_too_much(snapshot, figures))
        return;

    finding.site = profile_text(&rank->profile, figures->wait.name);
    finding.advice =
        "Let the host run ahead of the GPU. Keep values on the device (in PyTorch, look for "
        ".item(), .cpu(), print and tensors in an if), copy to pinned memory without blocking, and "
        "order streams with events.";
    findings_add(snapshot, finding,
                 "The host waited for the GPU %s time%s with nothing more queued, which left it "
                 "idle for %s, %.0f%% of its %s. %.200s accounts for %s of that.",
                 text_of_count(figures->waits).text, plural(figures->waits),
                 text_of_ns((double)finding.cost_ns).text, 100 * finding.share,
                 text_of_ns((double)figures->gpu.span_ns).text, finding.site,
                 text_of_ns((double)figures->wait.ns).text);
}

void launch_bound_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    struct gt_finding finding = findings_on_gpu(id, rank, figures->idle_short_ns);
    if (!is_launch_bound(snapshot, figures))
        return;

    finding.advice = "Launch less often: capture the loop in a CUDA or HIP graph, fuse small "
                     "kernels (torch.compile, fused optimizers), or use larger batches. A profiler "
                     "slows launches too, so confirm the gain without one.";
    findings_add(snapshot, finding,
                 "The GPU finishes its work faster than it is given more: %s gaps of %s on average "
                 "add up to %s, %.0f%% of its %s. The median kernel or copy takes %s.",
                 text_of_count(figures->short_gaps).text,
                 text_of_ns((double)finding.cost_ns / (double)figures->short_gaps).text,
                 text_of_ns((double)finding.cost_ns).text, 100 * finding.share,
                 text_of_ns((double)figures->gpu.span_ns).text,
                 text_of_ns((double)figures->median_work_ns).text);
}

static void list_suspects(const struct profile *profile, char *out, size_t size)
{
    const struct named_time *top = profile->figures.in_long_gaps;
    int64_t min_ns = profile->figures.idle_long_ns / SUSPECT_DIVISOR;
    for (int i = 0; i < PROFILE_TOP && top[i].name && top[i].ns >= min_ns; i++) {
        size_t used = strlen(out);
        snprintf(out + used, size - used, "%s%.120s (%s)", i ? ", " : " The host was in ",
                 profile_text(profile, top[i].name), text_of_ns((double)top[i].ns).text);
    }
}

static const char *advice_for(const struct profile_figures *figures)
{
    if (figures->idle_queued_ns > figures->gpu.idle_ns / 2)
        return "The work was launched in time, but did not start. Look for what else holds it: "
               "another process on the GPU, a host callback, or a wait for another GPU.";
    if (figures->long_gaps)
        return "Shorten what the host does in the gaps, or do it beside the GPU's work: prefetch "
               "input on more workers, and take logging, checkpoints and set-up out of the loop. "
               "If the gaps are start-up, leave them out with --from or --steps.";
    return "Give the GPU more at a time: larger batches, or independent work on other streams.";
}

/* If the GPU is mostly idle, the cost includes the idle time that the other two did not report. */
void gpu_underutilized_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    const struct gt_gpu_time *gpu = &figures->gpu;
    double busy = gpu->span_ns ? (double)gpu->busy_ns / (double)gpu->span_ns : 1;
    bool is_low = busy < snapshot->thresholds.gpu_busy;

    int64_t cost_ns = figures->idle_long_ns + (is_low ? figures->idle_queued_ns : 0);
    cost_ns += is_low && !is_launch_bound(snapshot, figures) ? figures->idle_short_ns : 0;
    cost_ns += is_low && !waits_too_much(snapshot, figures) ? figures->idle_after_wait_ns : 0;
    struct gt_finding finding = findings_on_gpu(id, rank, cost_ns);
    if (!is_low && finding.share <= snapshot->thresholds.host_wait)
        return;

    struct phrase gaps =
        phrase_if(figures->long_gaps, " %s gap%s of over %.0f us account%s for %s.",
                  text_of_count(figures->long_gaps).text, plural(figures->long_gaps),
                  (double)SHORT_GAP_NS / NS_PER_US, figures->long_gaps == 1 ? "s" : "",
                  text_of_ns((double)figures->idle_long_ns).text);
    char suspects[600] = "";
    list_suspects(&rank->profile, suspects, sizeof suspects);

    finding.site = *suspects ? profile_text(&rank->profile, figures->in_long_gaps[0].name) : NULL;
    finding.advice = advice_for(figures);
    findings_add(snapshot, finding, "The GPU is busy for %.0f%% of its %s.%s%s%s", 100 * busy,
                 text_of_ns((double)gpu->span_ns).text, gaps.text, suspects, *suspects ? "." : "");
}
