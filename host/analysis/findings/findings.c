/* The table of finding rules, and what the rules share. */
#include "analysis/findings/findings.h"

#include <inttypes.h>
#include <stdarg.h>

#include "event/words.h"

/* A rule looks at the ranks' operations, at the whole snapshot, at each kernel's lanes, at each
 * rank's time, or at each site. Those that explain waiting come before those that would otherwise
 * count it. */
static const struct rule {
    const char *id;
    const char *category;
    ranks_rule *across_ranks;
    job_rule *on_job;
    kernel_rule *in_kernel;
    rank_rule *on_rank;
    site_rule *at_site;
    bool explains_waits;
} rules[] = {
    {"straggler", "parallelism", .across_ranks = straggler_across_ranks, .explains_waits = true},
    {"slow_channel", "parallelism", .across_ranks = slow_channel_across_ranks,
     .explains_waits = true},
    {"collective_mismatch", "parallelism", .across_ranks = collective_mismatch_across_ranks,
     .explains_waits = true},
    {"hang", "parallelism", .across_ranks = hang_across_ranks, .on_job = hang_in_lanes,
     .explains_waits = true},
    {"exposed_communication", "parallelism", .on_rank = exposed_communication_on_rank},
    {"lane_imbalance", "parallelism", .in_kernel = lane_imbalance_in_kernel,
     .explains_waits = true},
    {"memory_transfer", "memory", .in_kernel = memory_transfer_in_kernel,
     .on_rank = memory_transfer_on_rank, .explains_waits = true},
    {"synchronization", "runtime", .in_kernel = synchronization_in_kernel,
     .on_rank = synchronization_on_rank},
    {"launch_bound", "runtime", .on_rank = launch_bound_on_rank},
    {"gpu_underutilized", "parallelism", .on_rank = gpu_underutilized_on_rank},
    {"module_load", "runtime", .on_rank = module_load_on_rank},
    {"module_compile", "runtime", .on_rank = module_compile_on_rank},
    {"degradation", "runtime", .on_rank = degradation_on_rank},
    {"error_rate", "runtime", .at_site = error_rate_at_site},
    {"high_variance", "kernel", .at_site = high_variance_at_site},
    {"computation", "kernel", .in_kernel = computation_in_kernel, .on_rank = computation_on_rank},
};

static const struct rule *rule_of(const char *id)
{
    const struct rule *rule = rules;
    while (rule + 1 < rules + COUNT_OF(rules) && rule->id != id)
        rule++;
    return rule;
}

void findings_add(gt_snapshot *snapshot, struct gt_finding finding, const char *evidence, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, evidence);
    vsnprintf(text, sizeof text, evidence, arguments);
    va_end(arguments);

    finding.evidence = snapshot_name(snapshot, text);
    finding.category = rule_of(finding.id)->category;
    snapshot_add(snapshot, &snapshot->findings, finding);
}

static struct gt_finding on_rank(const char *id, const struct rank_row *rank, int64_t cost_ns,
                                 int64_t of_ns)
{
    return (struct gt_finding){.id = id,
                               .severity = "warning",
                               .rank = rank->process.rank,
                               .host = rank->process.host,
                               .lane = -1,
                               .channel = -1,
                               .cost_ns = (uint64_t)MAX(cost_ns, 0),
                               .share =
                                   of_ns > 0 && cost_ns > 0 ? (double)cost_ns / (double)of_ns : 0};
}

struct gt_finding findings_on_gpu(const char *id, const struct rank_row *rank, int64_t cost_ns)
{
    return on_rank(id, rank, cost_ns, rank->profile.figures.gpu.span_ns);
}

struct gt_finding findings_on_host(const char *id, const struct rank_row *rank, int64_t cost_ns)
{
    return on_rank(id, rank, cost_ns, rank->profile.figures.timeline_ns);
}

/* A straggler does not wait for itself. */
double findings_waits_ns(const gt_snapshot *snapshot, int64_t rank, const char *kernel)
{
    double late_ns = 0;
    double others_ns = 0;
    vector_each (&snapshot->findings, const struct gt_finding, finding) {
        if (finding->id == rules[0].id)
            late_ns = finding->rank == rank ? late_ns : MAX(late_ns, (double)finding->cost_ns);
        else if (rule_of(finding->id)->explains_waits &&
                 (!kernel || !finding->kernel || finding->kernel == kernel))
            others_ns += (double)finding->cost_ns;
    }
    return late_ns + others_ns;
}

const struct kernel_row *findings_kernel(const gt_snapshot *snapshot, struct lane_rows kernel)
{
    vector_each (&snapshot->kernels, const struct kernel_row, row)
        if (row->first_lane == kernel.first)
            return row;
    return NULL;
}

const struct stage_row *findings_longest_stage(const struct kernel_row *kernel,
                                               gt_site_class site_class)
{
    for (size_t i = 0; kernel && i < kernel->stages.count; i++)
        if (vector_at(&kernel->stages, struct stage_row, i)->site_class == site_class)
            return vector_at(&kernel->stages, struct stage_row, i);
    return NULL;
}

const struct gt_statistics *findings_largest_of_type(const gt_snapshot *snapshot,
                                                     gt_operation_type type)
{
    vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site)
        if (!text_compare(site->row.type, operation_words[type]))
            return &site->row;
    return NULL;
}

static void name_gpu(const struct device *device, char *out, size_t size)
{
    snprintf(out, size, "%" PRId64 "%s%.32s", device->key.ordinal,
             device->pci_address ? " at " : "", device->pci_address ? device->pci_address : "");
}

struct gt_finding findings_blame(gt_snapshot *snapshot, const char *id, const struct rank *rank)
{
    struct gt_finding finding = {
        .id = id, .rank = rank ? rank->global : -1, .lane = -1, .channel = -1};
    if (rank)
        finding.host = snapshot_name(snapshot, rank->process->host);
    if (rank && rank->device) {
        char gpu[64];
        name_gpu(rank->device, gpu, sizeof gpu);
        finding.gpu = snapshot_name(snapshot, gpu);
    }
    return finding;
}

struct rank_name findings_name_rank(const struct rank *rank, bool starts_sentence)
{
    char gpu[64] = "";
    if (rank->device)
        name_gpu(rank->device, gpu, sizeof gpu);

    struct rank_name name;
    snprintf(name.text, sizeof name.text, "%cank %" PRId64 " (host %.100s%s%s)",
             starts_sentence ? 'R' : 'r', rank->global,
             rank->process->host ? rank->process->host : "unknown", *gpu ? ", GPU " : "", gpu);
    return name;
}

void findings_across_ranks(gt_snapshot *snapshot, const struct ranks *ranks)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (rule->across_ranks)
            rule->across_ranks(snapshot, rule->id, ranks);
}

void findings_derive(gt_snapshot *snapshot)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        size_t first = snapshot->findings.count;
        if (rule->on_job)
            rule->on_job(snapshot, rule->id);
        for (struct lane_rows rest = lane_rows_all(snapshot), kernel;
             rule->in_kernel && lane_rows_next(&rest, SAME_KERNEL, &kernel);)
            rule->in_kernel(snapshot, rule->id, kernel);

        vector_each (&snapshot->ranks, const struct rank_row, rank)
            if (rule->on_rank)
                rule->on_rank(snapshot, rule->id, rank);
        findings_fold_ranks(snapshot, first);

        vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site)
            if (rule->at_site)
                rule->at_site(snapshot, rule->id, site);
    }
}
