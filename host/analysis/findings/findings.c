/* Runs the rules of rules.h over a snapshot, and has the helpers with which they make findings. */
#include "analysis/findings/findings.h"

#include "event/words.h"

#define RULE_ROW(id, category, traits, checks) {id, category, traits, checks},
#define CHECK_FIELD(scope, function) .scope = (function),

static const struct rule {
    const char *id;
    const char *category;
    unsigned traits;
    across_ranks_check *across_ranks;
    on_job_check *on_job;
    in_kernel_check *in_kernel;
    on_rank_check *on_rank;
    at_site_check *at_site;
} rules[] = {RULES(RULE_ROW, CHECK_FIELD)};

static const struct rule *rule_of(const struct gt_finding *finding)
{
    static const struct rule unknown;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (!strcmp(rule->id, finding->id))
            return rule;
    return &unknown;
}

bool finding_has(const struct gt_finding *finding, unsigned traits)
{
    return rule_of(finding)->traits & traits;
}

void findings_add(gt_snapshot *snapshot, struct gt_finding finding, const char *evidence, ...)
{
    char text[EVIDENCE_BYTES];
    FORMAT_INTO(text, evidence);
    finding.evidence = snapshot_name(snapshot, text);

    finding.category = rule_of(&finding)->category;
    snapshot_add(snapshot, &snapshot->findings, finding);
}

struct gt_finding findings_at_site(const char *id, int64_t rank, const char *kernel,
                                   const char *site, uint64_t cost_ns)
{
    return (struct gt_finding){.id = id,
                               .severity = "warning",
                               .rank = rank,
                               .kernel = kernel,
                               .site = site,
                               .lane = -1,
                               .channel = -1,
                               .cost_ns = cost_ns};
}

struct gt_finding findings_blame(gt_snapshot *snapshot, const char *id, const struct rank *rank)
{
    struct gt_finding finding = findings_at_site(id, rank ? rank->global : -1, NULL, NULL, 0);
    if (rank) {
        finding.host = snapshot_name(snapshot, rank->process->host);
        finding.gpu = snapshot_name_gpu(snapshot, rank);
    }
    return finding;
}

static struct gt_finding on_rank(const char *id, const struct rank_row *rank, int64_t cost_ns,
                                 int64_t of_ns)
{
    struct gt_finding finding =
        findings_at_site(id, rank->process.rank, NULL, NULL, (uint64_t)MAX(cost_ns, 0));
    finding.host = rank->process.host;
    finding.share = of_ns > 0 ? (double)finding.cost_ns / (double)of_ns : 0;
    return finding;
}

/* This stands in a finding's `gpu` while its cost is a sum over several GPUs. */
static const char every_gpu[] = "every GPU";

struct gt_finding findings_on_gpu(const char *id, const struct rank_row *rank, int64_t cost_ns)
{
    struct gt_finding finding = on_rank(id, rank, cost_ns, rank->profile.figures.gpu.span_ns);
    finding.gpu = rank->profile.tables[PROFILE_GPUS].count > 1 ? every_gpu : NULL;
    return finding;
}

/* A rank's GPUs run side by side, so what they lose costs the run their mean, and not their sum. */
static void check_rank(gt_snapshot *snapshot, const struct rule *rule, const struct rank_row *rank)
{
    size_t first = snapshot->findings.count;
    size_t gpus = rank->profile.tables[PROFILE_GPUS].count;
    rule->on_rank(snapshot, rule->id, rank);

    for (size_t i = first; gpus > 1 && i < snapshot->findings.count; i++) {
        struct gt_finding *finding = vector_at(&snapshot->findings, struct gt_finding, i);
        if (finding->gpu != every_gpu)
            continue;

        char text[EVIDENCE_BYTES + 64];
        snprintf(text, sizeof text, "%s These times are sums over %zu GPUs.",
                 finding->evidence ? finding->evidence : "", gpus);
        finding->evidence = snapshot_name(snapshot, text);
        finding->cost_ns /= gpus;
        finding->gpu = NULL;
    }
}

struct gt_finding findings_on_host(const char *id, const struct rank_row *rank, int64_t cost_ns)
{
    return on_rank(id, rank, cost_ns, rank->profile.figures.timeline_ns);
}

/* Only the costliest straggler counts, and not for its own rank, which does not wait for itself. */
double findings_waits_ns(const gt_snapshot *snapshot, int64_t rank, const char *kernel)
{
    double late_ns = 0;
    double others_ns = 0;
    vector_each (&snapshot->findings, const struct gt_finding, finding) {
        unsigned traits = rule_of(finding)->traits;
        if ((traits & DELAYS_PEERS) && finding->rank != rank)
            late_ns = MAX(late_ns, (double)finding->cost_ns);
        if ((traits & EXPLAINS_WAITS) &&
            (!kernel || !finding->kernel || finding->kernel == kernel) &&
            !finding_is_beside_limit(snapshot, finding))
            others_ns += (double)finding->cost_ns;
    }
    return late_ns + others_ns;
}

bool findings_path_is_hosts(const gt_snapshot *snapshot)
{
    return snapshot->path_parts_ns[GT_PATH_HOST] > snapshot->path_length_ns / 2;
}

const struct kernel_row *findings_kernel(const gt_snapshot *snapshot, struct lane_rows lanes)
{
    vector_each (&snapshot->kernels, const struct kernel_row, row)
        if (row->first_lane == lanes.first)
            return row;
    return NULL;
}

const struct stage_row *findings_longest_stage(const struct kernel_row *kernel,
                                               gt_site_class site_class)
{
    if (kernel)
        vector_each (&kernel->stages, const struct stage_row, stage)
            if (stage->site_class == site_class)
                return stage;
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
                check_rank(snapshot, rule, rank);
        findings_fold_ranks(snapshot, first);

        vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site)
            if (rule->at_site)
                rule->at_site(snapshot, rule->id, site);
    }
}
