/* Turns the records of source/gpu/work.h into events on streams, and knows which kernels are open.
 */
#ifndef SOURCE_GPU_STREAMS_H
#define SOURCE_GPU_STREAMS_H

#include "base/id_map.h"
#include "event/catalog.h"
#include "event/track_batches.h"

struct host_record;

struct gpu_streams {
    struct catalog *catalog;
    uint32_t process;
    struct track_batches batches;
    struct table tracks;

    struct id_map by_id; /* struct launch */
    struct launch *oldest;
    struct launch *newest;
    struct vector unended; /* struct instance: what the vendor handed over before its end */
    int64_t surveyed_ns;

    /* The latest pause. Work is reported late, so it goes by when it started. */
    int64_t paused_from_ns;
    int64_t paused_until_ns;
};

void gpu_streams_init(struct gpu_streams *streams, struct catalog *catalog, struct sink *sink,
                      uint32_t process);

/* `site` is the record's own, in the catalog. */
void gpu_streams_take(struct gpu_streams *streams, const struct host_record *record, uint32_t site);
void gpu_streams_end_round(struct gpu_streams *streams);
void gpu_streams_pause(struct gpu_streams *streams, bool paused);
void gpu_streams_list_open(struct gpu_streams *streams, struct vector *spans);
void gpu_streams_free(struct gpu_streams *streams);

/* Adds a kernel's site under its demangled name. */
uint32_t gpu_streams_add_kernel(struct gpu_streams *streams, struct site site);

#endif
