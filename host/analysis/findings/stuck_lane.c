/* The `hang` finding for lanes, from the open spans that the watchdog has marked as stuck. */
#include "analysis/findings/findings.h"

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

/* A lane that is stuck in work is blamed before one in a wait, and then the one stuck longest. */
static bool is_more_to_blame(const struct gt_instance *span, const struct gt_instance *than)
{
    if (!than || span->site_class != than->site_class)
        return !than || span->site_class == GT_SITE_WORK;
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

static void report(gt_snapshot *snapshot, const char *id, const struct stuck_kernel *stuck)
{
    const struct gt_instance *span = stuck->culprit;
    struct gt_finding finding =
        findings_at_site(id, span->rank, span->kernel, span->name, span->stuck_ns);
    finding.severity = "critical";
    finding.lane = span->lane;
    finding.advice =
        span->site_class == GT_SITE_WORK
            ? "Look in that stage for a loop that cannot end, or a barrier that some thread "
              "misses. If it only waits for work, give its site the class idle; if it is meant "
              "to take this long, raise GPUTAP_HANG_TIMEOUT_MS."
            : "No lane is stuck in its work, so look for who should end this wait: another lane, "
              "the host or another rank. The dump has each lane's last records.";
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        finding.host = rank->process.rank == span->rank ? rank->process.host : finding.host;

    struct phrase value =
        phrase_if(span->has_value, " (value %s)", text_of_count(span->value).text);
    findings_add(snapshot, finding, "%.200s has made no progress in %.200s%s for %s.%s",
                 span->track, span->name, value.text, text_of_ns((double)span->stuck_ns).text,
                 describe_others(stuck).text);
}

void hang_in_lanes(gt_snapshot *snapshot, const char *id)
{
    struct table kernels = {0};
    vector_each (&snapshot->open, const struct gt_instance, span) {
        if (!span->stuck_ns)
            continue;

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
