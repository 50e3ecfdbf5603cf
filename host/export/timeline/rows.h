/* Places events in rows within which slices nest, since viewers drop or cut those that do not. */
#ifndef EXPORT_TIMELINE_ROWS_H
#define EXPORT_TIMELINE_ROWS_H

#include "event/details.h"
#include "export/spool/spool.h"
#include "export/timeline/export.h"

/* An event with its row, and all else that a writer needs. */
struct placed {
    const struct spool_key *key;
    const struct event *event;
    struct place place;
    const struct site *site;
    const struct track *track;
    int64_t time_ns;   /* as it is to be written */
    uint32_t position; /* of its track, from the top */

    /* The first row of a track's slices is the track's number + 1. Others are above all those. */
    uint64_t row;
    uint32_t row_index; /* among the rows of its track and section */
    bool starts_row;

    const struct vector *flows; /* struct flow_end */
    struct reader details;
};

/* A row's starts and ends come in order of time. An open span has no end. */
struct row_visitor {
    void (*event)(struct row_visitor *visitor, const struct placed *placed);
    void (*end)(struct row_visitor *visitor, uint64_t row, int64_t time_ns); /* may be NULL */
};

/* Places each of the exporter's events, track by track, and gives it to the visitor. */
gt_status export_visit(struct exporter *exporter, struct row_visitor *visitor);

#endif
