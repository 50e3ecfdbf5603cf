/* The `straggler` finding: a rank that keeps arriving late at collectives.
 *
 * All ranks end a collective such as an all-reduce together, so the one that arrived last spent the
 * least time in it. Only durations are compared, so the ranks' clocks need not agree. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/findings/findings.h"
#include "analysis/timeline/intervals.h"
#include "base/compare.h"

/* A rank's lateness must add up to this share of the time from the first collective to the last. */
static const double MIN_SHARE = 0.03;

/* A late rank is not blamed if waiting for another explains this share of its lateness. */
static const double EXCUSING_SHARE = 0.5;

/* The number of punctual ranks with which a late rank's time in sends and receives is compared. */
enum { ON_TIME_SAMPLES = 8 };

/* How much later than the median of the others one rank arrived, in one communicator. */
struct lateness {
    struct paired_difference difference;
    struct extent extent;      /* of the collectives that were compared */
    int64_t between_cycles_ns; /* in which its rank was not profiled */
    bool is_late;
    const struct history *history; /* of the function that is being compared */
};

struct comparison {
    const struct ranks *ranks;
    struct lateness *lateness; /* in the order of ranks->all */
    double *sorted_ns;         /* scratch space for all ranks' durations in one collective */
};

static struct lateness *lateness_of(const struct comparison *comparison, const struct rank *rank)
{
    return &comparison->lateness[rank - (const struct rank *)comparison->ranks->all.items];
}

static double median_without(const double *sorted, size_t count, double own)
{
    size_t low = (count - 2) / 2;
    size_t high = (count - 1) / 2;
    return (sorted[low + (own <= sorted[low])] + sorted[high + (own <= sorted[high])]) / 2;
}

static void compare_one(struct comparison *comparison, const struct communicator *communicator,
                        uint64_t sequence)
{
    struct lateness *all = lateness_of(comparison, communicator->ranks);
    for (size_t i = 0; i < communicator->count; i++) {
        const struct history_entry *entry = history_find(all[i].history, sequence);
        if (!entry || entry->duration_ns < 0)
            return;
        comparison->sorted_ns[i] = entry->duration_ns;
    }
    qsort(comparison->sorted_ns, communicator->count, sizeof(double), compare_double);

    for (size_t i = 0; i < communicator->count; i++) {
        const struct history_entry *entry = history_find(all[i].history, sequence);
        double others_ns =
            median_without(comparison->sorted_ns, communicator->count, entry->duration_ns);
        extent_add(&all[i].extent, entry->end_ns - (int64_t)entry->duration_ns, entry->end_ns);
        paired_difference_add(&all[i].difference, others_ns - entry->duration_ns, others_ns);
    }
}

/* The first call of each function is left out, since it waits for the ranks to start up. */
static void compare_function(struct comparison *comparison, const struct communicator *communicator,
                             const struct collective_sequence *calls)
{
    communicator_each (communicator, rank) {
        const struct collective_sequence *own =
            rank_match(comparison->ranks, rank, communicator->ranks, calls);
        if (!own)
            return;
        lateness_of(comparison, rank)->history = &own->history;
    }

    history_each (&calls->history, sequence)
        if (sequence > 1)
            compare_one(comparison, communicator, sequence);
}

static double wall_ns(const struct lateness *lateness)
{
    double ns = (double)lateness->extent.last_ns - (double)lateness->extent.first_ns;
    return ns > (double)lateness->between_cycles_ns ? ns - (double)lateness->between_cycles_ns : ns;
}

static void compare_ranks(struct comparison *comparison, const struct communicator *communicator)
{
    rank_each_sequence (communicator->ranks, calls)
        if (calls->function->synchronizes)
            compare_function(comparison, communicator, calls);

    communicator_each (communicator, rank) {
        struct lateness *lateness = lateness_of(comparison, rank);
        lateness->between_cycles_ns = rank->process->import.between_cycles_ns;
        lateness->is_late = paired_difference_is_steady(&lateness->difference) &&
                            lateness->difference.total_ns >= MIN_SHARE * wall_ns(lateness);
    }
}

/* A struct rank is a GPU's membership of one communicator. This returns the GPU's lateness over all
 * its communicators, and sets `worst` to the membership in which it was latest. */
static double total_cost_ns(const struct comparison *comparison, const struct rank *rank,
                            const struct rank **worst)
{
    double cost_ns = 0;
    double max_ns = 0;
    vector_each (&comparison->ranks->all, const struct rank, member) {
        const struct lateness *lateness = lateness_of(comparison, member);
        if (lateness->is_late && rank_is_same_gpu(rank, member)) {
            cost_ns += lateness->difference.total_ns;
            *worst = lateness->difference.total_ns > max_ns ? member : *worst;
            max_ns = MAX(max_ns, lateness->difference.total_ns);
        }
    }
    return cost_ns;
}

/* Whether a rank is late only because it waits for a worse straggler in another communicator. */
static bool is_delayed_by_straggler(const struct comparison *comparison, const struct rank *rank,
                                    double cost_ns)
{
    vector_each (&comparison->ranks->communicators, const struct communicator, communicator) {
        bool waits_here = false;
        communicator_each (communicator, member)
            waits_here |=
                rank_is_same_gpu(rank, member) && !lateness_of(comparison, member)->is_late;

        communicator_each (communicator, other) {
            const struct lateness *lateness = lateness_of(comparison, other);
            const struct rank *worst = other;
            if (waits_here && lateness->is_late &&
                lateness->difference.total_ns >= EXCUSING_SHARE * cost_ns &&
                total_cost_ns(comparison, other, &worst) > cost_ns)
                return true;
        }
    }
    return false;
}

/* The GPUs of an imported process are late side by side, so only the latest is reported. */
static bool has_later_gpu(const struct comparison *comparison, const struct rank *rank,
                          double cost_ns)
{
    vector_each (&comparison->ranks->all, const struct rank, other) {
        const struct rank *worst = other;
        if (other->process != rank->process || other->member->gpu_place == rank->member->gpu_place)
            continue;

        double other_ns = total_cost_ns(comparison, other, &worst);
        if (FIRST_OF(COMPARE(other_ns, cost_ns),
                     COMPARE(rank->member->gpu_place, other->member->gpu_place)) > 0)
            return true;
    }
    return false;
}

static double send_recv_time_ns(const struct ranks *ranks, const struct rank *rank)
{
    double total_ns = 0;
    vector_each (&ranks->all, const struct rank, member) {
        if (!rank_is_same_gpu(rank, member))
            continue;
        rank_each_sequence (member, calls)
            total_ns += calls->function->counterpart ? (double)calls->totals.total_ns : 0;
    }
    return total_ns;
}

/* With pipeline parallelism, a slow pipeline stage makes the other stages of its model replica late
 * too. Such a rank spends that much longer in sends and receives than its punctual peers. */
static bool is_delayed_in_pipeline(const struct comparison *comparison, const struct rank *rank)
{
    double own_ns = send_recv_time_ns(comparison->ranks, rank);
    double others_ns = 0;
    int others = 0;

    vector_each (&comparison->ranks->all, const struct rank, other) {
        if (others < ON_TIME_SAMPLES && !lateness_of(comparison, other)->is_late &&
            other->member->key.communicator == rank->member->key.communicator &&
            other->member->group == rank->member->group) {
            others_ns += send_recv_time_ns(comparison->ranks, other);
            others++;
        }
    }
    return others && own_ns - others_ns / others >=
                         EXCUSING_SHARE * lateness_of(comparison, rank)->difference.total_ns;
}

static void report(gt_snapshot *snapshot, const char *id, const struct rank *rank,
                   const struct lateness *lateness, double cost_ns)
{
    const struct paired_difference *difference = &lateness->difference;
    struct gt_finding finding = findings_blame(snapshot, id, rank);
    finding.cost_ns = saturate(cost_ns);
    finding.advice = "Look at what this rank does between collectives: uneven input, a slow data "
                     "loader, a throttled GPU, or work that only it does. If the host or GPU is at "
                     "fault, the finding follows it when ranks are moved.";

    /* The importer makes up the id of a communicator that the trace does not name. */
    struct phrase where =
        phrase_if(rank->member->numbering == NUMBERING_RECORDED || rank->member->name,
                  " on communicator %" PRIx64, rank->member->key.communicator);
    findings_add(snapshot, finding,
                 "%s came later than most ranks to %s of %s collectives%s, by %s on average. The "
                 "others waited %s for it, %.0f%% of that time. Each function's first call is not "
                 "counted.",
                 rank_describe(rank, true).text, text_of_count(difference->above).text,
                 text_of_count(difference->count).text, where.text,
                 text_of_ns(difference->total_ns / (double)difference->count).text,
                 text_of_ns(difference->total_ns).text,
                 100 * difference->total_ns / wall_ns(lateness));
}

static void find(gt_snapshot *snapshot, const char *id, struct comparison *comparison)
{
    vector_each (&comparison->ranks->communicators, const struct communicator, communicator)
        if (communicator->count > 1 && !communicator->repeats_a_rank)
            compare_ranks(comparison, communicator);

    vector_each (&comparison->ranks->all, const struct rank, rank) {
        const struct lateness *lateness = lateness_of(comparison, rank);
        const struct rank *worst = NULL;
        double cost_ns = lateness->is_late ? total_cost_ns(comparison, rank, &worst) : 0;
        if (worst == rank && !has_later_gpu(comparison, rank, cost_ns) &&
            !is_delayed_by_straggler(comparison, rank, cost_ns) &&
            !is_delayed_in_pipeline(comparison, rank))
            report(snapshot, id, rank, lateness, cost_ns);
    }
}

void straggler_across_ranks(gt_snapshot *snapshot, const char *id, const struct ranks *ranks)
{
    size_t count = ranks->all.count + 1;
    struct comparison comparison = {
        .ranks = ranks,
        .lateness = calloc(count, sizeof(struct lateness)),
        .sorted_ns = calloc(count, sizeof(double)),
    };
    if (comparison.lateness && comparison.sorted_ns)
        find(snapshot, id, &comparison);
    else
        snapshot->failed = true;

    free(comparison.lateness);
    free(comparison.sorted_ns);
}
