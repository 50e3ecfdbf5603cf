/* A diagnosis is what `gputap doctor` shows: the ranks at fault, and all ranks grouped by state. */
#ifndef ANALYSIS_FINDINGS_DIAGNOSIS_H
#define ANALYSIS_FINDINGS_DIAGNOSIS_H

#include "analysis/hang/wait_graph.h"
#include "analysis/snapshot/snapshot.h"

struct rank_set {
    struct vector ranges; /* struct rank_range, in order */
    uint64_t count;
};

struct rank_range {
    int64_t first;
    int64_t last;
};

/* Ranks that are alike in all that the key says, though they may be on different communicators. */
struct rank_group {
    struct rank_group_key {
        const char *function; /* the function that they wait in, or NULL */
        uint64_t number;
        int64_t depth;
        enum liveness liveness;
        enum blame cause;
    } key;
    struct rank_set ranks;
    struct rank_set awaited;
    struct table communicators; /* uint64_t */
    int64_t longest_ns;

    struct table awaited_lists; /* size_t: the `first_awaited` of each list that was added */
    struct vector awaited_ranks;
};

struct culprit {
    const struct rank_status *status;
    enum blame cause;
    const struct gt_finding *stuck; /* the finding on its stuck lane or operation, or NULL */
};

/* A diagnosis points into its snapshot, which must outlive it. */
struct diagnosis {
    const gt_snapshot *snapshot;
    struct vector findings; /* struct gt_finding: the hangs and mismatches */
    struct vector culprits; /* struct culprit */
    struct vector chain;    /* const struct rank_status *: the longest chain of waits */
    struct vector killed;   /* const struct rank_status *: the killed ranks that are no culprits */
    struct table group_rows;
    struct vector groups; /* struct rank_group *, the nearest to a cause first */
    struct rank_set missing;
    struct rank_set died_first;
    uint64_t rank_counts[LIVENESS_STATES]; /* how many ranks are in each state */
    bool failed;
};

/* Call diagnosis_free afterwards, even if this fails. */
gt_status diagnosis_make(struct diagnosis *diagnosis, const gt_snapshot *snapshot);
void diagnosis_free(struct diagnosis *diagnosis);

/* Fills `text` with "0-127,256". Past `max` ranges, unless that is 0, it ends with "...". */
const char *rank_set_text(const struct rank_set *set, size_t max, struct buffer *text);

#endif
