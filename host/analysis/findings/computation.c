/* The `computation` finding: the stage that limits a kernel, or the kernel with most of the work.
 */
#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"
#include "base/io/short_name.h"

/* Returns the stage's time that earlier findings, such as variance or an uneven lane, account for.
 */
static double explained_ns(const gt_snapshot *snapshot, struct lane_rows kernel, const char *stage)
{
    double total_ns = 0;
    vector_each (&snapshot->findings, const struct gt_finding, finding)
        if ((finding->rank < 0 || finding->rank == kernel.first->row.rank) &&
            finding->site == stage && finding->kernel == kernel.first->row.kernel)
            total_ns += (double)finding->cost_ns;
    return total_ns;
}

/* Returns the role that spends the most of its time in the stage. */
static const struct role_row *role_running(const gt_snapshot *snapshot,
                                           const struct kernel_row *kernel, const char *stage)
{
    const struct role_row *found = NULL;
    uint64_t most_ns = 0;
    EACH_ROLE (snapshot, kernel, role) {
        for (const struct statistics_row *row = role->first_lane; row != role->end_lane; row++) {
            if (row->row.name == stage && (!found || row->row.self_ns > most_ns)) {
                found = role;
                most_ns = row->row.self_ns;
            }
        }
    }
    return found;
}

/* Says why the stage with more of the critical path, or else with more time, is not the answer. */
static void describe_rival(const gt_snapshot *snapshot, const struct kernel_row *kernel,
                           const struct stage_row *stage, char *out, size_t out_size)
{
    const struct stage_row *rival = findings_longest_stage(kernel, GT_SITE_WORK);
    bool has_more_path = false;
    vector_each (&kernel->stages, const struct stage_row, other) {
        if (other->site_class == GT_SITE_WORK &&
            other->path_ns > (has_more_path ? rival : stage)->path_ns) {
            rival = other;
            has_more_path = true;
        }
    }

    *out = '\0';
    EACH_WHAT_IF (snapshot, kernel, what_if)
        if (rival != stage && what_if->site == rival->name && what_if->factor == WHAT_IF_FACTOR)
            snprintf(out, out_size, " %.60s has more %s, but halving it would save %s.",
                     rival->name, has_more_path ? "of the path" : "time in all",
                     what_if->gain_ns
                         ? phrase_of("only %s", text_of_ns((double)what_if->gain_ns).text).text
                         : "nothing");
}

static const char *advice_for(const struct kernel_row *kernel, const struct stage_row *stage,
                              const struct role_row *role)
{
    if (stage->is_serial)
        return "Shorten this stage, or let several lanes run it at once. More lanes alone will "
               "not help.";
    if (kernel->limit.no_estimate)
        return "Spans inside this stage will show where its time goes.";
    if (kernel->role_count > 1 || role->time.utilization < 0.5)
        return "Speed up this stage first, or split it so that more lanes share it. Spans inside "
               "it will show where its time goes.";
    return "Speed up this stage first. Spans inside it will show where its time goes.";
}

/* The cost is the stage's time on the critical path, less what is already explained. */
void computation_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows lanes)
{
    const struct kernel_row *kernel = findings_kernel(snapshot, lanes);
    const struct stage_row *stage = kernel && kernel->limit.kind == LIMIT_STAGE
                                        ? kernel_stage(kernel, kernel->limit.stage)
                                        : NULL;
    const struct role_row *role = stage ? role_running(snapshot, kernel, stage->name) : NULL;
    if (!role)
        return;

    const struct limit *limit = &kernel->limit;
    const struct gt_role_time *time = &role->time;
    double traced_ns = (double)time->work_ns + (double)time->wait_ns + (double)time->idle_ns;
    char rival[EVIDENCE_BYTES];
    describe_rival(snapshot, kernel, stage, rival, sizeof rival);

    struct gt_finding finding =
        findings_at_site(id, kernel->time.rank, kernel->time.kernel, stage->name,
                         saturate(stage->path_ns - explained_ns(snapshot, lanes, stage->name)));
    finding.severity = "info";
    finding.advice = advice_for(kernel, stage, role);
    findings_add(snapshot, finding,
                 "The %s stage of %.60s is %.200s%s: %.0f%% of %s, in %s spans of %s on average. "
                 "Work fills %.0f%% of the traced time of %s.%s",
                 limit->advised.site ? "limiting" : "slowest", kernel_name(kernel), stage->name,
                 stage->is_serial ? ", which lanes run one at a time" : "",
                 percent_of_kernel(kernel, stage->path_ns),
                 limit->was_replayed     ? "the critical path"
                 : limit->is_traced_time ? "the busiest lane's traced time"
                                         : "the busiest lane's time",
                 text_of_count(stage->count).text,
                 text_of_ns(stage->total_ns / (double)stage->count).text,
                 100 * (double)time->work_ns / MAX(traced_ns, 1), phrase_of_role(role).text, rival);
}

/* A kernel with lanes may be spinning. Its duration cannot show that, so its stages are judged. */
static bool has_lanes(const struct profile *profile, profile_name kernel)
{
    vector_each (&profile->tables[PROFILE_LAUNCHES], const struct launch_row, launch)
        if (launch->name == kernel)
            return true;
    return false;
}

/* Says nothing if most work belongs to no operator, as when it is replayed from graphs. */
static struct phrase largest_operator(const struct profile *profile)
{
    const struct operator_row *top = NULL;
    int64_t total_ns = 0;
    vector_each (&profile->tables[PROFILE_OPERATORS], const struct operator_row, row) {
        if (!row->is_operator || row->dims)
            continue;
        total_ns = sum_ns(total_ns, row->time.self_gpu_ns);
        top = !top || row->time.self_gpu_ns > top->time.self_gpu_ns ? row : top;
    }
    return phrase_if(top && total_ns > profile->figures.gpu.compute_ns / 2,
                     " The operator with the most GPU time of its own is %s (%s).",
                     short_name(profile_text(profile, top->name)).text,
                     text_of_ns((double)top->time.self_gpu_ns).text);
}

void computation_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    const struct gt_gpu_time *gpu = &rank->profile.figures.gpu;
    struct named_time top = rank->profile.figures.kernel;
    if (!top.name || has_lanes(&rank->profile, top.name) || findings_lack_work(snapshot, rank) ||
        (double)gpu->compute_ns < snapshot->thresholds.computation * (double)gpu->span_ns)
        return;

    struct gt_finding finding = findings_on_gpu(id, rank, top.ns);
    finding.severity = "info";
    finding.site = profile_text(&rank->profile, top.name);
    finding.advice =
        findings_path_is_hosts(snapshot)
            ? "The critical path is mostly the host's, so faster kernels will gain little until "
              "the host keeps ahead. Start with the host's spans on the path."
            : "The GPU is mostly computing, so the gain is in the kernels: start with the largest.";
    findings_add(snapshot, finding,
                 "Compute fills %.0f%% of the GPU's %s. The largest part is %s (%.0f%% of it).%s",
                 100 * (double)gpu->compute_ns / (double)gpu->span_ns,
                 text_of_ns((double)gpu->span_ns).text, short_name(finding.site).text,
                 100 * (double)top.ns / (double)gpu->compute_ns,
                 largest_operator(&rank->profile).text);
}
