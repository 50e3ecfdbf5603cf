/* Matches up the collectives of imported ranks, whose traces may begin at different collectives. */
#ifndef ANALYSIS_COLLECTIVES_RENUMBERING_H
#define ANALYSIS_COLLECTIVES_RENUMBERING_H

#include "analysis/collectives/ranks.h"

/* Collectives that were numbered by their order in the trace get the first rank's numbers, if their
 * end times agree. Otherwise they lose their numbers, and are matched with nothing. */
void renumber_imported(const struct ranks *ranks);

#endif
