/* Chooses the stretches of a kernel's run that are replayed. */
#include "analysis/replay/selection.h"

enum {
    WHOLE_EVENTS = 1 << 14, /* a kernel with no more than this is replayed whole */
    MIN_EVENTS = 1 << 13,   /* of a longer one */
    MAX_EVENTS = 1 << 17,   /* unless one piece needs more */
    ONE_EVENT_IN = 32,      /* between those limits */
    PIECE_EVENTS = 1 << 11,
    PIECE_EVENTS_OF_LANE = 256 /* a piece is at least so long for an average lane */
};

struct chooser {
    struct selection *selection;
    const struct vector *lanes;
    const struct lane_excerpts *busiest;
    size_t kept;             /* events of all the lanes */
    struct vector stretches; /* struct selection_piece: the time outside every lane's holes */
};

static int by_end(const void *item, const void *time_ns)
{
    return COMPARE(((const struct lane_event *)item)->end_ns, *(const int64_t *)time_ns);
}

size_t lane_events_before(const struct lane_excerpts *lane, int64_t time_ns)
{
    return vector_count_before(&lane->events, struct lane_event, &time_ns, by_end);
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct hole *)left)->from_ns, ((const struct hole *)right)->from_ns);
}

/* The busiest lane's events stand for those of all lanes. */
static size_t events_in(const struct chooser *chooser, struct selection_piece stretch)
{
    return lane_events_before(chooser->busiest, stretch.to_ns) -
           lane_events_before(chooser->busiest, stretch.from_ns);
}

static bool find_stretches(struct chooser *chooser, const struct excerpts *excerpts)
{
    struct vector holes = {0};
    bool ok = vector_append(&holes, (&(struct hole){INT64_MAX, INT64_MAX}));
    vector_each (chooser->lanes, const struct lane_excerpts *, lane)
        ok = ok && excerpts_list_holes(excerpts, *lane, &holes);
    vector_sort(&holes, struct hole, by_start);
    chooser->selection->is_whole = holes.count == 1;

    int64_t from_ns = INT64_MIN;
    vector_each (&holes, const struct hole, hole) {
        struct selection_piece stretch = {from_ns, hole->from_ns};
        if (stretch.to_ns > from_ns &&
            (from_ns == INT64_MIN || events_in(chooser, stretch) >= excerpts->length / 2))
            ok = ok && vector_append(&chooser->stretches, &stretch);
        from_ns = MAX(from_ns, hole->to_ns);
    }
    vector_free(&holes);
    return ok;
}

/* Takes `count` pieces at even intervals, each with `length` events of the busiest lane. The first
 * begins where the lanes do, since only the start shows how deep a queue is. */
static bool spread_pieces(const struct chooser *chooser, size_t count, size_t length)
{
    size_t total = 0;
    vector_each (&chooser->stretches, const struct selection_piece, stretch)
        total += events_in(chooser, *stretch);

    const struct lane_event *events = chooser->busiest->events.items;
    size_t taken = 0;
    size_t passed = 0;
    vector_each (&chooser->stretches, const struct selection_piece, stretch) {
        size_t first = lane_events_before(chooser->busiest, stretch->from_ns);
        size_t inside = events_in(chooser, *stretch);
        size_t due = MIN(((passed + inside) * count + total - 1) / MAX(total, 1), count) - taken;
        size_t here = MIN(due, (inside + length - 1) / length);

        for (size_t i = 0; i < here; i++) {
            size_t from = i * inside / here;
            size_t to = MIN(from + length, (i + 1) * inside / here);
            struct selection_piece piece = {from ? events[first + from].end_ns : stretch->from_ns,
                                            to < inside ? events[first + to].end_ns
                                                        : stretch->to_ns};
            if (!vector_append(&chooser->selection->pieces, &piece))
                return false;
        }
        taken += due;
        passed += inside;
    }
    return true;
}

bool selection_choose_pieces(struct selection *selection, const struct excerpts *excerpts,
                             const struct vector *lanes, enum selection_size size)
{
    struct chooser chooser = {.selection = selection, .lanes = lanes};
    uint64_t seen = 0;
    vector_each (lanes, const struct lane_excerpts *, lane) {
        seen += (*lane)->seen;
        chooser.kept += (*lane)->events.count;
        if (!chooser.busiest || (*lane)->seen > chooser.busiest->seen)
            chooser.busiest = *lane;
    }
    if (!chooser.busiest || !chooser.kept)
        return true;

    size_t piece_events = MAX(PIECE_EVENTS, PIECE_EVENTS_OF_LANE * lanes->count);
    size_t budget = MAX(CLAMP(seen / ONE_EVENT_IN, MIN_EVENTS, MAX_EVENTS), piece_events);
    bool ok = find_stretches(&chooser, excerpts);
    if (size == SELECT_ALL ||
        chooser.kept <= MAX(budget, seen <= WHOLE_EVENTS ? WHOLE_EVENTS : 0)) {
        selection->pieces = chooser.stretches;
        return ok;
    }

    double busiest_share = (double)chooser.busiest->seen / (double)seen;
    selection->is_whole = false;
    ok = ok && spread_pieces(&chooser, budget / piece_events,
                             1 + (size_t)(busiest_share * (double)piece_events));
    vector_free(&chooser.stretches);
    return ok;
}
