/* Writes a snapshot as metrics, in Prometheus's text format. docs/top.md lists them. */
#ifndef EXPORT_PROMETHEUS_PROMETHEUS_H
#define EXPORT_PROMETHEUS_PROMETHEUS_H

#include "analysis/snapshot/snapshot.h"

enum series_group { OF_SPANS, OF_COUNTERS, OF_COLLECTIVES, SERIES_GROUPS };

/* The label sets that have a series. Each group has a limit, so a process that keeps this between
 * writes has a bounded number of series however long it runs. All zeros is empty. */
struct prometheus_labels {
    struct table groups[SERIES_GROUPS];
};

gt_status prometheus_write(const gt_snapshot *snapshot, struct prometheus_labels *labels,
                           FILE *out);
void prometheus_labels_free(struct prometheus_labels *labels);

#endif
