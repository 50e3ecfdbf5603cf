/* The sink that writes a timeline for other viewers. */
#ifndef EXPORT_TIMELINE_EXPORT_H
#define EXPORT_TIMELINE_EXPORT_H

#include <gputap/host/analysis.h>

#include "export/spool/flows.h"
#include "export/timeline/operations.h"

struct exporter {
    struct spool spool;
    struct flows flows;
    struct export_operations operations;
    struct vector tracks;    /* struct ordered_track */
    struct vector positions; /* uint32_t, by track: where it is in `tracks` */
    int64_t base_ns;         /* what was taken off the shared clock's times */
};

/* Returns the sink, which goes at the end of a chain. */
struct sink *exporter_start(struct exporter *exporter, const struct catalog *catalog);

/* Writes Chrome's or Perfetto's format. Call it once, after the ranks' clocks have been aligned. */
gt_status exporter_finish(struct exporter *exporter, gt_format format, FILE *out);

/* Call this whether or not the exporter was finished. */
void exporter_free(struct exporter *exporter);

/* These write the whole trace in one format. exporter_finish calls them once events are sorted. */
gt_status chrome_write(struct exporter *exporter, FILE *out);
gt_status perfetto_write(struct exporter *exporter, FILE *out);

/* Writes an event's details as members of the JSON object that is open. */
void chrome_write_details(struct json_writer *json, struct reader details);

#endif
