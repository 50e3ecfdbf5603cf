/* Brings into step the collectives of imported ranks, whose traces begin at different points. */
#ifndef ANALYSIS_COLLECTIVES_RENUMBERING_H
#define ANALYSIS_COLLECTIVES_RENUMBERING_H

#include "analysis/collectives/ranks.h"

/* Operations that were numbered by their order get the first rank's sequences, if their times bear
 * that out. If not they lose their sequences, and are matched with nothing. */
void renumber_imported(const struct ranks *ranks);

#endif
