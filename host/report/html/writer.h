/* The sink that writes the HTML report: one file, which needs no network. */
#ifndef REPORT_HTML_WRITER_H
#define REPORT_HTML_WRITER_H

#include "analysis/snapshot/snapshot.h"
#include "base/json/writer.h"
#include "report/html/links.h"

/* Gathers the page's histograms of durations. Digests add the spans that sampling left out. */
struct html_histograms {
    const struct catalog *catalog;
    struct vector sites; /* struct site_histogram, by site until it is written */
    bool failed;
};

void html_histograms_add(struct html_histograms *histograms, const struct batch *batch);
void html_histograms_add_digest(struct html_histograms *histograms, const struct digest *digest);

/* Adds the histograms of the sites with the most time to the JSON object that is being written. */
gt_status html_histograms_write(struct json_writer *json, struct html_histograms *histograms);
void html_histograms_free(struct html_histograms *histograms);

struct html_writer {
    struct sink sink;
    struct spool spool;
    struct html_histograms histograms;
    struct html_links links;
};

/* Returns the sink, whose `next` is the caller's to set. */
struct sink *html_writer_start(struct html_writer *writer, const struct catalog *catalog);

/* Call this after each of a job's `files` files, so that each gets its share of the page's arrows.
 */
void html_writer_end_file(struct html_writer *writer, size_t files);

/* Writes the page, once. The findings and tables are the snapshot's, and the timeline and
 * histograms the sink's. Ranks' clocks are read from the catalog now, so align them first. */
gt_status html_writer_finish(struct html_writer *writer, const gt_snapshot *snapshot, FILE *out);

/* Call this whether or not the page was finished. */
void html_writer_free(struct html_writer *writer);

/* The rest are private to this folder. These add members to the JSON object being written. The
 * first reads a closed spool to its end, and writes a bounded amount however long that is. */
gt_status html_timeline_write(struct json_writer *json, struct spool *spool,
                              struct html_links *links, const gt_snapshot *snapshot);
gt_status html_heat_write(struct json_writer *json, const gt_snapshot *snapshot);
gt_status html_limits_write(struct json_writer *json, const gt_snapshot *snapshot);

/* Such as "producer", or "runs load" for lanes that have no role. */
struct phrase html_role_name(const struct role_row *role);

#endif
