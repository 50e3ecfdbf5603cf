/* A snapshot's rows, added up under a bounded number of label sets. */
#ifndef EXPORT_PROMETHEUS_SERIES_H
#define EXPORT_PROMETHEUS_SERIES_H

#include "export/prometheus/prometheus.h"

enum { VALUE_BYTES = 128, LABELS_BYTES = 5 * VALUE_BYTES, MAX_FIGURES = 8 };

enum { SPAN_COUNT, SPAN_SECONDS, SPAN_FAILURES, SPAN_BYTES, SPAN_P50, SPAN_P90, SPAN_P99 };
enum { COUNTER_COUNT, COUNTER_LAST };
enum { COLLECTIVE_COUNT, COLLECTIVE_BYTES, COLLECTIVE_TIMED, COLLECTIVE_SECONDS };

struct metric_series {
    char labels[LABELS_BYTES];
    size_t rows; /* of the snapshot, added into it */
    double figures[MAX_FIGURES];
};

/* Sets the figures of the series in `labels`. Returns false if memory ran out. */
bool prometheus_gather(const gt_snapshot *snapshot, struct prometheus_labels *labels);

/* `labels` has LABELS_BYTES, which are zero after its text. A NULL value adds nothing. */
void prometheus_add_label(char *labels, const char *key, const char *value);

#endif
