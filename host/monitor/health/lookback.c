/* Keeps five minutes of running totals, so that diagnostics can see what changed in that time. */
#include "monitor/health/diagnostics.h"

#include "event/words.h"

static const int64_t WINDOW_NS = 300 * NS_PER_S;

/* Totals are kept at least this far apart, so that the most that are kept span the window. */
static const int64_t SPACING_NS = 5 * NS_PER_S;
enum { MAX_KEPT = 64 };

static uint64_t key_of(const struct gt_finding *finding)
{
    const char *parts[] = {finding->id, finding->kernel, finding->site};
    return text_hash_all(parts, COUNT_OF(parts), NAME_MAX_BYTES);
}

struct running_totals running_totals_of(const struct workload *workload, int64_t now_ns)
{
    struct running_totals totals = {.time_ns = now_ns, .traffic = workload->traffic.totals};

    const struct gt_statistics *site;
    for (size_t i = 0; (site = gt_snapshot_row(workload->snapshot, GT_BY_SITE, i)); i++) {
        if (!strcmp(site->kind, origin_words[ORIGIN_HOST])) {
            totals.spans += site->count;
            totals.failed_spans += site->failures;
        }
    }

    const struct gt_finding *finding;
    for (size_t i = 0;
         i < LOOKBACK_FINDINGS && (finding = gt_snapshot_finding(workload->snapshot, i)); i++) {
        totals.findings[i].key = key_of(finding);
        totals.findings[i].cost_ns = finding->cost_ns;
    }
    totals.clears = workload->clears;
    return totals;
}

void lookback_begin(struct rolling_window *lookback, const struct running_totals *totals)
{
    rolling_window_add(lookback, 1, totals, sizeof *totals);
}

struct running_totals lookback_advance(struct rolling_window *lookback,
                                       const struct running_totals *now)
{
    const struct running_totals *second;
    while ((second = rolling_window_at(lookback, 1)) && now->time_ns - second->time_ns >= WINDOW_NS)
        rolling_window_pop(lookback);

    const struct running_totals *newest = rolling_window_newest(lookback, 0);
    if (!newest || now->time_ns - newest->time_ns >= SPACING_NS)
        rolling_window_add(lookback, MAX_KEPT, now, sizeof *now);

    /* After gt_clear, the statistics hold only what came since. */
    const struct running_totals *start = lookback->count ? rolling_window_at(lookback, 0) : now;
    if (start->clears != now->clears)
        return (struct running_totals){.time_ns = start->time_ns, .traffic = start->traffic};
    return *start;
}

uint64_t lookback_cost_ns(const struct running_totals *totals, const struct gt_finding *finding)
{
    uint64_t key = key_of(finding);
    for (size_t i = 0; i < LOOKBACK_FINDINGS; i++)
        if (totals->findings[i].key == key)
            return totals->findings[i].cost_ns;
    return 0;
}
