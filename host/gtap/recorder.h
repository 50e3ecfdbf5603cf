/* The sink that records a trace: the events that the sampler keeps, and exact statistics of the
 * rest, so that reading it back gives the statistics of everything. */
#ifndef GTAP_RECORDER_H
#define GTAP_RECORDER_H

#include "analysis/collectives/operations.h"
#include "analysis/statistics/sampler.h"
#include "analysis/statistics/statistics.h"
#include "base/clock.h"
#include "gtap/encoder.h"
#include "gtap/file.h"

/* The time between checkpoints. A killed job's trace lacks little more than this at its end. */
#define RECORDER_CHECKPOINT_NS (100 * NS_PER_MS)

struct recorder_options {
    const char *path;
    const char *run; /* this and the next are as in struct gtap_target */
    bool keeps_earlier;
    uint64_t limit_bytes;
    struct sampler_options sampler;
};

/* A recorder also tells the sinks after it in the chain how many spans were sampled out. */
struct recorder {
    struct sink sink;
    struct gtap_file *file;
    struct gtap_encoder encoder;
    struct sampler sampler;
    struct statistics left_out; /* events that are not on the timeline */
    struct operations summed;   /* operations that came while the timeline was closed */
    bool has_summed;
    bool timeline_closed;   /* the file is full, behind or broken */
    uint64_t backlog_bytes; /* with more than this waiting, the file is behind */
    int64_t shown_alive_ns;
    bool had_open_spans;
    bool had_open_operations;
    uint32_t members_recorded;
    uint32_t next_cell; /* the breakdowns are written in turn */

    struct event kept[BATCH_EVENTS];
    struct event rest[BATCH_EVENTS];
};

gt_status recorder_open(struct recorder *recorder, const struct recorder_options *options,
                        const struct catalog *catalog, uint32_t process);
void recorder_tick(struct recorder *recorder, int64_t now_ns);

/* Sends everything so far on its way to the file. Unless `whole`, statistics by lane, SM and value
 * may be held back to keep the file small. */
void recorder_checkpoint(struct recorder *recorder, const struct vector *open_spans,
                         const struct vector *open_operations, bool whole);

/* Ends the trace. Call it after a whole checkpoint. */
void recorder_close(struct recorder *recorder);

#endif
