/* Reduces the oldest part of a trace to its totals, for the flight recorder. */
#ifndef GTAP_SUM_UP_H
#define GTAP_SUM_UP_H

#include "gtap/output.h"
#include "gtap/reader.h"

/* Writes the prefix's totals to `output` as the start of a trace, which later chunks can follow. */
gt_status gtap_sum_up(const char *path, struct gtap_prefix *prefix, struct gtap_output *output);

#endif
