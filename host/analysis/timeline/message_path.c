/* The critical path of lanes and threads that pass messages.
 *
 * It goes back from the last work to end, and crosses to a message's sender wherever the receiver
 * had no work from the sending to the receipt. */
#include "analysis/timeline/path_links.h"
#include "analysis/timeline/timeline.h"

struct walk {
    struct timeline *timeline;
    struct vector pieces; /* struct slice: each moment's innermost span, by track and time */
    struct path_shares shares;
};

static int by_id_and_start(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->start_ns, b->start_ns);
}

/* Each receive's `id` becomes its send's index + 1, or 0. Ids that come again pair in order. */
static void pair_messages(struct timeline *timeline)
{
    vector_sort(&timeline->sends, struct slice, by_id_and_start);
    vector_sort(&timeline->receives, struct slice, by_id_and_start);

    const struct slice *sends = timeline->sends.items;
    size_t next = 0;
    vector_each (&timeline->receives, struct slice, receive) {
        while (next < timeline->sends.count && sends[next].id < receive->id)
            next++;
        bool paired = next < timeline->sends.count && sends[next].id == receive->id &&
                      sends[next].start_ns <= receive->start_ns;
        receive->id = paired ? ++next : 0;
    }
    vector_sort(&timeline->receives, struct slice, slices_by_track);
}

static void add_piece(struct walk *walk, struct slice span, int64_t *from_ns, int64_t until_ns)
{
    span.start_ns = *from_ns;
    span.end_ns = MIN(span.end_ns, until_ns);
    if (span.end_ns <= span.start_ns)
        return;

    timeline_append(walk->timeline, &walk->pieces, span);
    *from_ns = span.end_ns;
}

static void flatten(struct walk *walk, struct vector *spans)
{
    struct vector open = {0};
    int64_t from_ns = 0;
    vector_sort(spans, struct slice, slices_by_track);

    for (size_t index = 0; index <= spans->count; index++) {
        const struct slice *next = vector_get(spans, struct slice, index);
        for (; open.count > 0; open.count--) {
            const struct slice *inner = vector_at(&open, struct slice, open.count - 1);
            bool goes_on = next && next->track == inner->track && next->start_ns < inner->end_ns;
            add_piece(walk, *inner, &from_ns, goes_on ? next->start_ns : INT64_MAX);
            if (goes_on)
                break;
        }

        if (next) {
            timeline_append(walk->timeline, &open, *next);
            from_ns = next->start_ns;
        }
    }
    vector_free(&open);
}

/* Of slices by track and start: how many come before that time on that track. */
static size_t place_of(const struct vector *sorted, uint32_t track, int64_t time_ns)
{
    struct slice key = {.start_ns = time_ns, .end_ns = INT64_MAX, .track = track};
    return vector_count_before(sorted, struct slice, &key, slices_by_track);
}

static const struct slice *before_place(const struct vector *sorted, size_t place, uint32_t track)
{
    const struct slice *slice = vector_get(sorted, struct slice, place - 1);
    return slice && slice->track == track ? slice : NULL;
}

static const struct site *site_of(const struct walk *walk, const struct slice *slice)
{
    return catalog_site(walk->timeline->catalog, slice->site);
}

/* The span in which the receipt is marked is the message's own work, if it began after the send. */
static bool held_up(const struct walk *walk, const struct slice *send, const struct slice *receive)
{
    const struct slice *piece;
    for (size_t place = place_of(&walk->pieces, receive->track, receive->start_ns);
         (piece = before_place(&walk->pieces, place, receive->track)) &&
         piece->end_ns > send->start_ns;
         place--) {
        bool handles_it = piece->start_ns >= send->start_ns && piece->end_ns > receive->start_ns;
        if (site_of(walk, piece)->site_class == GT_SITE_WORK && !handles_it)
            return false;
    }
    return send->track != receive->track;
}

/* From INT64_MIN, it starts with the track's first span. */
static void add_stretch(struct walk *walk, uint32_t track, int64_t from_ns, int64_t until_ns)
{
    const struct slice *piece;
    for (size_t place = place_of(&walk->pieces, track, until_ns);
         (piece = before_place(&walk->pieces, place, track)) && piece->end_ns > from_ns; place--) {
        const struct site *site = site_of(walk, piece);
        gt_path_part part = site->origin == ORIGIN_HOST ? GT_PATH_HOST : GT_PATH_COMPUTE;
        int64_t start_ns = MAX(piece->start_ns, from_ns);

        path_shares_add(&walk->shares, NULL, GT_PATH_UNTRACED, until_ns - piece->end_ns);
        path_shares_add(&walk->shares, site->name,
                        site->site_class == GT_SITE_WORK ? part : GT_PATH_SYNCHRONIZATION,
                        MIN(piece->end_ns, until_ns) - start_ns);
        until_ns = start_ns;
    }
    if (from_ns != INT64_MIN)
        path_shares_add(&walk->shares, NULL, GT_PATH_UNTRACED, until_ns - from_ns);
}

/* A receive is crossed once, so that messages of no duration make no circle. */
static void go_back(struct walk *walk, uint32_t track, int64_t time_ns)
{
    struct timeline *timeline = walk->timeline;
    int64_t floor_ns = timeline->lanes_from_ns ? timeline->lanes_from_ns : INT64_MIN;
    size_t place = place_of(&timeline->receives, track, time_ns + 1);

    for (struct slice *receive;
         (receive = (struct slice *)before_place(&timeline->receives, place, track));) {
        const struct slice *send = vector_get(&timeline->sends, struct slice, receive->id - 1);
        place--;
        if (!send || send->start_ns < floor_ns || !held_up(walk, send, receive))
            continue;

        add_stretch(walk, track, receive->start_ns, time_ns);
        path_shares_add(&walk->shares, site_of(walk, send)->name, GT_PATH_MESSAGES,
                        receive->start_ns - send->start_ns);
        receive->id = 0;
        track = send->track;
        time_ns = send->start_ns;
        place = place_of(&timeline->receives, track, time_ns + 1);
    }
    add_stretch(walk, track, floor_ns, time_ns);
}

/* Where the GPU's own work was traced, messages between host threads alone do not replace it. */
bool timeline_message_path(struct timeline *timeline, struct profile *profile)
{
    if (!timeline->sends.count || !timeline->receives.count ||
        (timeline->works.count && !timeline->lanes.count))
        return false;

    struct walk walk = {.timeline = timeline, .shares.profile = profile};
    pair_messages(timeline);
    flatten(&walk, &timeline->lanes);
    flatten(&walk, &timeline->host);
    vector_sort(&walk.pieces, struct slice, slices_by_track);

    const struct slice *last = NULL;
    vector_each (&walk.pieces, const struct slice, piece) {
        size_t place = place_of(&timeline->receives, piece->track, piece->end_ns + 1);
        if ((!last || piece->end_ns > last->end_ns) &&
            site_of(&walk, piece)->site_class == GT_SITE_WORK &&
            before_place(&timeline->receives, place, piece->track))
            last = piece;
    }

    if (last) {
        go_back(&walk, last->track, last->end_ns);
        path_shares_end_link(&walk.shares, (struct path_link){.before = NONE});
        profile->figures.last_link = 1;
    }
    table_free(&walk.shares.places);
    vector_free(&walk.pieces);
    return last != NULL;
}
