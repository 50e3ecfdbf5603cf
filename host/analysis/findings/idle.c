/* The findings on why a GPU stands idle: `synchronization`, `launch_bound` and `gpu_underutilized`.
 * Each idle moment is the cost of one of them at most. */
#include <math.h>
#include <string.h>

#include "analysis/findings/findings.h"
#include "base/io/short_name.h"
#include "event/words.h"

enum {
    MIN_GAPS = 5,         /* fewer short gaps are chance, and do not make a GPU launch-bound */
    SUSPECT_DIVISOR = 10, /* a host span is named if it fills a tenth of the gaps */
    SELF_DIVISOR = 50     /* or if its self time is a fiftieth */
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

/* Names the spans that have at least `min_ns`, in a sentence that `opening` starts. */
static struct phrase list_spans(const struct profile *profile, const char *opening,
                                const struct named_time *top, int64_t min_ns)
{
    struct phrase list = {""};
    for (int i = 0; i < PROFILE_TOP && top[i].name && top[i].ns >= min_ns; i++)
        list = phrase_of("%s%s%s (%s)", list.text, i ? ", " : opening,
                         short_name(profile_text(profile, top[i].name)).text,
                         text_of_ns((double)top[i].ns).text);
    return phrase_if(*list.text, "%s.", list.text);
}

static bool lacks_launches(const struct profile_figures *figures)
{
    return figures->idle.unknown_ns - figures->missing.idle_ns >
           (figures->gpu.idle_ns - figures->missing.idle_ns) / 2;
}

#define NO_LAUNCHES \
    " The trace does not show when the work was launched, so the cause is not certain."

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
                 "add up to %s, %.0f%% of its %s. The median kernel or copy takes %s.%s%s",
                 text_of_count(figures->short_gaps).text,
                 text_of_ns((double)finding.cost_ns / (double)figures->short_gaps).text,
                 text_of_ns((double)finding.cost_ns).text, 100 * finding.share,
                 text_of_ns((double)figures->gpu.span_ns).text,
                 text_of_ns((double)figures->median_work_ns).text,
                 list_spans(&rank->profile, " The host's self time in the gaps is most in ",
                            figures->self_in_short_gaps, figures->idle_short_ns / SELF_DIVISOR)
                     .text,
                 lacks_launches(figures) ? NO_LAUNCHES : "");
}

/* The spans that launch nothing say more, if there are such, than the innermost ones. */
static struct phrase describe_long_gaps(const struct profile *profile, const char **site)
{
    const struct profile_figures *figures = &profile->figures;
    int64_t min_ns = figures->idle_long_ns / SUSPECT_DIVISOR;
    int64_t named_ns = 0;
    for (int i = 0; i < PROFILE_TOP && figures->in_long_gaps[i].ns >= min_ns; i++)
        named_ns = sum_ns(named_ns, figures->in_long_gaps[i].ns);

    bool is_explained = named_ns > figures->idle_long_ns / 2;
    bool is_repeat =
        !is_explained && figures->in_long_gaps->name == figures->self_in_long_gaps->name;
    struct phrase outer = list_spans(profile, " The host was in ", figures->in_long_gaps,
                                     is_repeat ? INT64_MAX : min_ns);
    struct phrase inner =
        list_spans(profile, " The host's self time in them is most in ", figures->self_in_long_gaps,
                   figures->idle_long_ns / SELF_DIVISOR);
    *site = *outer.text   ? profile_text(profile, figures->in_long_gaps->name)
            : *inner.text ? profile_text(profile, figures->self_in_long_gaps->name)
                          : NULL;
    return phrase_of(" %s gap%s of over %.0f us account%s for %s.%s%s",
                     text_of_count(figures->long_gaps).text, plural(figures->long_gaps),
                     (double)SHORT_GAP_NS / NS_PER_US, figures->long_gaps == 1 ? "s" : "",
                     text_of_ns((double)figures->idle_long_ns).text, outer.text,
                     is_explained ? "" : inner.text);
}

static struct phrase describe_held_work(const struct profile *profile)
{
    const struct profile_figures *figures = &profile->figures;
    const struct gap_row *gap = &figures->longest_queued;
    struct phrase host = phrase_if(gap->host_is_call && gap->host.ns > gap->duration_ns / 2,
                                   ", while the host was in %s",
                                   short_name(profile_text(profile, gap->host.name)).text);
    struct phrase longest =
        phrase_if(gap->next, " %s lasts %s, before %s on %s%s.",
                  figures->held_gaps > 1 ? "The longest" : "The gap",
                  text_of_ns((double)gap->duration_ns).text,
                  short_name(profile_text(profile, gap->next)).text,
                  short_name(profile_text(profile, gap->stream)).text, host.text);
    return phrase_of(" For %s, in %s gap%s, work had been launched but did not start.%s",
                     text_of_ns((double)figures->idle_held_ns).text,
                     text_of_count(figures->held_gaps).text, plural(figures->held_gaps),
                     longest.text);
}

/* The parts of the idle time that `gpu_underutilized` may be left with. */
enum { LONG_GAPS, HELD, QUEUED, SHORT_GAPS, AFTER_WAITS, SETUP, EDGES, IDLE_PARTS };

static struct phrase describe_part(const struct profile *profile, int part, int64_t ns,
                                   const char **site)
{
    const struct profile_figures *figures = &profile->figures;
    struct short_text time = text_of_ns((double)ns);
    switch (part) {
    case LONG_GAPS:
        return describe_long_gaps(profile, site);
    case HELD:
        return describe_held_work(profile);
    case QUEUED:
        return phrase_of(" %s is in %s short gaps before work that was already queued.", time.text,
                         text_of_count(figures->queued_gaps - figures->held_gaps).text);
    case SHORT_GAPS:
        return phrase_of(" %s is in %s shorter gap%s before launches.", time.text,
                         text_of_count(figures->short_gaps).text, plural(figures->short_gaps));
    case AFTER_WAITS:
        return phrase_of(" %s follows waits for the GPU, most of all in %s.", time.text,
                         short_name(profile_text(profile, figures->wait.name)).text);
    case EDGES:
        *site = profile_text(profile, figures->self_in_edges->name);
        return phrase_of(" Before that time or after it, it is idle for %s.%s", time.text,
                         list_spans(profile, " The host's self time then is most in ",
                                    figures->self_in_edges, figures->edges_ns / SELF_DIVISOR)
                             .text);
    default:
        return phrase_of(" %s is spent loading or compiling modules, or capturing graphs.",
                         time.text);
    }
}

/* Gaps no longer than this on average are the framework's overhead, and not one slow task. */
#define OVERHEAD_GAP_NS NS_PER_MS

#define IN_CALLS_ADVICE                                                                            \
    "The host is held up inside CUDA or HIP. A first call loads code and libraries, so warm up "   \
    "before recording, or leave the start out with --from or --steps. If it recurs, reuse memory " \
    "rather than allocate and free it."

static const char *advice_for(const struct profile_figures *figures, int part)
{
    static const char *const advice[IDLE_PARTS] = {
        [LONG_GAPS] = "Shorten what the host does in the gaps, or do it beside the GPU's work: "
                      "prefetch input on more workers, and take logging, checkpoints and set-up "
                      "out of the loop. If the gaps are start-up, leave them out with --from or "
                      "--steps.",
        [HELD] = "The work was launched in time. Look for what else holds it: work that was "
                 "launched before the trace began, another process on the GPU, a host callback, "
                 "or a wait for another GPU.",
        [QUEUED] = "The kernels are so short that the GPU's own pause between them counts. Fuse "
                   "them, or use larger batches.",
        [SHORT_GAPS] = "The host is slower than the GPU. Do less for each launch: capture the loop "
                       "in a CUDA or HIP graph, fuse operators (torch.compile, fused optimizers), "
                       "or use larger batches. A profiler slows the host too, so confirm the gain "
                       "without one.",
        [AFTER_WAITS] = "Let the host run ahead of the GPU: keep values on the device, and order "
                        "streams with events.",
        [SETUP] = "Load, compile and capture once, before the loop. If this is start-up, leave "
                  "it out with --from or --steps.",
    };

    if (part == HELD && figures->held_for_streams_ns > figures->idle_held_ns / 2)
        return "The work was launched in time, but waits for work on another GPU or stream. Give "
               "each GPU something to do meanwhile, as by cutting the batch into micro-batches.";
    if (part == HELD && figures->held_in_graphs_ns > figures->idle_held_ns / 2)
        return "The work is a graph's. Look in the graph for a host callback or a wait for another "
               "GPU, and for another process on the GPU. To rule out a profiler that records only "
               "a part of a graph, record once with graphs turned off.";
    if (part == EDGES)
        return figures->edges_in_calls_ns > figures->edges_ns / 2 ? IN_CALLS_ADVICE
                                                                  : advice[LONG_GAPS];
    if (part != LONG_GAPS)
        return advice[part];
    if (gpu_clock_is_unusable(&figures->clock))
        return "Get a trace whose clocks agree first, since it will show the cause.";
    if (lacks_launches(figures))
        return "Look at what the host does in the gaps. A trace that has its calls and spans as "
               "well will name them.";
    if (figures->idle_long_in_calls_ns > figures->idle_long_ns / 2)
        return IN_CALLS_ADVICE;

    bool is_overhead = figures->idle_long_ns / (int64_t)figures->long_gaps < OVERHEAD_GAP_NS &&
                       figures->in_long_gaps[0].ns < figures->idle_long_ns / 2;
    return advice[is_overhead ? SHORT_GAPS : LONG_GAPS];
}

static bool sets_up_too_long(const gt_snapshot *snapshot, const struct profile *profile)
{
    double timeline_ns = (double)profile->figures.timeline_ns;
    int64_t compiling_ns =
        profile_covered_ns(profile, operation_words[GT_OPERATION_MODULE_COMPILE], ORIGIN_HOST);
    return (double)profile->figures.loading_ns > snapshot->thresholds.module_load * timeline_ns ||
           (double)compiling_ns > snapshot->thresholds.module_compile * timeline_ns;
}

/* Every trace has some idle time at its edges. Like the other times, this is a sum over the GPUs.
 */
static int64_t edges_that_matter_ns(const gt_snapshot *snapshot, const struct profile *profile)
{
    double ns = (double)profile->figures.edges_ns * (double)profile->tables[PROFILE_GPUS].count;
    bool matters =
        ns > snapshot->thresholds.host_wait * (ns + (double)profile->figures.gpu.span_ns);
    return matters && !sets_up_too_long(snapshot, profile) ? (int64_t)fmin(ns, 0x1p62) : 0;
}

/* The cost is all the idle time that no other finding reports, so that none goes unexplained. */
void gpu_underutilized_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    const struct gt_gpu_time *gpu = &figures->gpu;
    int64_t edges_ns = edges_that_matter_ns(snapshot, &rank->profile);
    int64_t parts_ns[IDLE_PARTS] = {
        [EDGES] = edges_ns,
        [LONG_GAPS] = figures->idle_long_ns,
        [HELD] = figures->idle_held_ns,
        [QUEUED] = figures->idle_queued_ns - figures->idle_held_ns,
        [SHORT_GAPS] = is_launch_bound(snapshot, figures) ? 0 : figures->idle_short_ns,
        [AFTER_WAITS] = waits_too_much(snapshot, figures) ? 0 : figures->idle_after_wait_ns,
        [SETUP] = sets_up_too_long(snapshot, &rank->profile) ? 0 : figures->idle_setup_ns,
    };

    int64_t cost_ns = 0;
    int largest = 0;
    for (int part = 0; part < IDLE_PARTS; part++) {
        cost_ns = sum_ns(cost_ns, parts_ns[part]);
        largest = parts_ns[part] > parts_ns[largest] ? part : largest;
    }

    struct gt_finding finding = findings_on_gpu(id, rank, cost_ns);
    finding.share = cost_ns ? (double)cost_ns / (double)sum_ns(gpu->span_ns, edges_ns) : 0;
    double min_share = snapshot->thresholds.host_wait / (findings_path_is_hosts(snapshot) ? 2 : 1);
    double at_most_busy_ns = (double)gpu->busy_ns + (double)figures->missing.idle_ns;
    bool is_low = at_most_busy_ns < snapshot->thresholds.gpu_busy * (double)gpu->span_ns;
    if (!cost_ns || (!is_low && finding.share <= min_share))
        return;

    char parts[EVIDENCE_BYTES] = "";
    for (int part = 0; part < IDLE_PARTS; part++) {
        const char *site = NULL;
        size_t used = strlen(parts);
        if (parts_ns[part] > cost_ns / SUSPECT_DIVISOR)
            snprintf(parts + used, sizeof parts - used, "%s",
                     describe_part(&rank->profile, part, parts_ns[part], &site).text);
        finding.site = part == largest ? site : finding.site;
    }

    finding.advice = advice_for(figures, largest);
    findings_add(snapshot, finding, "The GPU is busy for %s%.0f%% of its %s.%s%s",
                 findings_lack_work(snapshot, rank) ? "at most " : "",
                 100 * at_most_busy_ns / (double)MAX(gpu->span_ns, 1),
                 text_of_ns((double)gpu->span_ns).text, parts,
                 gpu_clock_is_unusable(&figures->clock)
                     ? " The GPU's clock is faulty, so the gaps may not be real."
                 : lacks_launches(figures) ? NO_LAUNCHES
                                           : "");
}
