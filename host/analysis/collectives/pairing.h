/* Pairs two ranks' collectives that were numbered by their order in each rank's trace. */
#ifndef ANALYSIS_COLLECTIVES_PAIRING_H
#define ANALYSIS_COLLECTIVES_PAIRING_H

#include "analysis/collectives/operations.h"

/* The calls of one function on two ranks. The caller sets all but the last field. */
struct pairing {
    const struct history *own;
    const struct history *reference;
    const struct table *signatures; /* NULL if the sizes may differ between ranks */
    double offset_ns; /* from own's clock to the reference's; a correction is written back */
    bool may_correct_clocks;
    bool is_one_group;  /* the traces say that the two ranks communicate with each other */
    uint64_t unmatched; /* own's calls that have no partner, though the other was being traced */
};

/* Appends a struct sequence_shift, in order, for each run of own's calls that have partners. */
void pairing_find(struct pairing *pairing, struct vector *shifts);

#endif
