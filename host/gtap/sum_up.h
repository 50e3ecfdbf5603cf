/* Reduces the start of a trace to its totals. */
#ifndef GTAP_SUM_UP_H
#define GTAP_SUM_UP_H

#include "gtap/output.h"
#include "gtap/reader.h"

/* Writes the start of a new trace, which the chunks after the part can follow. */
gt_status gtap_sum_up(const char *path, struct gtap_part *part, struct gtap_output *output);

#endif
