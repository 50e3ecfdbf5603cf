/* Makes a diagnosis from the ranks' statuses: the culprits, the chain of waits, and the groups. */
#include "analysis/findings/diagnosis.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "analysis/findings/findings.h"
#include "base/compare.h"

#define ADD(diagnosis, rows, type, item) \
    ((diagnosis)->failed |= !vector_append_sized(rows, (const void *)&(item), sizeof(type)))

/* Ranges must be added in ascending order. */
static void add_range(struct diagnosis *diagnosis, struct rank_set *set, struct rank_range range)
{
    struct rank_range *last = vector_get(&set->ranges, struct rank_range, set->ranges.count - 1);
    if (range.first > range.last || (last && range.last <= last->last))
        return;

    set->count += (uint64_t)(range.last - range.first) + 1;
    if (last && last->last == range.first - 1)
        last->last = range.last;
    else
        ADD(diagnosis, &set->ranges, struct rank_range, range);
}

static void add_rank(struct diagnosis *diagnosis, struct rank_set *set, int64_t rank)
{
    add_range(diagnosis, set, (struct rank_range){rank, rank});
}

const char *rank_set_text(const struct rank_set *set, size_t max, struct buffer *text)
{
    buffer_clear(text);
    size_t shown = max ? MIN(max, set->ranges.count) : set->ranges.count;
    for (size_t i = 0; i < shown; i++) {
        const struct rank_range *range = vector_at(&set->ranges, struct rank_range, i);
        struct phrase part =
            phrase_of("%s%" PRId64 "%s", i ? "," : "", range->first,
                      phrase_if(range->last > range->first, "-%" PRId64, range->last).text);
        buffer_append(text, part.text, strlen(part.text));
    }
    if (shown < set->ranges.count)
        buffer_append(text, ",...", strlen(",..."));
    buffer_terminate(text);
    return buffer_text(text);
}

/* Decides whether a rank is a culprit. A stuck lane or operation is not the cause if its rank waits
 * for another rank, since it is then waiting for that rank too. */
static struct culprit judge(const struct diagnosis *diagnosis, const struct rank_status *status)
{
    struct culprit culprit = {status, status->cause, NULL};
    if (status->cause != BLAME_ABSENT && (status->cause != BLAME_NONE || status->depth > 0))
        return culprit;

    vector_each (&diagnosis->findings, const struct gt_finding, finding) {
        if (finding->rank == status->rank && finding->lane >= 0)
            return (struct culprit){status, BLAME_STUCK_LANE, finding};
        if (finding->rank == status->rank &&
            !text_compare(finding->advice, blame_texts[BLAME_STALLED_OPERATION].remedy))
            culprit = (struct culprit){status, BLAME_STALLED_OPERATION, finding};
    }
    return culprit;
}

/* Ranks in the same collective share one list of awaited ranks, so each list is added once. */
static void add_wait(struct diagnosis *diagnosis, struct rank_group *group,
                     const struct rank_status *status)
{
    group->longest_ns = MAX(group->longest_ns, status->wait_ns);
    diagnosis->failed |= table_intern(&group->communicators, &status->wait.communicator,
                                      sizeof(uint64_t), sizeof(uint64_t)) == NONE;

    uint32_t known = table_count(&group->awaited_lists);
    if (!status->awaited_count || table_intern(&group->awaited_lists, &status->first_awaited,
                                               sizeof(size_t), sizeof(size_t)) < known)
        return;

    const struct vector *awaited = &diagnosis->snapshot->statuses.awaited;
    for (size_t i = 0; i < status->awaited_count; i++)
        ADD(diagnosis, &group->awaited_ranks, int64_t,
            *vector_at(awaited, int64_t, status->first_awaited + i));
}

static void add_to_group(struct diagnosis *diagnosis, struct culprit culprit)
{
    const struct rank_status *status = culprit.status;
    struct rank_group_key key = {status->wait.function, status->wait.number,
                                 culprit.cause ? 0 : status->depth, status->liveness,
                                 culprit.cause};
    struct table *rows = &diagnosis->group_rows;
    struct rank_group *group = table_put(rows, &key, struct rank_group);
    diagnosis->failed |= !group;
    if (!group)
        return;

    if (!group->ranks.count)
        ADD(diagnosis, &diagnosis->groups, struct rank_group *, group);
    add_rank(diagnosis, &group->ranks, status->rank);
    if (status->wait.function)
        add_wait(diagnosis, group, status);
}

/* Depths are compared as unsigned, so that -1, for waits that lead to no cause, comes last. */
static int by_depth(const void *left, const void *right)
{
    const struct rank_group *a = *(struct rank_group *const *)left;
    const struct rank_group *b = *(struct rank_group *const *)right;
    if (a->key.depth != b->key.depth)
        return COMPARE((uint64_t)a->key.depth, (uint64_t)b->key.depth);
    return compare_int64(a->ranks.ranges.items, b->ranks.ranges.items);
}

static void finish_groups(struct diagnosis *diagnosis)
{
    table_each (&diagnosis->group_rows, struct rank_group, group) {
        vector_sort(&group->awaited_ranks, int64_t, compare_int64);
        vector_each (&group->awaited_ranks, const int64_t, rank)
            add_rank(diagnosis, &group->awaited, *rank);
    }
    if (!diagnosis->failed)
        vector_sort(&diagnosis->groups, struct rank_group *, by_depth);
}

static int compare_to_status(const void *rank, const void *status)
{
    return COMPARE(*(const int64_t *)rank, ((const struct rank_status *)status)->rank);
}

/* Lists the chain of waits from the rank that is furthest from a cause to that cause. */
static void follow_chain(struct diagnosis *diagnosis, const struct rank_statuses *statuses)
{
    const struct rank_status *link = NULL;
    vector_each (&statuses->ranks, const struct rank_status, status)
        link = status->depth > (link ? link->depth : 0) ? status : link;

    while (link) {
        ADD(diagnosis, &diagnosis->chain, const struct rank_status *, link);
        const struct rank_status *next =
            bsearch(&link->next, statuses->ranks.items, statuses->ranks.count, sizeof *link,
                    compare_to_status);
        link = next && next->depth >= 0 && next->depth < link->depth ? next : NULL;
    }
}

static void find_missing(struct diagnosis *diagnosis, const struct rank_statuses *statuses)
{
    int64_t next = 0;
    vector_each (&statuses->ranks, const struct rank_status, status) {
        if (status->liveness != LIVENESS_NO_TRACE && status->rank >= next &&
            status->rank < statuses->job_size) {
            add_range(diagnosis, &diagnosis->missing, (struct rank_range){next, status->rank - 1});
            next = status->rank + 1;
        }
    }
    add_range(diagnosis, &diagnosis->missing, (struct rank_range){next, statuses->job_size - 1});
}

/* A launcher ends the other ranks with SIGTERM or SIGKILL, so those come last. */
static int crashed_first(const void *left, const void *right)
{
    const struct rank_status *a = *(const struct rank_status *const *)left;
    const struct rank_status *b = *(const struct rank_status *const *)right;
    int order = COMPARE(!a->signal || a->signal == SIGTERM, !b->signal || b->signal == SIGTERM);
    return order ? order : COMPARE(a->rank, b->rank);
}

gt_status diagnosis_make(struct diagnosis *diagnosis, const gt_snapshot *snapshot)
{
    *diagnosis = (struct diagnosis){.snapshot = snapshot};
    vector_each (&snapshot->findings, const struct gt_finding, finding)
        if (finding_has(finding, STOPS_JOB))
            ADD(diagnosis, &diagnosis->findings, struct gt_finding, *finding);

    const struct rank_statuses *statuses = &snapshot->statuses;
    vector_each (&statuses->ranks, const struct rank_status, status) {
        struct culprit culprit = judge(diagnosis, status);
        if (culprit.cause != BLAME_NONE)
            ADD(diagnosis, &diagnosis->culprits, struct culprit, culprit);
        else if (status->liveness >= LIVENESS_KILLED)
            ADD(diagnosis, &diagnosis->killed, const struct rank_status *, status);
        if (status->liveness == LIVENESS_DIED_FIRST)
            add_rank(diagnosis, &diagnosis->died_first, status->rank);
        if (status->liveness != LIVENESS_NO_TRACE || culprit.cause != BLAME_NONE)
            add_to_group(diagnosis, culprit);
        diagnosis->rank_counts[status->liveness]++;
    }

    vector_sort(&diagnosis->killed, const struct rank_status *, crashed_first);
    finish_groups(diagnosis);
    follow_chain(diagnosis, statuses);
    find_missing(diagnosis, statuses);
    diagnosis->rank_counts[LIVENESS_NO_TRACE] = diagnosis->missing.count;
    return diagnosis->failed ? FAIL_NO_MEMORY() : GT_OK;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    table_each (&diagnosis->group_rows, struct rank_group, group) {
        vector_free(&group->ranks.ranges);
        vector_free(&group->awaited.ranges);
        vector_free(&group->awaited_ranks);
        table_free(&group->awaited_lists);
        table_free(&group->communicators);
    }
    table_free(&diagnosis->group_rows);
    vector_free(&diagnosis->groups);
    vector_free(&diagnosis->findings);
    vector_free(&diagnosis->culprits);
    vector_free(&diagnosis->chain);
    vector_free(&diagnosis->killed);
    vector_free(&diagnosis->missing.ranges);
    vector_free(&diagnosis->died_first.ranges);
}
