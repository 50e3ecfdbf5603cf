/* Sums the GPU's idle time by the span that the host was in, and describes the longest gaps. */
#include "analysis/timeline/gap_names.h"

#include "analysis/timeline/host_spans.h"

enum { MAX_SPAN_ROWS = 20 };

/* Sums the host's time by innermost span. */
struct tally {
    struct timeline *timeline;
    struct vector *by_site;
};

static void add_to_tally(void *data, const struct stretch *stretch, int64_t ns)
{
    struct tally *tally = data;
    if (stretch)
        timeline_add_time(tally->timeline, tally->by_site, stretch->site, ns);
}

static void tally_gap(struct tally tally, struct gap gap, int64_t until_ns)
{
    const struct slice *call = timeline_call(tally.timeline, gap.after->call);
    host_divide_time(tally.timeline, call ? call->track : NONE, gap.from_ns, until_ns,
                     (struct host_visitor){add_to_tally, &tally});
}

static int64_t length_ns(const struct gap *gap)
{
    return gap->after ? gap->after->slice.start_ns - gap->from_ns : 0;
}

void gap_names_add(struct gap_names *names, struct gap gap)
{
    if (gap.cause == IDLE_QUEUED && length_ns(&gap) > length_ns(&names->longest_queued))
        names->longest_queued = gap;

    size_t place = names->count;
    while (place > 0 && length_ns(&names->longest[place - 1]) < length_ns(&gap))
        place--;
    if (place == LONGEST_GAPS)
        return;

    names->count += names->count < LONGEST_GAPS;
    memmove(names->longest + place + 1, names->longest + place,
            (names->count - place - 1) * sizeof gap);
    names->longest[place] = gap;
}

void gap_names_add_host_time(struct gap_names *names, struct gap gap, int64_t until_ns)
{
    bool is_short = until_ns - gap.from_ns <= SHORT_GAP_NS;
    tally_gap(
        (struct tally){names->timeline, is_short ? &names->in_short_gaps : &names->in_long_gaps},
        gap, until_ns);
}

/* Returns the shortest span, but for those of one site, that covers most of the gap on the thread
 * that ended it; or NULL. */
static const struct slice *span_around(const struct timeline *timeline, struct gap gap,
                                       uint32_t but_site)
{
    const struct slice *call = timeline_call(timeline, gap.after->call);
    const struct slice *best = NULL;
    int64_t end_ns = gap.after->slice.start_ns;
    vector_each (&timeline->host, const struct slice, span) {
        if (!call || span->start_ns >= end_ns)
            break;
        if (span->track == call->track && timeline_naming_site(timeline, span->site) != but_site &&
            MIN(span->end_ns, end_ns) - MAX(span->start_ns, gap.from_ns) > length_ns(&gap) / 2 &&
            (!best || span->end_ns - span->start_ns <= best->end_ns - best->start_ns))
            best = span;
    }
    return best;
}

static struct gap_row describe(struct timeline *timeline, struct gap gap, struct profile *profile)
{
    struct vector by_site = {0};
    const struct slice *next = &gap.after->slice;
    const struct slice *owner = host_owner_of(timeline, gap.after);
    tally_gap((struct tally){timeline, &by_site}, gap, next->start_ns);
    const struct slice *around = span_around(timeline, gap, timeline_top_site(&by_site));

    struct gap_row row = {
        .start_ns = gap.from_ns,
        .duration_ns = length_ns(&gap),
        .ordinal = gap.ordinal,
        .cause = gap.cause,
        .next = profile_add_name(profile, timeline_name(timeline, next->site)),
        .next_operator =
            profile_add_name(profile, owner ? timeline_name(timeline, owner->site) : NULL),
        .stream = profile_add_name(profile, catalog_track(timeline->catalog, next->track)->name),
    };
    row.host_is_call = timeline_time_in_calls_ns(timeline, &by_site) > row.duration_ns / 2;
    row.host = timeline_take_top(timeline, &by_site, profile);
    row.within = profile_add_name(profile, around ? timeline_name(timeline, around->site) : NULL);
    vector_free(&by_site);
    return row;
}

void gap_names_finish(struct gap_names *names, struct profile *profile)
{
    struct timeline *timeline = names->timeline;
    for (size_t i = 0; i < names->count; i++) {
        struct gap_row row = describe(timeline, names->longest[i], profile);
        profile_add(profile, PROFILE_GAPS, &row);
    }
    if (names->longest_queued.after)
        profile->figures.longest_queued = describe(timeline, names->longest_queued, profile);

    struct vector in_all = {0};
    const struct vector *parts[] = {&names->in_short_gaps, &names->in_long_gaps};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (uint32_t site = 0; site < parts[i]->count; site++)
            timeline_add_time(timeline, &in_all, site, *vector_at(parts[i], int64_t, site));

    profile->figures.idle_long_in_calls_ns =
        timeline_time_in_calls_ns(timeline, &names->in_long_gaps);
    for (int i = 0; i < MAX_SPAN_ROWS; i++) {
        struct named_time top = timeline_take_top(timeline, &in_all, profile);
        if (top.name)
            profile_add(profile, PROFILE_IDLE_SPANS, &top);
    }
    for (int i = 0; i < PROFILE_TOP; i++) {
        profile->figures.self_in_short_gaps[i] =
            timeline_take_top(timeline, &names->in_short_gaps, profile);
        profile->figures.self_in_long_gaps[i] =
            timeline_take_top(timeline, &names->in_long_gaps, profile);
    }

    vector_free(&in_all);
    vector_free(&names->in_short_gaps);
    vector_free(&names->in_long_gaps);
}
