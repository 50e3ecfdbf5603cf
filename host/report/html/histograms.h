/* Gathers the page's histograms of durations. Digests add the spans that sampling left out. */
#ifndef REPORT_HTML_HISTOGRAMS_H
#define REPORT_HTML_HISTOGRAMS_H

#include "base/json/writer.h"
#include "base/status.h"
#include "event/catalog.h"
#include "event/sink.h"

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

#endif
