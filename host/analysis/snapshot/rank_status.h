/* Each rank's status when its trace ended: whether it is alive, what it waits for, and whether it
 * is at fault. A snapshot keeps this from the wait graph, for `gputap doctor`. */
#ifndef ANALYSIS_SNAPSHOT_RANK_STATUS_H
#define ANALYSIS_SNAPSHOT_RANK_STATUS_H

#include "base/vector.h"

/* Why a rank is at fault. */
enum blame {
    BLAME_NONE,
    BLAME_ABSENT, /* others wait for it, and it waits for nobody */
    BLAME_DIED,
    BLAME_STOPPED, /* it still has its trace locked, but no longer writes to it */
    BLAME_EXITED,
    BLAME_MISMATCH,
    BLAME_DEADLOCK,
    BLAME_NO_TRACE,
    BLAME_STUCK_LANE,
    BLAME_STALLED_OPERATION,
    BLAMES
};

enum liveness {
    LIVENESS_NO_TRACE,
    LIVENESS_RUNNING,
    LIVENESS_FINISHED,
    LIVENESS_KILLED,
    LIVENESS_DIED_FIRST,
    LIVENESS_STATES
};

struct named_operation {
    const char *function; /* NULL if there is none */
    const char *communicator_name;
    uint64_t communicator;
    uint64_t number;
};

struct rank_status {
    int64_t rank;
    const char *host;
    const char *gpu;
    const char *file;
    int64_t pid;
    enum liveness liveness;
    uint32_t signal; /* that killed it, if its trace says; or 0 */
    enum blame cause;
    int64_t earlier_ns; /* how long before the others it died, if it died first */

    struct named_operation last; /* the last collective that it finished */
    struct named_operation wait;
    int64_t wait_ns;
    size_t first_awaited; /* where the ranks that it waits for start in `awaited` */
    size_t awaited_count;
    int64_t next;  /* of those ranks, the one nearest to a cause; or -1 */
    int64_t depth; /* the number of waits between it and that cause; -1 if they lead to none */
};

struct rank_statuses {
    struct vector ranks;   /* struct rank_status, by rank */
    struct vector awaited; /* int64_t */
    int64_t job_size;
    double long_wait_ns; /* a wait of at least this long is a hang */
};

#endif
