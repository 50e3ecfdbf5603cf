/* Pairs two ranks' collectives that were numbered by their order in each rank's trace. */
#ifndef ANALYSIS_COLLECTIVES_PAIRING_H
#define ANALYSIS_COLLECTIVES_PAIRING_H

#include "analysis/collectives/operations.h"

struct pairing_side {
    const struct history *history;
    double epoch_offset_ns;
};

/* Appends a struct sequence_shift for each of own's profiling cycles that could be paired. Returns
 * whether all could. */
bool pairing_find(struct pairing_side own, struct pairing_side reference, struct vector *shifts);

#endif
