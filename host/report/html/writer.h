/* The sink that writes the HTML report: one file, which needs no network. */
#ifndef REPORT_HTML_WRITER_H
#define REPORT_HTML_WRITER_H

#include "analysis/snapshot/snapshot.h"
#include "export/spool/spool.h"
#include "report/html/histograms.h"

struct html_writer {
    struct sink sink;
    struct spool spool;
    struct html_histograms histograms;
};

/* Returns the sink, whose `next` is the caller's to set. */
struct sink *html_writer_start(struct html_writer *writer, const struct catalog *catalog);

/* Writes the page, once. The findings and tables are the snapshot's, and the timeline and
 * histograms the sink's. Ranks' clocks are read from the catalog now, so align them first. */
gt_status html_writer_finish(struct html_writer *writer, const gt_snapshot *snapshot, FILE *out);

/* Call this whether or not the page was finished. */
void html_writer_free(struct html_writer *writer);

/* The rest is private to this folder. Each adds a member to the JSON object that is being written.
 * The first reads a closed spool to its end, and writes a bounded amount however long that is. */
gt_status html_timeline_write(struct json_writer *json, struct spool *spool);
gt_status html_heat_write(struct json_writer *json, const gt_snapshot *snapshot);

#endif
