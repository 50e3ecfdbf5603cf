/* Gathers what links a kernel's lanes on the HTML timeline: who ended each wait, and where the
 * critical path runs. In a long trace these are known only for stretches of the run. */
#ifndef REPORT_HTML_LINKS_H
#define REPORT_HTML_LINKS_H

#include "analysis/replay/replay.h"
#include "base/json/writer.h"
#include "export/spool/spool.h"

/* A stretch of one kernel's run for which the links are known. Times are on its process's clock. */
struct linked_stretch {
    int64_t from_ns;
    int64_t to_ns;
    struct vector wakeups; /* struct wakeup, in the order of their ends */
    struct vector path;    /* struct path_stretch, the latest first */
};

struct html_links {
    struct excerpts excerpts; /* of the file that is being read */
    struct table kernels;
    uint32_t processes; /* whose links have been found */
    size_t count;       /* of the stretches, their wakeups and their paths' parts */
    bool is_full;       /* further files get no links */
    bool failed;
};

void html_links_init(struct html_links *links, const struct catalog *catalog);

/* Finds the links of the processes that were read since the last call, and discards their excerpts.
 * They get one `files`th of the page's room for links. */
void html_links_find(struct html_links *links, size_t files);

/* Keeps only as much of each stretch as a timeline with merged blocks can show span by span. */
void html_links_shorten_for_merging(struct html_links *links);

/* Returns the struct linked_stretches of the lane's kernel, in order, or NULL if it has none. */
const struct vector *html_links_of_track(const struct html_links *links, const struct track *track);

/* Returns the first of those stretches that meets the time from `from_ns` to `to_ns`, or NULL. */
struct linked_stretch *linked_stretch_in(const struct vector *stretches, int64_t from_ns,
                                         int64_t to_ns);

/* Adds a member to the JSON object being written. The spool must be closed. */
void html_links_write(struct json_writer *json, const struct html_links *links,
                      const struct spool *spool);

void html_links_free(struct html_links *links);

#endif
