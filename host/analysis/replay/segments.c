/* Cuts a lane's nested spans into segments, each of the innermost span at its time. */
#include "analysis/replay/model.h"

/* Spans inside more than this many others are left to the span around them. */
enum { MAX_DEPTH = 64 };

/* Events come in the order of their ends, so a walk backwards meets a span before its contents. */
struct walk {
    struct model *model;
    struct selection_piece piece;
    size_t first; /* of the lane's segments */
    double now_ns;
    size_t depth;
    struct segment open[MAX_DEPTH];
};

static double time_in_piece(const struct walk *walk, int64_t time_ns)
{
    return (double)((int128)CLAMP(time_ns, walk->piece.from_ns, walk->piece.to_ns) -
                    walk->model->base_ns);
}

static struct segment segment_at(uint32_t site, double start_ns, double end_ns)
{
    return (struct segment){start_ns,
                            end_ns,
                            .site = site,
                            .context = NONE,
                            .ends_span = true,
                            .first_need = NONE,
                            .first_signal = NONE,
                            .copy = NONE};
}

/* Gives the time back to `time_ns` to the open spans, and closes those that begin no earlier. */
static void walk_back(struct walk *walk, double time_ns)
{
    for (; walk->depth > 0; walk->depth--) {
        struct segment *span = &walk->open[walk->depth - 1];
        bool stays_open = span->start_ns < time_ns;
        struct segment part = *span;
        part.start_ns = MIN(MAX(span->start_ns, time_ns), walk->now_ns);
        part.end_ns = walk->now_ns;
        part.is_part |= stays_open;
        if (part.end_ns > part.start_ns || !part.is_part)
            model_append(walk->model, &walk->model->segments, part);

        walk->now_ns = part.start_ns;
        span->is_part = true;
        span->ends_span = span->is_wait;
        if (stays_open)
            break;
    }
    walk->now_ns = MIN(walk->now_ns, time_ns);
}

static void add_message(struct walk *walk, const struct lane_event *event)
{
    struct model *model = walk->model;
    struct message message = {event->message, event->bytes};
    struct segment instant = segment_at(event->site, walk->now_ns, walk->now_ns);
    instant.first_message = model_append(model, &model->messages, message);
    instant.message_count = instant.first_message != NONE;
    instant.is_send = event->kind == EVENT_SEND;
    instant.is_wait = !instant.is_send;
    model_append(model, &model->segments, instant);
}

static void take_event(struct walk *walk, const struct lane_event *event)
{
    struct model *model = walk->model;
    walk_back(walk, time_in_piece(walk, event->end_ns));

    if (event->kind == EVENT_CLAIM && model->segments.count > walk->first) {
        model_segment(model, (uint32_t)model->segments.count - 1)->follows_claim = true;
    } else if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE) {
        add_message(walk, event);
    } else if (event->kind == EVENT_SPAN && walk->depth < MAX_DEPTH) {
        struct segment *span = &walk->open[walk->depth++];
        *span = segment_at(event->site, time_in_piece(walk, event->end_ns - event->duration_ns),
                           walk->now_ns);
        span->is_cut = event->end_ns >= walk->piece.to_ns;
        span->is_wait =
            vector_at(&model->selection->sites, struct selection_site, event->site)->site_class !=
            GT_SITE_WORK;
    }
}

static void reverse(struct segment *segments, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct segment swapped = segments[i];
        segments[i] = segments[count - 1 - i];
        segments[count - 1 - i] = swapped;
    }
}

/* A receive belongs to the wait before it, unless a stage lies between them. With no such wait, the
 * receive is itself a wait, for as long as the lane was in no span. Messages were listed backwards,
 * so a wait's latest is its first. Returns the number of segments left. */
static size_t join_receives(struct segment *segments, size_t count)
{
    size_t kept = 0;
    struct segment *wait = NULL;
    for (size_t i = 0; i < count; i++) {
        struct segment segment = segments[i];
        bool is_receive = segment.is_wait && segment.message_count;
        if (is_receive && wait && wait->message_count < UINT16_MAX && !segment.follows_claim) {
            wait->first_message = segment.first_message;
            wait->message_count++;
            continue;
        }

        if (is_receive && kept && !segment.follows_claim)
            segment.start_ns = segments[kept - 1].end_ns;
        if (segment.is_wait)
            wait = &segments[kept];
        else if (segment.ends_span)
            wait = NULL;
        segments[kept++] = segment;
    }
    return kept;
}

/* A wait's context is the next whole span of work before another wait, or else the next part. */
static void set_contexts(struct segment *segments, size_t count)
{
    uint32_t next_stage = NONE;
    bool is_after_wait = false;
    for (size_t i = count; i-- > 0;) {
        struct segment *segment = &segments[i];
        if (segment->is_wait) {
            segment->context = next_stage;
        } else {
            segment->context = i ? segments[i - 1].site : NONE;
            if (!segment->is_send && (!segment->is_part || is_after_wait || next_stage == NONE))
                next_stage = segment->site;
        }
        is_after_wait = segment->is_wait;
    }
}

void model_add_segments(struct model *model, const struct lane_event *events, size_t count,
                        struct selection_piece piece)
{
    struct walk walk = {model, piece, model->segments.count, .now_ns = 0x1p65};
    for (size_t i = count; i-- > 0;)
        take_event(&walk, &events[i]);
    walk_back(&walk, -0x1p65);
    if (model->segments.count == walk.first)
        return;

    struct segment *segments = model_segment(model, (uint32_t)walk.first);
    reverse(segments, model->segments.count - walk.first);
    size_t kept = join_receives(segments, model->segments.count - walk.first);
    set_contexts(segments, kept);
    model->segments.count = walk.first + kept;
}
