/* Where each rank stood when its trace ended: what a snapshot keeps of the graph of waits. */
#ifndef ANALYSIS_SNAPSHOT_RANK_STATUS_H
#define ANALYSIS_SNAPSHOT_RANK_STATUS_H

#include "base/vector.h"

/* Why a rank is at fault. */
enum blame {
    BLAME_NONE,
    BLAME_ABSENT, /* others wait for it, and it waits for nobody */
    BLAME_DIED,
    BLAME_STOPPED, /* it holds its trace open, but has ceased to write it */
    BLAME_EXITED,
    BLAME_MISMATCH,
    BLAME_DEADLOCK,
    BLAME_NO_TRACE,
    BLAME_STUCK_LANE,
    BLAMES
};

enum life { LIFE_NO_TRACE, LIFE_RUNNING, LIFE_FINISHED, LIFE_KILLED, LIFE_DIED_FIRST, LIVES };

struct named_operation {
    const char *function; /* NULL if there is none */
    const char *communicator_name;
    uint64_t communicator;
    uint64_t number;
};

struct standing {
    int64_t rank;
    const char *host;
    const char *gpu;
    const char *file;
    int64_t pid;
    enum life life;
    enum blame cause;
    int64_t earlier_ns; /* than the others, if it died first */

    struct named_operation last; /* that it finished */
    struct named_operation wait;
    int64_t wait_ns;
    size_t first_awaited; /* in `awaited`: the ranks that are absent from it */
    size_t awaited_count;
    int64_t next;  /* of those, the nearest to a cause; or -1 */
    int64_t depth; /* waits between it and that cause; -1 if they lead to none */
};

struct standings {
    struct vector ranks;   /* struct standing, in order */
    struct vector awaited; /* int64_t */
    int64_t job_size;
};

#endif
