/* Reading one record from memory that a writer may be storing to. */
#ifndef SOURCE_LANE_RECORD_H
#define SOURCE_LANE_RECORD_H

#include <gputap/device/layout.h>

#include "base/macros.h"

struct record {
    uint32_t kind;
    uint32_t site;
    uint64_t first;
    uint64_t second;
};

/* Each half is loaded once, and carries its own lap, so no ordering is needed between them. */
static inline struct gt_record record_load_halves(const struct gt_record *slot)
{
    return (struct gt_record){__atomic_load_n(&slot->first, __ATOMIC_RELAXED),
                              __atomic_load_n(&slot->second, __ATOMIC_RELAXED)};
}

static inline uint32_t record_label(struct gt_record halves)
{
    return (uint32_t)(halves.first >> GT_PAYLOAD_BITS & GT_HALF_LABEL_MASK) |
           (uint32_t)(halves.second >> GT_PAYLOAD_BITS & GT_HALF_LABEL_MASK) << GT_HALF_LABEL_BITS;
}

/* Returns whether both halves have arrived. */
static inline bool record_load(const struct gt_record *slot, uint64_t lap, struct record *record)
{
    struct gt_record halves = record_load_halves(slot);
    uint32_t label = record_label(halves);
    *record = (struct record){label >> GT_SITE_BITS, label & GT_SITE_OVERFLOW,
                              halves.first & GT_PAYLOAD_MASK, halves.second & GT_PAYLOAD_MASK};
    return halves.first >> GT_LAP_SHIFT == lap && halves.second >> GT_LAP_SHIFT == lap;
}

static inline bool record_is_control(const struct record *record, enum gt_control_type type)
{
    return record->kind == GT_RECORD_CONTROL && record->site == type;
}

static inline void record_clear(struct gt_record *slot)
{
    __atomic_store_n(&slot->first, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&slot->second, 0, __ATOMIC_RELAXED);
}

#endif
