/* Writes the output of `gputap doctor`, as text or as the JSON that docs/doctor.md describes. */
#ifndef REPORT_DOCTOR_DOCTOR_H
#define REPORT_DOCTOR_DOCTOR_H

#include "analysis/findings/diagnosis.h"
#include "report/report.h"

gt_status doctor_write_text(const struct diagnosis *diagnosis, FILE *out);
gt_status doctor_write_json(const struct diagnosis *diagnosis, FILE *out);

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

/* Returns the launcher's rank, which spans and notes carry and a process's GPUs all share. */
int64_t doctor_process_rank(const gt_snapshot *snapshot, const struct rank_status *status);

#endif
