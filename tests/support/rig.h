/* A tap and its statistics with no polling thread: the test writes, moves time and drains. */
#ifndef SUPPORT_RIG_H
#define SUPPORT_RIG_H

#include "analysis/join/messages.h"
#include "analysis/passes/passes.h"
#include "source/lane/lanes.h"
#include "support/simulated_device.h"

struct rig_options {
    struct pool_options pool;
    struct gt_tap_options names;
    double ns_per_tick; /* 0 for a timer that is the host's clock */
    bool keeps_no_events;

    /* In place of the rig's own. The catalog has its process already. */
    struct catalog *catalog;
    struct sink *sink;
    struct crew *crew;
    gt_status (*allocate)(struct backend_device *device, struct backend_memory *memory);
};

struct rig {
    struct catalog catalog;
    struct backend backend;
    struct pool pool;
    struct source *lanes;
    gt_device device;

    struct messages messages;
    struct statistics statistics;
    struct sink keeper;
    struct vector events;   /* struct event; claims are left out */
    int64_t clock_error_ns; /* of the latest batch */
    gt_snapshot *snapshot;
};

/* There is one rig at a time. Opening it resets the simulation. */
extern struct rig rig;

void rig_open(struct rig_options options);
void rig_close(void);
void rig_drain(void);

/* As a cmocka teardown. */
int close_rig(void **state);

/* Drains first. Valid until the next call. */
const gt_snapshot *rig_snapshot(void);

/* Of the lane's first chunk, counted from the slot after its header. */
struct gt_record *rig_slot(uint32_t lane, uint64_t position);

static inline struct gt_directory *rig_directory(void)
{
    return (struct gt_directory *)rig.device.directory;
}

static inline struct gt_lane_state *rig_state(uint32_t lane)
{
    return gt_state_of(rig_directory(), gt_lane_of(lane));
}

/* The slot that the lane wrote last. */
static inline struct gt_record *rig_last_slot(const gt_lane *lane)
{
    return (struct gt_record *)lane->writer.stream.cursor;
}

static inline const struct event *rig_event(size_t index)
{
    return vector_get(&rig.events, struct event, index);
}

static inline uint64_t rig_counter(enum trace_counter counter)
{
    return rig.statistics.counters[counter];
}

/* A GT_SPAN that lasts that long. */
static inline void rig_span(gt_lane *lane, gt_u32 site, int64_t ns)
{
    gt_time start = GT_NOW();
    simulation.now_ns += ns;
    GT_SPAN(*lane, site, start);
}

#endif
