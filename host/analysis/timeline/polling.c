/* Finds where the host waited for the GPU with no blocking call: by asking about an event again and
 * again, or by reading memory that a kernel writes. The sign is that the host resumes just after a
 * stream runs dry, at the end of a pause that was much longer. */
#include "analysis/timeline/host_spans.h"

enum { MAX_STREAMS = 16, MIN_QUERIES = 3 };

/* A pause of at least `min_ns` is a wait if it ends within 1 / `divisor` of its length, and within
 * a short gap, of the work's end. A span that fills it may be real work, so more is asked then. */
static const struct rule {
    int64_t min_ns;
    int64_t divisor;
} with_queries = {50 * NS_PER_US, 2}, with_no_span = {300 * NS_PER_US, 10},
  with_span = {2 * NS_PER_MS, 50};

struct poll_search {
    struct timeline *timeline;
    uint32_t latest[MAX_STREAMS]; /* the last work launched on each of the streams used last */
    size_t streams;
};

static void note_launch(struct poll_search *search, uint32_t work)
{
    uint32_t track = timeline_work(search->timeline, work)->slice.track;
    size_t place = 0;
    while (place < search->streams &&
           timeline_work(search->timeline, search->latest[place])->slice.track != track)
        place++;

    search->streams += place == search->streams && place < MAX_STREAMS;
    memmove(search->latest + 1, search->latest, MIN(place, MAX_STREAMS - 1) * sizeof work);
    search->latest[0] = work;
}

struct pause {
    const struct timeline *timeline;
    int64_t from_ns;
    int64_t in_spans_ns; /* that began during the pause */
};

static void add_to_pause(void *data, const struct stretch *stretch, int64_t ns)
{
    struct pause *pause = data;
    if (!stretch)
        return;

    const struct slice *owner = vector_get(&pause->timeline->host, struct slice, stretch->owner);
    if (!owner || timeline_naming_site(pause->timeline, owner->site) != stretch->site ||
        owner->start_ns >= pause->from_ns)
        pause->in_spans_ns += ns;
}

static const struct rule *rule_for(const struct timeline *timeline, const struct slice *call,
                                   int64_t from_ns, size_t queries)
{
    if (queries >= MIN_QUERIES)
        return &with_queries;

    struct pause pause = {timeline, from_ns, 0};
    host_divide_time(timeline, call->track, from_ns, call->start_ns,
                     (struct host_visitor){add_to_pause, &pause});
    return pause.in_spans_ns > (call->start_ns - from_ns) / 2 ? &with_span : &with_no_span;
}

/* Returns the work that the host waited for between `from_ns` and the call, or NONE. */
static uint32_t find_awaited(const struct poll_search *search, const struct slice *call,
                             int64_t from_ns, size_t queries)
{
    uint32_t best = NONE;
    int64_t best_ns = MAX(from_ns, call->start_ns - SHORT_GAP_NS);
    for (size_t i = 0; i < search->streams; i++) {
        int64_t end_ns = timeline_work(search->timeline, search->latest[i])->slice.end_ns;
        if (end_ns > best_ns && end_ns <= call->start_ns) {
            best = search->latest[i];
            best_ns = end_ns;
        }
    }
    if (best == NONE)
        return NONE;

    const struct rule *rule = rule_for(search->timeline, call, from_ns, queries);
    int64_t pause_ns = call->start_ns - from_ns;
    return pause_ns >= rule->min_ns && call->start_ns - best_ns <= pause_ns / rule->divisor ? best
                                                                                            : NONE;
}

/* Returns the last work of each call, as its index + 1. */
static struct vector list_last_works(struct timeline *timeline)
{
    struct vector by_call = {0};
    for (uint32_t index = 0; index < timeline->works.count; index++) {
        uint32_t call = timeline_work(timeline, index)->call;
        uint32_t *last = call != NONE ? vector_reach(&by_call, uint32_t, call) : NULL;
        timeline->failed |= call != NONE && !last;
        if (last)
            *last = index + 1;
    }
    return by_call;
}

void timeline_polling(struct timeline *timeline)
{
    struct poll_search search = {.timeline = timeline};
    struct vector last_works = list_last_works(timeline);
    int64_t from_ns = INT64_MIN; /* the end of the latest call that was no query */
    size_t queries = 0;          /* since then, in calls on the thread that made that one */
    uint32_t track = NONE;

    for (uint32_t index = 0; index < timeline->calls.count; index++) {
        const struct slice *call = vector_at(&timeline->calls, struct slice, index);
        if (timeline_kind(timeline, call->site) == SITE_QUERY &&
            index + 1 < timeline->calls.count) {
            queries += call->track == track;
            continue;
        }

        if (search.streams && call->start_ns - from_ns >= with_queries.min_ns) {
            struct poll poll = {index, find_awaited(&search, call, from_ns, queries)};
            if (poll.work != NONE)
                timeline_append(timeline, &timeline->polls, poll);
        }

        const uint32_t *last = vector_get(&last_works, uint32_t, index);
        if (last && *last)
            note_launch(&search, *last - 1);
        from_ns = MAX(from_ns, call->end_ns);
        track = call->track;
        queries = 0;
    }
    vector_free(&last_works);
}
