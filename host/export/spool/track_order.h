/* The order and the headings under which every timeline shows ranks and tracks. */
#ifndef EXPORT_SPOOL_TRACK_ORDER_H
#define EXPORT_SPOOL_TRACK_ORDER_H

#include "export/spool/spool.h"

enum track_family { FAMILY_THREADS, FAMILY_STREAMS, FAMILY_NCCL, FAMILY_LANES };

enum { TRACK_NAME_BYTES = 512 };

struct ordered_track {
    const struct track *track;
    int64_t rank;
    uint32_t number;
    enum track_family family;
    bool starts_process;
    bool starts_group; /* a family of one process; lanes have a group for each kernel */
};

/* Fills `ordered` with the tracks that have events. Returns false if memory ran out. */
bool track_order(const struct spool *spool, struct vector *ordered);

const char *track_group_name(const struct ordered_track *entry);

/* Writes a heading such as "rank 3 on node7". */
void process_describe(const struct process *process, char *out, size_t out_size);

#endif
