/* Keeping marks that reach five minutes back. */
#include "monitor/health/lookback.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/words.h"

static const int64_t WINDOW_NS = 300 * NS_PER_S;
static const int64_t SPACING_NS = 5 * NS_PER_S; /* so that the marks span the window */

static uint64_t key_of(const struct gt_finding *finding)
{
    const char *parts[] = {finding->id, finding->kernel, finding->site};
    return text_hash_all(parts, COUNT_OF(parts), NAME_MAX_BYTES);
}

struct lookback_mark lookback_mark_of(const struct workload *workload, int64_t now_ns)
{
    struct lookback_mark mark = {.time_ns = now_ns, .traffic = workload->traffic.totals};

    const struct gt_statistics *site;
    for (size_t i = 0; (site = gt_snapshot_row(workload->snapshot, GT_BY_SITE, i)); i++) {
        if (!strcmp(site->kind, origin_words[ORIGIN_HOST])) {
            mark.spans += site->count;
            mark.failed_spans += site->failures;
        }
    }

    const struct gt_finding *finding;
    for (size_t i = 0;
         i < LOOKBACK_FINDINGS && (finding = gt_snapshot_finding(workload->snapshot, i)); i++) {
        mark.findings[i].key = key_of(finding);
        mark.findings[i].cost_ns = finding->cost_ns;
    }
    mark.clears = workload->clears;
    return mark;
}

void lookback_begin(struct lookback *lookback, const struct lookback_mark *mark)
{
    lookback->marks[0] = *mark;
    lookback->count = 1;
}

struct lookback_mark lookback_advance(struct lookback *lookback, const struct lookback_mark *now)
{
    struct lookback_mark *marks = lookback->marks;
    while (lookback->count > 1 &&
           (now->time_ns - marks[1].time_ns >= WINDOW_NS || lookback->count == LOOKBACK_MARKS))
        memmove(marks, marks + 1, --lookback->count * sizeof *marks);

    if (now->time_ns - marks[lookback->count - 1].time_ns >= SPACING_NS)
        marks[lookback->count++] = *now;

    /* After gt_clear, the statistics hold only what came since. */
    if (marks[0].clears != now->clears)
        return (struct lookback_mark){.time_ns = marks[0].time_ns, .traffic = marks[0].traffic};
    return marks[0];
}

uint64_t lookback_cost_ns(const struct lookback_mark *mark, const struct gt_finding *finding)
{
    uint64_t key = key_of(finding);
    for (size_t i = 0; i < LOOKBACK_FINDINGS; i++)
        if (mark->findings[i].key == key)
            return mark->findings[i].cost_ns;
    return 0;
}
