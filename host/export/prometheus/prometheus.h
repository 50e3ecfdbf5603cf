/* A snapshot as metrics, in Prometheus's text format. docs/top.md lists them. */
#ifndef EXPORT_PROMETHEUS_PROMETHEUS_H
#define EXPORT_PROMETHEUS_PROMETHEUS_H

#include "analysis/snapshot/snapshot.h"

enum series_group { OF_SPANS, OF_COUNTERS, OF_COLLECTIVES, SERIES_GROUPS };

/* The label sets that have been given series. Each group takes a limited number, which then stay,
 * so a process that keeps this between writes makes no more series however long it runs. All zeros
 * is an empty one. */
struct prometheus_labels {
    struct table groups[SERIES_GROUPS];
};

gt_status prometheus_write(const gt_snapshot *snapshot, struct prometheus_labels *labels,
                           FILE *out);
void prometheus_labels_free(struct prometheus_labels *labels);

#endif
