/* The `degradation` finding: something that the monitor saw slow down while the job ran. */
#include "analysis/findings/findings.h"
#include "analysis/statistics/alert_notes.h"

static bool is_same(const struct episode *a, const struct episode *b)
{
    return a->name == b->name && a->kind == b->kind && a->kernel == b->kernel;
}

/* All the episodes of one thing make one finding, which tells of the latest. */
static void add_if_latest(gt_snapshot *snapshot, const char *id, const struct rank_row *rank,
                          const struct vector *episodes, const struct episode *latest)
{
    int64_t cost_ns = 0;
    size_t count = 0;
    vector_each (episodes, const struct episode, episode) {
        if (!is_same(episode, latest))
            continue;
        if (episode > latest)
            return;
        cost_ns = sum_ns(cost_ns, episode->cost_ns);
        count++;
    }

    struct gt_finding finding = findings_on_host(id, rank, cost_ns);
    finding.severity = latest->ended ? "info" : "warning";
    finding.share = MIN(finding.share, 1);
    finding.site = latest->name;
    finding.kernel = latest->kernel;
    finding.advice = latest->advice ? latest->advice : "Compare it with the time before.";

    char what[768];
    char often[64] = "";
    episode_describe(latest, what, sizeof what);
    if (count > 1)
        snprintf(often, sizeof often, " It has happened %zu times.", count);
    findings_add(snapshot, finding, "%s. %s%s", what,
                 latest->ended ? "That has ended." : "It has not recovered.", often);
}

void degradation_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    struct vector episodes = {0};
    alert_notes_read(&rank->notes, &snapshot->names, &episodes);
    vector_each (&episodes, const struct episode, episode)
        add_if_latest(snapshot, id, rank, &episodes, episode);
    vector_free(&episodes);
}
