/* Copies a selection of each kernel out of the excerpts. */
#include "analysis/replay/selection.h"

/* With more than this share of the records missing, waits cannot be matched with their causes. */
static const double MAX_MISSING = 0.01;

struct kernel_tracks {
    const char *name;
    struct vector tracks; /* uint32_t */
};

struct taker {
    const struct excerpts *excerpts;
    struct profile *profile;
    struct selection *selection;
    struct vector lanes;        /* const struct lane_excerpts * */
    struct vector site_numbers; /* uint32_t, by the catalog's site: the selection's number + 1 */
    bool any_waits;
};

#define APPEND(taker, vector, item) ((taker)->profile->failed |= !vector_append(vector, &(item)))

static void add_lanes(struct taker *taker, const struct vector *tracks)
{
    struct selection *selection = taker->selection;
    struct table blocks = {0};
    struct table roles = {0};
    vector_each (tracks, const uint32_t, number) {
        const struct track *track = catalog_track(taker->excerpts->catalog, *number);
        const struct device *device = catalog_device(taker->excerpts->catalog, track->device);
        const struct lane_excerpts *kept = excerpts_of_track(taker->excerpts, *number);
        if (!kept && taker->excerpts->lane_count == EXCERPTS_MAX_LANES)
            selection->obstacle = REPLAY_TOO_MANY_LANES;
        if (!kept)
            continue;

        const int64_t block[] = {track->tap, kept->block};
        const void *role = (const void *)&track->role;
        struct selection_lane lane = {
            {track->number, track->tap, profile_add_name(taker->profile, track->role)},
            *number,
            table_intern(&blocks, block, sizeof block, sizeof block),
            track->role ? table_intern(&roles, role, sizeof role, sizeof role) : NONE};
        taker->profile->failed |= kept->failed || lane.block == NONE;
        APPEND(taker, &selection->lanes, lane);
        APPEND(taker, &taker->lanes, kept);
        if (device)
            selection->timer_step_ns = MAX(selection->timer_step_ns, (double)device->timer_step_ns);
    }
    selection->block_count = table_count(&blocks);
    table_free(&blocks);
    table_free(&roles);
}

static void add_event(struct taker *taker, struct lane_event event)
{
    struct selection *selection = taker->selection;
    uint32_t *number = vector_get(&taker->site_numbers, uint32_t, event.site);
    if (!number && !(number = vector_reach(&taker->site_numbers, uint32_t, event.site))) {
        taker->profile->failed = true;
        return;
    }

    if (!*number || event.is_accumulated) {
        const struct site *site = catalog_site(taker->excerpts->catalog, event.site);
        struct selection_site added = {profile_add_name(taker->profile, site->name),
                                       site->site_class};
        bool waits = event.kind == EVENT_SPAN && site->site_class != GT_SITE_WORK;
        taker->any_waits |= waits || event.kind == EVENT_RECEIVE;
        if (waits && event.is_accumulated)
            selection->obstacle = REPLAY_ACCUMULATED;
        if (!*number) {
            APPEND(taker, &selection->sites, added);
            *number = (uint32_t)selection->sites.count;
        }
    }

    event.site = *number - 1;
    if (vector_reserve(&selection->events, struct lane_event, 1))
        *vector_at(&selection->events, struct lane_event, selection->events.count++) = event;
    else
        taker->profile->failed = true;
}

/* A span that goes on past the piece comes after the spans inside it, so it may be far ahead. */
static void add_events(struct taker *taker, const struct lane_excerpts *lane,
                       struct selection_piece piece)
{
    enum { MAX_AHEAD = 1024 };
    size_t end = lane_events_before(lane, piece.to_ns);
    for (size_t i = lane_events_before(lane, piece.from_ns);
         i < MIN(end + MAX_AHEAD, lane->events.count) && !taker->profile->failed; i++) {
        const struct lane_event *event = vector_at(&lane->events, struct lane_event, i);
        if (i < end ||
            (event->kind == EVENT_SPAN && event->end_ns - event->duration_ns < piece.to_ns))
            add_event(taker, *event);
    }
}

/* Whether the first span of `other` comes between two of `lane`, of which the second is no claim.
 */
static bool resumes_after(const struct lane_excerpts *lane, const struct lane_excerpts *other)
{
    if (other->events.count < 2)
        return false;

    size_t before =
        lane_events_before(lane, vector_at(&other->events, struct lane_event, 1)->end_ns);
    const struct lane_event *next = vector_get(&lane->events, struct lane_event, before);
    return before > 0 && next && next->kind != EVENT_CLAIM;
}

/* Whether some lane goes back to a role that it had left, without having been opened again. */
static bool changes_roles(struct taker *taker)
{
    struct seen_lane {
        struct seen_key {
            uint64_t number;
            uint64_t tap;
        } key;
        const struct lane_excerpts *kept;
    };

    struct table seen = {0};
    bool changes = false;
    for (size_t i = 0; i < taker->lanes.count && !changes; i++) {
        struct lane_name name = vector_at(&taker->selection->lanes, struct selection_lane, i)->name;
        const struct lane_excerpts *kept =
            *vector_at(&taker->lanes, const struct lane_excerpts *, i);
        struct seen_key key = {name.number, name.tap};
        struct seen_lane *lane = table_put(&seen, &key, struct seen_lane);
        taker->profile->failed |= !lane;
        changes = lane && lane->kept &&
                  (resumes_after(kept, lane->kept) || resumes_after(lane->kept, kept));
        if (lane)
            lane->kept = kept;
    }
    table_free(&seen);
    return changes;
}

static void take_kernel(struct taker *taker, const struct vector *tracks, enum selection_size size)
{
    struct selection *selection = taker->selection;
    add_lanes(taker, tracks);
    if (!taker->profile->failed && changes_roles(taker))
        selection->obstacle = REPLAY_ROLES_CHANGE;
    if (selection->obstacle || taker->profile->failed)
        return;

    taker->profile->failed |=
        !selection_choose_pieces(selection, taker->excerpts, &taker->lanes, size);
    vector_each (&selection->pieces, const struct selection_piece, piece) {
        vector_each (&taker->lanes, const struct lane_excerpts *, lane) {
            APPEND(taker, &selection->firsts, selection->events.count);
            add_events(taker, *lane, *piece);
        }
    }
    APPEND(taker, &selection->firsts, selection->events.count);
    if (!taker->any_waits)
        selection->obstacle = REPLAY_NO_WAITS;
}

static void list_kernels(const struct catalog *catalog, uint32_t process, struct table *kernels,
                         struct profile *profile)
{
    for (uint32_t number = 0; number < table_count(&catalog->tracks); number++) {
        const struct track *track = catalog_track(catalog, number);
        if (track->origin != ORIGIN_DEVICE || track->process != process)
            continue;

        struct kernel_tracks *kernel =
            table_row(kernels, table_intern(kernels, (const void *)&track->name, sizeof(void *),
                                            sizeof *kernel));
        profile->failed |= !kernel || !vector_append(&kernel->tracks, &number);
    }
}

static bool lacks_records(const struct excerpts *excerpts)
{
    double seen = 0;
    vector_each (&excerpts->lanes, const struct lane_excerpts *, lane)
        seen += *lane ? (double)(*lane)->seen : 0;
    return (double)excerpts->missing_records > MAX_MISSING * seen;
}

void selections_take(const struct excerpts *excerpts, uint32_t process, enum selection_size size,
                     struct profile *profile, struct vector *selections)
{
    struct table kernels = {0};
    bool is_incomplete = lacks_records(excerpts);
    profile->failed |= excerpts->failed;
    list_kernels(excerpts->catalog, process, &kernels, profile);

    table_each (&kernels, struct kernel_tracks, kernel) {
        struct taker taker = {excerpts, profile, vector_push(selections, struct selection),
                              .any_waits = false};
        profile->failed |= !taker.selection;
        if (!profile->failed) {
            taker.selection->kernel = profile_add_name(profile, kernel->name);
            taker.selection->obstacle = is_incomplete ? REPLAY_INCOMPLETE : REPLAY_POSSIBLE;
            take_kernel(&taker, &kernel->tracks, size);
        }
        vector_free(&taker.lanes);
        vector_free(&taker.site_numbers);
        vector_free(&kernel->tracks);
    }
    table_free(&kernels);
}

void selections_free(struct vector *selections)
{
    vector_each (selections, struct selection, selection) {
        vector_free(&selection->sites);
        vector_free(&selection->lanes);
        vector_free(&selection->pieces);
        vector_free(&selection->events);
        vector_free(&selection->firsts);
    }
    vector_free(selections);
}
