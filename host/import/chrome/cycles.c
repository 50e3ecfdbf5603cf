/* Keeps a process's cycles apart in time and in ids, and marks the time between them as a gap. */
#include "import/chrome/cycles.h"

#include "base/clock.h"
#include "event/calls.h"

/* A cycle whose clock started afresh is put this long after the one before it. */
static const int64_t MADE_UP_GAP_NS = NS_PER_S;

static int64_t shift_for(const struct chrome_cycles *cycles, int64_t time_ns, int64_t base_shift_ns)
{
    int128 shift_ns = time_ns < MIN_WALL_TIME_NS ? base_shift_ns : 0;
    if (time_ns + shift_ns < cycles->earlier.last_ns)
        shift_ns = (int128)cycles->earlier.last_ns + MADE_UP_GAP_NS - time_ns;
    return (int64_t)CLAMP(shift_ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
}

bool chrome_cycles_place(struct chrome_cycles *cycles, struct event *event, int64_t base_shift_ns)
{
    if (event->id && event->id < CALL_ID_LIMIT) {
        if (!cycles->has_ids)
            cycles->id_shift = event->id <= cycles->highest_id ? cycles->highest_id : 0;
        cycles->has_ids = true;
        event->id += cycles->id_shift;
        cycles->highest_id = MAX(cycles->highest_id, event->id);
    }

    if (cycles->earlier.any && !cycles->current.any)
        cycles->shift_ns = shift_for(cycles, event->time_ns, base_shift_ns);
    event->time_ns += cycles->shift_ns;
    if (event->time_ns < -EVENT_TIME_LIMIT_NS ||
        event->time_ns > EVENT_TIME_LIMIT_NS - event->duration_ns)
        return false;

    extent_add(&cycles->current, event->time_ns, event->time_ns + event->duration_ns);
    return true;
}

static void add_gap(struct catalog *catalog, uint32_t process, int64_t from_ns, int64_t until_ns,
                    struct track_batches *batches)
{
    struct site site = {.name = CYCLE_GAP_NAME, .group = GAP_CATEGORY, .origin = ORIGIN_GPU};
    struct track track = {.name = "GPU, any stream",
                          .number = NONE,
                          .process = process,
                          .device = NONE,
                          .origin = ORIGIN_GPU};
    struct event event = {.time_ns = from_ns,
                          .duration_ns = until_ns - from_ns,
                          .site = catalog_add_site(catalog, site)};
    track_batches_add(batches, catalog_add_track(catalog, track), &event, NULL);
}

void chrome_cycles_end(struct chrome_cycles *cycles, struct catalog *catalog, uint32_t process,
                       struct import *import, struct track_batches *batches)
{
    if (!cycles->current.any)
        return;

    if (cycles->earlier.any && cycles->current.first_ns > cycles->earlier.last_ns) {
        add_gap(catalog, process, cycles->earlier.last_ns, cycles->current.first_ns, batches);
        import->between_cycles_ns += cycles->current.first_ns - cycles->earlier.last_ns;
    }

    import->cycles++;
    extent_add(&cycles->earlier, cycles->current.first_ns, cycles->current.last_ns);
    cycles->current = (struct extent){0};
    cycles->has_ids = false;
}
