/* Divides a timeline's work among the process's GPUs. */
#include "analysis/timeline/timeline.h"

static int by_ordinal(const void *left, const void *right)
{
    return COMPARE(((const struct timeline_gpu *)left)->ordinal,
                   ((const struct timeline_gpu *)right)->ordinal);
}

/* Returns NONE for work whose launch was seen, but not where it ran. */
static uint32_t ordinal_of(const struct timeline *timeline, const struct work *work)
{
    return catalog_track(timeline->catalog, work->slice.track)->gpu_plus_one - 1;
}

void timeline_find_gpus(struct timeline *timeline)
{
    uint32_t lowest = NONE;
    vector_each (&timeline->works, const struct work, work)
        lowest = MIN(lowest, ordinal_of(timeline, work));
    lowest = lowest != NONE ? lowest : 0;

    struct table gpus = {0};
    for (uint32_t index = (uint32_t)timeline->works.count; index-- > 0;) {
        struct work *work = timeline_work(timeline, index);
        uint32_t ordinal = ordinal_of(timeline, work);
        ordinal = ordinal != NONE ? ordinal : lowest;
        struct timeline_gpu *gpu = table_put(&gpus, &ordinal, struct timeline_gpu);
        timeline->failed |= !gpu;
        if (!gpu)
            break;

        work->next_on_gpu = gpu->works++ ? gpu->first_work : NONE;
        gpu->first_work = index;
        gpu->streams += work->previous == NONE;
    }

    table_each (&gpus, const struct timeline_gpu, gpu)
        timeline_append(timeline, &timeline->gpus, *gpu);
    vector_sort(&timeline->gpus, struct timeline_gpu, by_ordinal);
    table_free(&gpus);
}
