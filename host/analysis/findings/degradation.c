/* The `degradation` finding: something that the monitor saw slow down while the job ran. */
#include "analysis/findings/findings.h"
#include "base/phrase.h"

static bool is_same(const struct gt_alert *a, const struct gt_alert *b)
{
    return !text_compare(a->name, b->name) && !text_compare(a->kind, b->kind) &&
           !text_compare(a->kernel, b->kernel);
}

/* All the episodes of one thing make one finding, which tells of the latest. */
static void add_if_latest(gt_snapshot *snapshot, const char *id, const struct rank_row *rank,
                          const struct vector *episodes, const struct episode *latest)
{
    int64_t cost_ns = 0;
    size_t count = 0;
    vector_each (episodes, const struct episode, episode) {
        if (!is_same(episode->alert, latest->alert))
            continue;
        if (episode > latest)
            return;
        cost_ns = sum_ns(cost_ns, episode->cost_ns);
        count++;
    }

    struct gt_finding finding = findings_on_host(id, rank, cost_ns);
    finding.severity = latest->ended ? "info" : "warning";
    finding.share = MIN(finding.share, 1);
    finding.site = snapshot_name(snapshot, latest->alert->name);
    finding.kernel = snapshot_name(snapshot, latest->alert->kernel);
    const char *advice = snapshot_name(snapshot, latest->alert->advice);
    finding.advice = advice ? advice : "Compare it with the time before.";

    findings_add(snapshot, finding, "%s. %s%s", alert_describe(latest->alert).text,
                 latest->ended ? "That has ended." : "It has not recovered.",
                 phrase_if(count > 1, " It has happened %zu times.", count).text);
}

void degradation_on_rank(gt_snapshot *snapshot, const char *id, const struct rank_row *rank)
{
    struct vector episodes = notes_episodes(&rank->notes);
    vector_each (&episodes, const struct episode, episode)
        add_if_latest(snapshot, id, rank, &episodes, episode);
    vector_free(&episodes);
}
