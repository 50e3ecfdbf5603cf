/* The findings on faults of a trace: `incomplete_trace` and `clock_mismatch`. */
#include "analysis/findings/findings.h"

static int64_t hole_ns(const struct missing_work *missing)
{
    return sum_ns(missing->idle_ns, missing->outside_ns);
}

static double hole_share(const struct profile_figures *figures)
{
    int64_t whole_ns = sum_ns(figures->gpu.span_ns, figures->missing.outside_ns);
    return whole_ns ? (double)hole_ns(&figures->missing) / (double)whole_ns : 0;
}

bool findings_lack_work(const gt_snapshot *snapshot, const struct rank_row *rank)
{
    const struct missing_work *missing = &rank->profile.figures.missing;
    double limit = snapshot->thresholds.incomplete_trace;
    return hole_share(&rank->profile.figures) > limit ||
           (double)missing->launches > limit * (double)missing->of_launches;
}

struct cause {
    const char *evidence;
    const char *advice;
};

static struct cause likely_cause(const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    const struct missing_work *missing = &figures->missing;
    if (findings_gpu_fault(rank))
        return (struct cause){"A kernel faulted, and work that had not ended by then never did.",
                              "Fix that fault first."};
    if (figures->trace_gaps_ns)
        return (struct cause){"The trace has gaps, in which the GPU's work was not being recorded.",
                              "The report's last section names the gaps. Record again without "
                              "their cause, or choose a part that has none with --from and --to."};
    if (2 * missing->graph_launches > missing->launches)
        return (struct cause){
            2 * missing->partial_graphs > missing->graph_launches
                ? "The likely cause is a profiler that records only some of the kernels of graphs."
                : "The likely cause is a profiler that does not record the kernels of graphs.",
            "Record again with graphs turned off (as by vLLM's --enforce-eager or SGLang's "
            "--disable-cuda-graph), or with a newer CUDA or ROCm, or with `gputap run`."};
    if (missing->launches == missing->of_launches)
        return (struct cause){
            "The likely cause is a profiler that could not record the GPU at all.",
            "Look in the job's log for an error from CUPTI or the ROCm tracer. Another profiler "
            "may have had the GPU, or the profiler may not match the driver. Then record again."};
    if (2 * missing->at_end > missing->launches)
        return (struct cause){"They are the last ones, so the profiler's buffer probably filled.",
                              "Record fewer steps, or choose the part before that with --to or "
                              "--steps."};
    if (2 * missing->at_start > missing->launches)
        return (struct cause){
            "They are the first ones, so the profiler was probably still starting.",
            "Give the profiler warm-up steps, or leave out the start with --from "
            "or --steps."};
    return (struct cause){"The likely cause is a profiler that dropped records.",
                          "Look in the job's log for warnings from the profiler, and record again "
                          "with fewer steps."};
}

void incomplete_trace_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct profile_figures *figures = &rank->profile.figures;
    const struct missing_work *missing = &figures->missing;
    if (!findings_lack_work(snapshot, rank))
        return;

    struct cause cause = likely_cause(rank);
    const char *part = missing->partial_graphs == missing->launches ? "some of "
                       : missing->partial_graphs                    ? "some or all of "
                                                                    : "";
    struct gt_finding finding = findings_on_gpu(id, rank, hole_ns(missing));
    finding.share = hole_share(figures);
    finding.severity = "critical";
    finding.advice = cause.advice;
    findings_add(
        snapshot, finding, "The trace lacks %sthe GPU work of %s of its %s launches%s.%s %s", part,
        text_of_count(missing->launches).text, text_of_count(missing->of_launches).text,
        phrase_if(missing->graph_launches, ", including %s of graphs",
                  text_of_count(missing->graph_launches).text)
            .text,
        phrase_if(finding.cost_ns, " That work may have filled %s in which the GPU seems idle.",
                  text_of_ns((double)finding.cost_ns).text)
            .text,
        cause.evidence);
}

/* It costs the job nothing. A clock that one shift puts right is only mentioned in the report. */
void clock_mismatch_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct gpu_clock_fit *fit = &rank->profile.figures.clock;
    struct gt_finding finding = findings_on_host(id, rank, 0);
    if (!gpu_clock_is_unusable(fit))
        return;

    finding.advice = "The clocks probably drift apart. Choose a shorter part with --steps, or "
                     "record again.";
    findings_add(snapshot, finding,
                 "Work on the GPU starts before its launch, or ends after a wait for it has "
                 "returned. No one shift of the GPU's clock puts that right: it is off by about "
                 "%s. So the causes of idle time and the critical path are left out.",
                 text_of_ns((double)fit->error_ns).text);
}
