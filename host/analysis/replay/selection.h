/* A selection is the part of one kernel's excerpts that is replayed. It refers to no catalog, so it
 * can be copied on the polling thread and analysed on another. */
#ifndef ANALYSIS_REPLAY_SELECTION_H
#define ANALYSIS_REPLAY_SELECTION_H

#include "analysis/replay/excerpts.h"
#include "analysis/timeline/profile.h"

struct selection_site {
    profile_name name;
    gt_site_class site_class;
};

struct selection_lane {
    struct lane_name name;
    uint32_t track;
    uint32_t block; /* lanes of one block have the same number, counted from 0 */
    uint32_t role;  /* the same for roles, or NONE */
};

/* A stretch of time in which the selection has every event of every lane. */
struct selection_piece {
    int64_t from_ns;
    int64_t to_ns;
};

struct selection {
    profile_name kernel;
    enum replay_obstacle obstacle;
    bool is_whole; /* it has all of the kernel's events */
    double timer_step_ns;
    uint32_t block_count;
    struct vector sites;  /* struct selection_site */
    struct vector lanes;  /* struct selection_lane */
    struct vector pieces; /* struct selection_piece */
    struct vector events; /* struct lane_event, by piece and then by lane; `site` indexes `sites` */
    struct vector firsts; /* size_t: where each piece's lanes begin in `events`, and the end */
};

/* How much of the excerpts to take. Replaying an event costs about ten times as much as reading it,
 * so the verdict takes a part of a long trace. */
enum selection_size { SELECT_FOR_VERDICT, SELECT_ALL };

/* Appends a selection for each of the process's kernels. Their names go into `profile`, whose
 * `failed` says whether memory ran out. */
void selections_take(const struct excerpts *excerpts, uint32_t process, enum selection_size size,
                     struct profile *profile, struct vector *selections);
void selections_free(struct vector *selections);

/* Chooses the pieces, from `lanes`, which holds pointers to the kernel's struct lane_excerpts.
 * Returns false if memory ran out. */
bool selection_choose_pieces(struct selection *selection, const struct excerpts *excerpts,
                             const struct vector *lanes, enum selection_size size);

/* Returns how many of a lane's events end before that time. */
size_t lane_events_before(const struct lane_excerpts *lane, int64_t time_ns);

#endif
