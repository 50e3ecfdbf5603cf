/* Predicts what a change to a kernel would gain, by replaying a selection of its spans.
 *
 * excerpts.h keeps the spans, selection.h chooses among them, model.h works out what each wait was
 * for, and simulate.h runs the lanes again with the change made. docs/what-if.md has the method. */
#ifndef ANALYSIS_REPLAY_REPLAY_H
#define ANALYSIS_REPLAY_REPLAY_H

#include "analysis/replay/selection.h"
#include "analysis/what_if_requests.h"

/* Replays the selections, whose names are in `profile`, and adds the results to its PROFILE_REPLAY
 * tables. `requests` may be NULL. */
void replay_selections(const struct vector *selections, const struct what_if_requests *requests,
                       struct profile *profile);

/* Takes the process's selections and replays them. */
void replay_process(const struct excerpts *excerpts, uint32_t process,
                    const struct what_if_requests *requests, struct profile *profile);

/* A wait that another lane ended. */
struct wakeup {
    uint32_t track;
    uint32_t by_track;
    int64_t start_ns; /* of the wait */
    int64_t end_ns;
    int64_t signal_ns; /* when the other lane ended the span that the wait was for */
    gt_wait_cause cause;
};

/* A stretch of time in which a kernel's critical path runs on one lane. */
struct path_stretch {
    uint32_t track;
    int64_t from_ns;
    int64_t to_ns;
};

/* A stretch of one kernel's run for which the wakeups and the path are known. */
struct covered_stretch {
    int64_t from_ns;
    int64_t to_ns;
    size_t first_part; /* its range of the path, the latest part first */
    size_t end_part;
};

/* What a timeline can show of a process's kernels. Times are on the process's own clock. */
struct lane_links {
    struct vector wakeups;
    struct vector path;
    struct vector covered; /* struct covered_stretch */
};

/* Appends the links from all that the excerpts hold. Returns false if memory ran out. */
bool replay_find_links(const struct excerpts *excerpts, uint32_t process, struct lane_links *links);
void lane_links_free(struct lane_links *links);

#endif
