/* Finds the critical path through lanes and threads that pass messages.
 *
 * The path goes back in time from the last work to end. It crosses to a message's sender wherever
 * the receiver did no work between the send and the receive. */
#include "analysis/timeline/timeline.h"

struct walk {
    struct timeline *timeline;
    struct vector segments; /* struct slice: each moment's innermost span, by track and time */
    struct link_builder builder;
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

static void add_segment(struct walk *walk, struct slice span, int64_t *from_ns, int64_t until_ns)
{
    span.start_ns = *from_ns;
    span.end_ns = MIN(span.end_ns, until_ns);
    if (span.end_ns <= span.start_ns)
        return;

    timeline_append(walk->timeline, &walk->segments, span);
    *from_ns = span.end_ns;
}

/* Cuts nested spans into segments that do not overlap, each of the innermost span at its time. */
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
            add_segment(walk, *inner, &from_ns, goes_on ? next->start_ns : INT64_MAX);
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

/* Returns how many of the slices, sorted by track and start, come before a time on a track. */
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

/* Whether the receiver did no other work while the message was on its way. The span that contains
 * the receive is the message's own handling, if it began after the send. */
static bool was_waited_for(const struct walk *walk, const struct slice *send,
                           const struct slice *receive)
{
    const struct slice *segment;
    for (size_t place = place_of(&walk->segments, receive->track, receive->start_ns);
         (segment = before_place(&walk->segments, place, receive->track)) &&
         segment->end_ns > send->start_ns;
         place--) {
        bool handles_it =
            segment->start_ns >= send->start_ns && segment->end_ns > receive->start_ns;
        if (site_of(walk, segment)->site_class == GT_SITE_WORK && !handles_it)
            return false;
    }
    return send->track != receive->track;
}

/* Adds a track's time between two moments to the path. INT64_MIN means from its first span. */
static void add_stretch(struct walk *walk, uint32_t track, int64_t from_ns, int64_t until_ns)
{
    const struct slice *segment;
    for (size_t place = place_of(&walk->segments, track, until_ns);
         (segment = before_place(&walk->segments, place, track)) && segment->end_ns > from_ns;
         place--) {
        const struct site *site = site_of(walk, segment);
        gt_path_part part = site->origin == ORIGIN_HOST ? GT_PATH_HOST : GT_PATH_COMPUTE;
        int64_t start_ns = MAX(segment->start_ns, from_ns);

        link_add_time(&walk->builder, NULL, GT_PATH_UNTRACED, until_ns - segment->end_ns);
        link_add_time(&walk->builder, site->name,
                      site->site_class == GT_SITE_WORK ? part : GT_PATH_SYNCHRONIZATION,
                      MIN(segment->end_ns, until_ns) - start_ns);
        until_ns = start_ns;
    }
    if (from_ns != INT64_MIN)
        link_add_time(&walk->builder, NULL, GT_PATH_UNTRACED, until_ns - from_ns);
}

/* Each receive is crossed only once, so that messages of no duration cannot make a cycle. */
static void walk_back(struct walk *walk, uint32_t track, int64_t time_ns)
{
    struct timeline *timeline = walk->timeline;
    int64_t floor_ns = timeline->lanes_from_ns ? timeline->lanes_from_ns : INT64_MIN;
    size_t place = place_of(&timeline->receives, track, time_ns + 1);

    for (struct slice *receive;
         (receive = (struct slice *)before_place(&timeline->receives, place, track));) {
        const struct slice *send = vector_get(&timeline->sends, struct slice, receive->id - 1);
        place--;
        if (!send || send->start_ns < floor_ns || !was_waited_for(walk, send, receive))
            continue;

        add_stretch(walk, track, receive->start_ns, time_ns);
        link_add_time(&walk->builder, site_of(walk, send)->name, GT_PATH_MESSAGES,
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

    struct walk walk = {.timeline = timeline, .builder.profile = profile};
    pair_messages(timeline);
    flatten(&walk, &timeline->lanes);
    flatten(&walk, &timeline->host);
    vector_sort(&walk.segments, struct slice, slices_by_track);

    const struct slice *last = NULL;
    vector_each (&walk.segments, const struct slice, segment) {
        size_t place = place_of(&timeline->receives, segment->track, segment->end_ns + 1);
        if ((!last || segment->end_ns > last->end_ns) &&
            site_of(&walk, segment)->site_class == GT_SITE_WORK &&
            before_place(&timeline->receives, place, segment->track))
            last = segment;
    }

    if (last) {
        walk_back(&walk, last->track, last->end_ns);
        link_finish(&walk.builder, (struct path_link){.before = NONE});
        profile->figures.last_link = 1;
        profile->figures.path_follows_messages = true;
    }
    table_free(&walk.builder.positions);
    vector_free(&walk.segments);
    return last != NULL;
}
