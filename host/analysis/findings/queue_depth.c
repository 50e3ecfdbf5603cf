/* The `queue_depth` finding: a queue between two roles is too shallow, so both of its sides wait.
 */
#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"

static double percent_waiting(const struct kernel_row *kernel, const struct wait_row *row)
{
    return percent_of_kernel(kernel, (double)row->wait.wait_ns / (double)row->role->time.lanes);
}

static const struct wait_row *find_slot_wait(const gt_snapshot *snapshot,
                                             const struct kernel_row *kernel)
{
    EACH_WAIT_ROW (snapshot, kernel, row)
        if (row->wait.site == kernel->limit.advised.site && row->wait.cause == GT_WAIT_SLOT)
            return row;
    return NULL;
}

static const struct wait_row *find_other_side(const gt_snapshot *snapshot,
                                              const struct kernel_row *kernel,
                                              const struct wait_row *slots)
{
    EACH_WAIT_ROW (snapshot, kernel, row)
        if (row->role == slots->for_role && row->for_role == slots->role && row != slots)
            return row;
    return NULL;
}

void queue_depth_in_kernel(gt_snapshot *snapshot, const char *id, struct lane_rows lanes)
{
    const struct kernel_row *kernel = findings_kernel(snapshot, lanes);
    if (!kernel || kernel->limit.kind != LIMIT_QUEUE)
        return;

    const struct limit *limit = &kernel->limit;
    const struct wait_row *slots = find_slot_wait(snapshot, kernel);
    if (!slots)
        return;

    const struct wait_row *other = find_other_side(snapshot, kernel, slots);
    char other_side[EVIDENCE_BYTES] = "";
    if (other)
        snprintf(other_side, sizeof other_side, ", and %s for %.0f%%, in %.60s, for %s",
                 phrase_of_role(other->role).text, percent_waiting(kernel, other), other->wait.site,
                 phrase_of_cause(&other->wait).text);
    struct phrase flight =
        phrase_if(other && other->wait.cause == GT_WAIT_COPY,
                  " A copy is in flight for %s, of which %s is latency that more slots would hide.",
                  text_of_ns(limit->flight_ns).text, text_of_ns(limit->latency_ns).text);

    char advice[EVIDENCE_BYTES];
    snprintf(advice, sizeof advice,
             "Give the queue %s slots. If it cannot grow, free each slot sooner or make the slots "
             "smaller.",
             text_of_count((uint64_t)saturate(slots->depth * limit->advised.factor)).text);
    struct gt_finding finding = findings_at_site(id, kernel->time.rank, kernel->time.kernel,
                                                 limit->stage, (uint64_t)limit->advised.gain_ns);
    finding.advice = snapshot_name(snapshot, advice);
    findings_add(
        snapshot, finding,
        "The queue that %.60s fills has %s slot%s, too few to keep %.60s busy. The critical "
        "path goes round it, so no stage alone is the limit: %s wait%s for %.0f%% of the "
        "time, in %.60s, for %s%s.%s",
        limit->stage, text_of_count(slots->depth).text, plural(slots->depth), kernel_name(kernel),
        phrase_of_role(slots->role).text, slots->role->time.lanes == 1 ? "s" : "",
        percent_waiting(kernel, slots), slots->wait.site, phrase_of_cause(&slots->wait).text,
        other_side, flight.text);
}
