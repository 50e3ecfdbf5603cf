/* Aligns the ranks' clocks by their matched collectives, where MPI has not already done so. */
#ifndef ANALYSIS_COLLECTIVES_ALIGNMENT_H
#define ANALYSIS_COLLECTIVES_ALIGNMENT_H

#include "analysis/collectives/ranks.h"
#include "base/status.h"

/* Sets the alignment of each process in the catalog that has none and can be given one. */
gt_status alignment_derive(const struct operations *operations);

/* Collectives of imported ranks that were numbered by their order in the trace get the first rank's
 * numbers, if their end times agree. Otherwise they lose their numbers, and match nothing. */
void renumber_imported(const struct ranks *ranks);

#endif
