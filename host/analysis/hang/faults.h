/* The words with which findings and the doctor describe each way in which a rank is at fault. */
#ifndef ANALYSIS_HANG_FAULTS_H
#define ANALYSIS_HANG_FAULTS_H

#include "analysis/snapshot/rank_status.h"

struct blame_text {
    const char *word;   /* for JSON */
    const char *phrase; /* follows the rank's name in a sentence */
    const char *remedy;
};

extern const struct blame_text blame_texts[BLAMES];

#endif
