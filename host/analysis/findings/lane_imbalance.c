/* The `lane_imbalance` finding: one lane does much more work than others of its role. */
#include <inttypes.h>

#include "analysis/findings/findings.h"

/* The busiest lane must work this many times as long as the mean of its peers, and evening the work
 * out must save this share of its lifetime. */
static const double MIN_RATIO = 1.25;
static const double MIN_SHARE = 0.05;

/* With more than this share of the records lost, a lane may only seem to have little work. */
static const double MAX_LOST = 0.01;

/* A lane that is in the middle of a stage has been working since its last span ended. */
static struct lane_totals totals_so_far(struct lane_rows lane)
{
    struct lane_totals totals = lane_rows_totals(lane);
    struct open_work open = lane.first->open;
    if (open.until_ns != open.since_ns && open.until_ns > totals.last_ns) {
        totals.self_ns[GT_SITE_WORK] +=
            (double)(open.until_ns - MAX(open.since_ns, totals.last_ns));
        totals.last_ns = open.until_ns;
    }
    return totals;
}

/* Returns the work for each claim, since a lane is not busier for being used by more writers. */
static double work_ns(struct lane_rows lane)
{
    return totals_so_far(lane).self_ns[GT_SITE_WORK] / (double)MAX(lane.first->row.claims, 1);
}

static struct lane_rows find_busiest(struct lane_rows role)
{
    struct lane_rows busiest;
    lane_rows_next(&role, SAME_LANE, &busiest);
    for (struct lane_rows lane; lane_rows_next(&role, SAME_LANE, &lane);)
        if (work_ns(lane) > work_ns(busiest))
            busiest = lane;
    return busiest;
}

static const char *main_stage(struct lane_rows lane)
{
    const struct gt_statistics *largest = NULL;
    for (const struct statistics_row *next = lane.first; next != lane.end; next++)
        if (next->row.site_class == GT_SITE_WORK &&
            (!largest || next->row.self_ns > largest->self_ns))
            largest = &next->row;
    return largest ? largest->name : NULL;
}

static void report(gt_snapshot *snapshot, const char *id, struct lane_rows busiest, size_t peers,
                   double peer_mean_ns, double cost_ns)
{
    const struct gt_statistics *row = &busiest.first->row;
    double claims = (double)MAX(row->claims, 1);

    struct phrase place =
        phrase_if(row->sm >= 0, " (block %" PRId64 ", SM %" PRId64 ")", row->block, row->sm);

    struct gt_finding finding =
        findings_at_site(id, row->rank, row->kernel, main_stage(busiest), saturate(cost_ns));
    finding.lane = row->lane;
    finding.advice = "Even out the work: use smaller tasks, or let lanes take them from a shared "
                     "queue. If this lane is meant to differ, give it its own GT_ROLE.";
    findings_add(snapshot, finding,
                 "Lane %" PRId64
                 "%s of %s worked for %s, most of all in %.200s, against a mean of %s "
                 "on the %zu other %.200s%slane%s.",
                 row->lane, place.text, row->kernel ? row->kernel : "the kernel",
                 text_of_ns(work_ns(busiest) * claims).text,
                 finding.site ? finding.site : "a span that is still open",
                 text_of_ns(peer_mean_ns * claims).text, peers, row->role ? row->role : "",
                 row->role ? " " : "", plural(peers));
}

/* Only lanes that ran beside the busiest one could have taken some of its work. */
static void check_role(gt_snapshot *snapshot, const char *id, struct lane_rows role)
{
    struct lane_rows busiest = find_busiest(role);
    struct lane_totals its = totals_so_far(busiest);

    size_t peers = 0;
    double peer_sum_ns = 0;
    for (struct lane_rows lane; lane_rows_next(&role, SAME_LANE, &lane);) {
        struct lane_totals totals = totals_so_far(lane);
        if (lane.first != busiest.first && totals.first_ns < its.last_ns &&
            totals.last_ns > its.first_ns) {
            peers++;
            peer_sum_ns += work_ns(lane);
        }
    }
    if (peers == 0)
        return;

    double max_ns = work_ns(busiest);
    double peer_mean_ns = peer_sum_ns / (double)peers;
    double even_ns = (peer_sum_ns + max_ns) / (double)(peers + 1);
    double cost_ns = (max_ns - even_ns) * (double)MAX(busiest.first->row.claims, 1);
    if (max_ns > MIN_RATIO * peer_mean_ns &&
        cost_ns > MIN_SHARE * (double)(its.last_ns - its.first_ns))
        report(snapshot, id, busiest, peers, peer_mean_ns, cost_ns);
}

void lane_imbalance_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows kernel)
{
    const struct gt_loss *loss = &snapshot->loss;
    if ((double)(loss->dropped + loss->invalid + loss->over_limit) >
        MAX_LOST * (double)loss->delivered)
        return;

    for (struct lane_rows role; lane_rows_next(&kernel, SAME_ROLE, &role);)
        check_role(snapshot, id, role);
}
