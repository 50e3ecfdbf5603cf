/* Aligns the ranks' clocks by their matched collectives, where MPI has not already done so. */
#ifndef ANALYSIS_COLLECTIVES_ALIGNMENT_H
#define ANALYSIS_COLLECTIVES_ALIGNMENT_H

#include "analysis/collectives/operations.h"
#include "base/status.h"

/* Sets the alignment of each process in the catalog that has none and can be given one. */
gt_status alignment_derive(const struct operations *operations);

#endif
