/* Writes the output of `gputap doctor`, as text or as the JSON that docs/doctor.md describes. */
#ifndef REPORT_DOCTOR_DOCTOR_H
#define REPORT_DOCTOR_DOCTOR_H

#include "analysis/findings/diagnosis.h"
#include "report/report.h"

gt_status doctor_write_text(const struct diagnosis *diagnosis, FILE *out);
gt_status doctor_write_json(const struct diagnosis *diagnosis, FILE *out);

/* What follows is in places.c, and says where a rank's lanes and threads were at its trace's end.
 */

struct last_place {
    struct last_place_key {
        const char *kernel;
        const char *name; /* of the open span, or of the last that ended */
        uint64_t is_open;
        uint64_t number; /* keeps places apart if they are not folded */
    } key;
    const char *track;
    int64_t lane;
    uint64_t ns;  /* the span's age, or the time since it ended */
    size_t count; /* of the places that were folded into this, the oldest */
};

struct last_places {
    struct table rows; /* struct last_place: the open spans, and then the lanes with none */
    struct table texts;
};

/* With `folds`, tracks in the same place share a row. If memory runs out, it leaves some out. */
void last_places_gather(struct last_places *places, const gt_snapshot *snapshot,
                        const struct rank_status *status, bool folds);
void last_places_free(struct last_places *places);

/* What follows is in notes.c, and gives both writers what the monitor's notes say. */

enum remark_kind {
    REMARK_ERROR,      /* one of the last errors in a rank's log */
    REMARK_DIAGNOSTIC, /* a diagnostic whose latest result is a failure */
    REMARK_ALERT,      /* an alert whose episode has not ended */
    REMARK_KINDS
};

/* What the doctor shows of a note. A text that the note lacks is NULL. */
struct remark {
    int64_t rank;
    int64_t time_ns;
    const char *name; /* for an error, its source */
    const char *severity;
    const char *message;
    const char *remedy;
};

struct remarks {
    struct table texts;
    struct vector kinds[REMARK_KINDS]; /* struct remark, by rank */
};

/* If memory runs out, it leaves some remarks out. */
void remarks_gather(struct remarks *remarks, const gt_snapshot *snapshot);
void remarks_free(struct remarks *remarks);

/* Returns NULL if the rank has no trace. */
const struct process *doctor_process(const gt_snapshot *snapshot, const struct rank_status *status);

/* Returns the launcher's rank, which spans and notes carry and a process's GPUs all share. */
int64_t doctor_process_rank(const gt_snapshot *snapshot, const struct rank_status *status);

#endif
