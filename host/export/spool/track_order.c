/* Sorts a timeline's tracks: by rank, then threads, streams, NCCL's, and each kernel's lanes. */
#include "export/spool/spool.h"

#include <inttypes.h>
#include <string.h>

#include "base/compare.h"

static enum track_family family_of(const struct track *track)
{
    if (track->origin == ORIGIN_DEVICE)
        return FAMILY_LANES;
    if (track_is_nccl(track))
        return FAMILY_NCCL;
    return track->origin == ORIGIN_GPU ? FAMILY_STREAMS : FAMILY_THREADS;
}

const char *track_group_name(const struct ordered_track *entry)
{
    static const char *const names[] = {"Host threads", "GPU streams", "NCCL", "Lanes"};
    const char *kernel = entry->family == FAMILY_LANES ? entry->track->name : NULL;
    return kernel && *kernel ? kernel : names[entry->family];
}

static int compare_groups(const struct ordered_track *a, const struct ordered_track *b)
{
    return FIRST_OF(COMPARE(a->rank, b->rank), COMPARE(a->track->process, b->track->process),
                    COMPARE(a->family, b->family),
                    strcmp(track_group_name(a), track_group_name(b)));
}

static int compare_tracks(const void *first, const void *second)
{
    const struct ordered_track *a = first;
    const struct ordered_track *b = second;

    /* A stream's name has its GPU, which its number lacks. */
    bool by_name = a->family == FAMILY_STREAMS && a->track->name && b->track->name;
    return FIRST_OF(compare_groups(a, b), COMPARE(a->track->tap, b->track->tap),
                    by_name ? strverscmp(a->track->name, b->track->name) : 0,
                    COMPARE(a->track->number, b->track->number), COMPARE(a->number, b->number));
}

bool track_order(const struct spool *spool, struct vector *ordered)
{
    for (uint32_t number = 0; number < spool->extents.count; number++) {
        if (!vector_at(&spool->extents, struct spool_extent, number)->count)
            continue;

        const struct track *track = catalog_track(spool->catalog, number);
        struct ordered_track entry = {
            .track = track,
            .rank = catalog_process(spool->catalog, track->process)->rank,
            .number = number,
            .family = family_of(track),
        };
        if (!vector_append(ordered, &entry))
            return false;
    }

    vector_sort(ordered, struct ordered_track, compare_tracks);
    const struct ordered_track *above = NULL;
    vector_each (ordered, struct ordered_track, entry) {
        entry->starts_process = !above || above->track->process != entry->track->process;
        entry->starts_group = !above || compare_groups(above, entry) != 0;
        above = entry;
    }
    return true;
}

void process_describe(const struct process *process, char *out, size_t out_size)
{
    snprintf(out, out_size, "rank %" PRId64 "%s%s", process->rank, process->host ? " on " : "",
             text_or_empty(process->host));
}
