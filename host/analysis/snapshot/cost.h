/* What tracing cost, and whether spans were too short or too frequent to be believed. */
#ifndef ANALYSIS_SNAPSHOT_COST_H
#define ANALYSIS_SNAPSHOT_COST_H

#include "analysis/snapshot/snapshot.h"

/* Both need the lanes' rows, sorted, and the snapshot's totals. */
void cost_derive(gt_snapshot *snapshot);
void cost_warnings_derive(gt_snapshot *snapshot);

#endif
