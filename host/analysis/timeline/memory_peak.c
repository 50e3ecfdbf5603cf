/* Finds the most memory that PyTorch had allocated on each GPU, and what it was doing then. */
#include "analysis/timeline/host_spans.h"
#include "event/details.h"

enum { MAX_GPUS = 1024, DEVICE_TYPE_CUDA = 1, DEVICE_TYPE_HIP = 6 };

void timeline_take_allocation(struct timeline *timeline, struct slice mark, struct reader details)
{
    int64_t type = -1;
    int64_t ordinal = -1;
    int64_t allocated = -1;
    int64_t reserved = 0;
    for (struct detail detail; details_next(&details, &detail);) {
        int64_t value = detail.type == DETAIL_INT ? (int64_t)detail.bits : -1;
        type = detail_is(&detail, DETAIL_DEVICE_TYPE) ? value : type;
        ordinal = detail_is(&detail, DETAIL_DEVICE_ID) ? value : ordinal;
        allocated = detail_is(&detail, DETAIL_TOTAL_ALLOCATED) ? value : allocated;
        reserved = detail_is(&detail, DETAIL_TOTAL_RESERVED) ? value : reserved;
    }
    if ((type != DEVICE_TYPE_CUDA && type != DEVICE_TYPE_HIP) || ordinal < 0 ||
        ordinal >= MAX_GPUS || allocated <= 0)
        return;

    struct allocation_peak *peak =
        vector_reach(&timeline->peaks, struct allocation_peak, (size_t)ordinal);
    timeline->failed |= !peak;
    if (!peak)
        return;

    peak->reserved_bytes = MAX(peak->reserved_bytes, reserved);
    if (allocated > peak->allocated_bytes ||
        (allocated == peak->allocated_bytes && mark.start_ns < peak->mark.start_ns)) {
        peak->allocated_bytes = allocated;
        peak->mark = mark;
    }
}

/* Allocations are made by operators such as aten::empty, so the outermost one says more. */
static const char *operator_at(const struct timeline *timeline, const struct slice *mark)
{
    vector_each (&timeline->host, const struct slice, span) {
        if (span->start_ns > mark->start_ns)
            break;
        if (span->track == mark->track && span->end_ns >= mark->start_ns &&
            timeline_kind(timeline, span->site) == SITE_OPERATOR)
            return timeline_name(timeline, span->site);
    }

    const struct slice *owner = host_owner_at(timeline, mark->track, mark->start_ns);
    return owner ? timeline_name(timeline, owner->site) : NULL;
}

static int64_t step_at(const struct profile *profile, int64_t time_ns)
{
    vector_each (&profile->tables[PROFILE_STEPS], const struct step_row, step)
        if (time_ns >= step->start_ns && time_ns - step->start_ns < step->duration_ns)
            return step->number;
    return -1;
}

void timeline_memory_peak(struct timeline *timeline, struct profile *profile)
{
    for (uint32_t ordinal = 0; ordinal < timeline->peaks.count; ordinal++) {
        const struct allocation_peak *peak =
            vector_at(&timeline->peaks, struct allocation_peak, ordinal);
        if (peak->allocated_bytes)
            profile_add(
                profile, PROFILE_MEMORY_PEAKS,
                &(struct memory_peak){
                    .ordinal = ordinal,
                    .operator_name = profile_add_name(profile, operator_at(timeline, &peak->mark)),
                    .allocated_bytes = peak->allocated_bytes,
                    .reserved_bytes = peak->reserved_bytes,
                    .time_ns = peak->mark.start_ns,
                    .step = step_at(profile, peak->mark.start_ns),
                });
    }
}
