/* The warnings that spans are so short or frequent that tracing may have changed their times. They
 * rest on what the trace measured, and do not estimate the overhead. */
#include <inttypes.h>

#include "analysis/findings/findings.h"

/* Fewer records than this are a burst, or too few to matter, and raise no warning. */
enum { MIN_RECORDS = 1000 };

/* What is known of one kernel, over all ranks. */
struct kernel_facts {
    const char *kernel;
    double traced_ns;
    int64_t timer_step_ns; /* the coarsest of its devices' timers */

    /* If a lane's spans come too often: the worst lane's commonest site, and its mean interval. */
    const struct statistics_row *commonest;
    double gap_ns;
};

static void add_lane(const gt_snapshot *snapshot, struct kernel_facts *facts, struct lane_rows lane)
{
    struct lane_totals totals = lane_rows_totals(lane);
    facts->traced_ns +=
        totals.self_ns[GT_SITE_WORK] + totals.self_ns[GT_SITE_WAIT] + totals.self_ns[GT_SITE_IDLE];
    facts->timer_step_ns = MAX(facts->timer_step_ns, lane.first->timer_step_ns);
    if (totals.records < MIN_RECORDS)
        return;

    double gap_ns = MAX((double)totals.last_ns - (double)totals.first_ns, 0) / totals.records;
    if (gap_ns >= (facts->commonest ? facts->gap_ns : snapshot->thresholds.span_gap_ns))
        return;

    facts->gap_ns = gap_ns;
    facts->commonest = lane.first;
    for (const struct statistics_row *next = lane.first; next != lane.end; next++)
        if (next->row.records > facts->commonest->row.records)
            facts->commonest = next;
}

PRINTF_LIKE(5)
static void warn(gt_snapshot *snapshot, const char *id, const struct gt_statistics *row,
                 const char *advice, const char *evidence, ...)
{
    char text[EVIDENCE_BYTES];
    FORMAT_INTO(text, evidence);
    struct gt_warning warning = {id, row->kernel, row->name, snapshot_name(snapshot, text), advice};
    snapshot_add(snapshot, &snapshot->warnings, warning);
}

static const char *kernel_name(const struct gt_statistics *row)
{
    return row->kernel ? row->kernel : "the kernel";
}

static void warn_of_frequency(gt_snapshot *snapshot, const struct kernel_facts *facts)
{
    const struct gt_statistics *row = &facts->commonest->row;
    struct phrase rank = phrase_if(snapshot->ranks.count > 1, " on rank %" PRId64, row->rank);
    warn(snapshot, "too_frequent", row,
         row->accumulated
             ? "Accumulate more turns in each record, or trace one iteration in many with "
               "GT_ONE_IN."
             : "Sum an inner loop's turns with GT_ACCUMULATE, trace one iteration in many with "
               "GT_ONE_IN, or put a coarser span around the loop.",
         "Spans of %.200s are too frequent to be believed. Lane %" PRId64
         " of %.200s%s records a span every %s on average, so recording may have changed the "
         "times and the findings.",
         row->name, row->lane, kernel_name(row), rank.text, text_of_ns(facts->gap_ns).text);
}

/* The mean must be short as well as the median, and there must be enough of them to move a verdict.
 * A wait is short whenever there was nothing to wait for, which is no fault. */
static bool is_shorter_than(const gt_snapshot *snapshot, const struct kernel_facts *facts,
                            const struct gt_statistics *row, double limit_ns)
{
    return row->site_class == GT_SITE_WORK && row->count >= MIN_RECORDS &&
           (double)row->p50_ns < limit_ns && row->mean_ns < limit_ns &&
           (double)row->count * limit_ns >= snapshot->thresholds.short_share * facts->traced_ns;
}

static void look_at_length(gt_snapshot *snapshot, const struct kernel_facts *facts,
                           const struct gt_statistics *row)
{
    const struct thresholds *thresholds = &snapshot->thresholds;
    double step_ns = (double)facts->timer_step_ns;

    if (row->accumulated && is_shorter_than(snapshot, facts, row, thresholds->short_turn_ns))
        warn(snapshot, "short_turns", row,
             "Accumulate several iterations as one turn, or put a coarser span around the loop.",
             "Turns of %.200s in %.200s are too short to be believed. They take %s on average, "
             "and each reads the timer twice, so timing them may have changed the times and the "
             "findings.",
             row->name, kernel_name(row), text_of_ns(row->mean_ns).text);
    else if (!row->accumulated && !row->cycles &&
             is_shorter_than(snapshot, facts, row, thresholds->short_span_steps * step_ns))
        warn(snapshot, "too_short", row,
             "Put a coarser span around them, or sum them with GT_ACCUMULATE. Where the timer is "
             "coarse, GT_CYCLE_SPAN counts cycles instead.",
             "Spans of %.200s in %.200s are too short to be believed. Their median is %s, and the "
             "timer moves in steps of %s.",
             row->name, kernel_name(row), text_of_ns((double)row->p50_ns).text,
             text_of_ns(step_ns).text);
}

void cost_warnings_derive(gt_snapshot *snapshot)
{
    struct table kernels = {0};
    for (struct lane_rows rest = lane_rows_all(snapshot), lane;
         lane_rows_next(&rest, SAME_LANE, &lane);) {
        struct kernel_facts *facts =
            snapshot_intern(snapshot, &kernels, lane.first->row.kernel, struct kernel_facts);
        if (facts && lane.first->row.has_self_time)
            add_lane(snapshot, facts, lane);
    }

    table_each (&kernels, const struct kernel_facts, facts)
        if (facts->commonest)
            warn_of_frequency(snapshot, facts);

    vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site) {
        const struct gt_statistics *row = &site->row;
        const struct kernel_facts *facts = table_get(&kernels, &row->kernel);
        if (facts && row->has_self_time)
            look_at_length(snapshot, facts, row);
    }
    table_free(&kernels);
}
