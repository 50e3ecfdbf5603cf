/* Reads one track of the HTML timeline out of the spool. */
#ifndef REPORT_HTML_TRACK_H
#define REPORT_HTML_TRACK_H

#include "report/html/blocks.h"
#include "report/html/links.h"

/* A writer opened the lane. */
struct lane_claim {
    int64_t time_ns;
    uint64_t launch; /* the driver's number for the launch, or 0 */
};

/* Times are since the start of the timeline. */
struct html_track {
    uint32_t number;
    int64_t block; /* the thread block of all its events, or -1 */
    struct track_blocks blocks;
    struct vector claims;  /* the first ones */
    int64_t claims_end_ns; /* of the first claim that did not fit, or 0 */
};

/* Reads the track that `event` starts, and returns the first event of the next. With `max_blocks`
 * of 0, it only counts the events as left out. */
const struct spooled *html_track_read(struct html_track *track, struct spool *spool,
                                      const struct spooled *event, const struct html_links *links,
                                      uint64_t max_blocks);
void html_track_free(struct html_track *track);

#endif
