/* Writing a diagnosis. docs/doctor.md describes the JSON. */
#ifndef REPORT_DOCTOR_DOCTOR_H
#define REPORT_DOCTOR_DOCTOR_H

#include "analysis/findings/diagnosis.h"
#include "report/report.h"

gt_status doctor_write_text(const struct diagnosis *diagnosis, FILE *out);
gt_status doctor_write_json(const struct diagnosis *diagnosis, FILE *out);

/* The rest is for those two, from notes.c. */

enum remark_kind {
    REMARK_ERROR,      /* one of a rank's last in the log */
    REMARK_DIAGNOSTIC, /* whose latest result is a failure */
    REMARK_ALERT,      /* whose episode has not ended */
    REMARK_KINDS
};

/* What a note comes to. A text that it lacks is NULL. */
struct remark {
    int64_t rank;
    int64_t time_ns;
    const char *name; /* of an error, its source */
    const char *severity;
    const char *message;
    const char *remedy;
};

struct remarks {
    struct table texts;
    struct vector kinds[REMARK_KINDS]; /* struct remark, by rank */
};

/* Short of memory, it leaves some out. */
void remarks_gather(struct remarks *remarks, const gt_snapshot *snapshot);
void remarks_free(struct remarks *remarks);

/* Spans and notes go by the launcher's rank, which one process's many GPUs share. */
int64_t doctor_process_rank(const gt_snapshot *snapshot, const struct standing *standing);

#endif
