/* The `hang` finding for lanes and monitored operations, from the open spans that the watchdog has
 * marked as stuck. */
#include "analysis/findings/findings.h"
#include "analysis/hang/wait_graph.h"

struct stuck_kernel {
    struct stuck_key {
        int64_t rank;
        const char *kernel;
    } key;
    const struct gt_instance *culprit;
    const struct gt_instance *waiter; /* the first of the others that wait */
    uint64_t working;
    uint64_t waiting;
};

/* Where a lane is stuck, in the order in which lanes are blamed. */
enum innocence { IN_WORK, BETWEEN_SPANS, IN_A_WAIT };

static enum innocence innocence(const struct gt_instance *span)
{
    if (span->site_class != GT_SITE_WORK)
        return IN_A_WAIT;
    return site_name_is_silence(span->name) ? BETWEEN_SPANS : IN_WORK;
}

static bool is_more_to_blame(const struct gt_instance *span, const struct gt_instance *than)
{
    if (!than || innocence(span) != innocence(than))
        return !than || innocence(span) < innocence(than);
    return span->stuck_ns > than->stuck_ns;
}

static struct phrase describe_others(const struct stuck_kernel *stuck)
{
    bool works = stuck->culprit->site_class == GT_SITE_WORK;
    uint64_t alike = (works ? stuck->working : stuck->waiting) - 1;
    struct phrase stopped =
        phrase_if(alike, " %s more lane%s stopped %s.", text_of_count(alike).text, plural(alike),
                  works ? "in their work" : "in a wait after it");
    struct phrase waiting =
        phrase_if(works && stuck->waiter, " %s lane%s waiting, the first in %.200s.",
                  text_of_count(stuck->waiting).text, stuck->waiting == 1 ? " is" : "s are",
                  stuck->waiter->name);
    return phrase_of("%s%s", stopped.text, waiting.text);
}

static struct gt_finding finding_of(const gt_snapshot *snapshot, const char *id,
                                    const struct gt_instance *span)
{
    struct gt_finding finding =
        findings_at_site(id, span->rank, span->kernel, span->name, span->stuck_ns);
    finding.severity = "critical";
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        finding.host = rank->process.rank == span->rank ? rank->process.host : finding.host;
    return finding;
}

static void report(gt_snapshot *snapshot, const char *id, const struct stuck_kernel *stuck)
{
    static const char *const advice_by_innocence[] = {
        [IN_WORK] = ("Look in that stage for a loop that cannot end, or a barrier that some thread "
                     "misses. If "
                     "it only waits for work, give its site the class idle; if it is meant to take "
                     "this long, "
                     "raise GPUTAP_HANG_TIMEOUT_MS."),
        [BETWEEN_SPANS] =
            ("The lane is open, and has written nothing since that record. Look in the code that "
             "follows it for a loop that cannot end, a barrier that some thread misses, or an exit "
             "without GT_CLOSE. If it only waits for work, put a span of the class idle around "
             "that."),
        [IN_A_WAIT] = ("No lane is stuck in its work, so look for who should end this wait: "
                       "another lane, the "
                       "host or another rank. The dump has each lane's last records.")};

    const struct gt_instance *span = stuck->culprit;
    struct gt_finding finding = finding_of(snapshot, id, span);
    const struct stuck_span *row = CONTAINER_OF(span, const struct stuck_span, span);
    finding.host = row->host;
    finding.gpu = row->gpu;
    finding.lane = span->lane;
    finding.advice = advice_by_innocence[innocence(span)];

    struct phrase value =
        phrase_if(span->has_value, " (value %s)", text_of_count(span->value).text);
    findings_add(snapshot, finding, "%.200s has made no progress in %.200s%s for %s.%s",
                 span->track, span->name, value.text, text_of_ns((double)span->stuck_ns).text,
                 describe_others(stuck).text);
}

static void look_at_lanes(gt_snapshot *snapshot, const char *id)
{
    struct table kernels = {0};
    vector_each (&snapshot->stuck, const struct stuck_span, row) {
        const struct gt_instance *span = &row->span;
        struct stuck_key key = {span->rank, span->kernel};
        struct stuck_kernel *stuck = snapshot_intern(snapshot, &kernels, key, struct stuck_kernel);
        if (!stuck)
            break;

        bool works = span->site_class == GT_SITE_WORK;
        ++*(works ? &stuck->working : &stuck->waiting);
        if (is_more_to_blame(span, stuck->culprit))
            stuck->culprit = span;
        if (!works && is_more_to_blame(span, stuck->waiter))
            stuck->waiter = span;
    }

    table_each (&kernels, const struct stuck_kernel, stuck)
        report(snapshot, id, stuck);
    table_free(&kernels);
}

/* Whether a finding so far explains why the rank has stopped: it has a stuck lane, or it waits in a
 * collective of a hung job. */
static bool is_explained(const gt_snapshot *snapshot, int64_t rank)
{
    bool waits = false;
    vector_each (&snapshot->statuses.ranks, const struct rank_status, status)
        waits |= status->rank == rank && status->wait.function;
    vector_each (&snapshot->findings, const struct gt_finding, finding)
        if (finding_has(finding, STOPS_JOB) &&
            (waits || (finding->rank == rank && finding->lane >= 0)))
            return true;
    return false;
}

static void look_at_operations(gt_snapshot *snapshot, const char *id)
{
    struct stalled_rank {
        int64_t rank;
        const struct gt_instance *longest;
        size_t count;
    };

    struct table ranks = {0};
    vector_each (&snapshot->open, const struct gt_instance, span) {
        struct stalled_rank *row =
            span->stuck_ns && span->lane < 0
                ? snapshot_intern(snapshot, &ranks, span->rank, struct stalled_rank)
                : NULL;
        if (row && (row->count++ == 0 || span->stuck_ns > row->longest->stuck_ns))
            row->longest = span;
    }

    table_each (&ranks, const struct stalled_rank, row) {
        if (is_explained(snapshot, row->rank))
            continue;

        const struct gt_instance *span = row->longest;
        struct gt_finding finding = finding_of(snapshot, id, span);
        finding.advice = blame_texts[BLAME_STALLED_OPERATION].remedy;
        findings_add(
            snapshot, finding, "Operation %.200s, on %.200s, has made no progress for %s.%s",
            span->name, span->track, text_of_ns((double)span->stuck_ns).text,
            phrase_if(row->count > 1, " Others that have stalled: %zu.", row->count - 1).text);
    }
    table_free(&ranks);
}

void hang_in_open_spans(gt_snapshot *snapshot, const char *id)
{
    look_at_lanes(snapshot, id);
    look_at_operations(snapshot, id);
}
