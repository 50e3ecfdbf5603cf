/* Makes a selection's models. A piece is split wherever all lanes stop: between launches, or while
 * tracing was paused. */
#include "analysis/lane_groups.h"
#include "analysis/replay/model.h"

/* Lanes have stopped if they are in no span for this share of a piece. */
static const double STOP_SHARE = 0.05;

/* A stretch in which one lane goes on without stopping. */
struct stint {
    double start_ns;
    double end_ns;
};

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct stint *)left)->start_ns, ((const struct stint *)right)->start_ns);
}

/* `whole` gets the segments of one piece, with a lane for each of the selection's. */
static void read_piece(struct model *whole, size_t piece_number)
{
    const struct selection *selection = whole->selection;
    const size_t *firsts =
        vector_at(&selection->firsts, size_t, piece_number * selection->lanes.count);
    const struct lane_event *events = selection->events.items;
    if (firsts[0] == firsts[selection->lanes.count])
        return;

    whole->base_ns = events[firsts[0]].end_ns;
    whole->first_ns = 0x1p65;
    whole->failed = !vector_reserve(&whole->segments, struct segment,
                                    2 * (firsts[selection->lanes.count] - firsts[0]));
    for (uint32_t number = 0; number < selection->lanes.count; number++) {
        struct model_lane lane = {
            .first = (uint32_t)whole->segments.count,
            .in_selection = number,
            .block = vector_at(&selection->lanes, struct selection_lane, number)->block,
            .pool = NONE,
            .slowness = 1};
        model_add_segments(whole, events + firsts[number], firsts[number + 1] - firsts[number],
                           *vector_at(&selection->pieces, struct selection_piece, piece_number));
        lane.end = (uint32_t)whole->segments.count;
        if (lane.end == lane.first)
            continue;

        whole->first_ns = MIN(whole->first_ns, model_segment(whole, lane.first)->start_ns);
        whole->last_ns = MAX(whole->last_ns, model_segment(whole, lane.end - 1)->end_ns);
        model_append(whole, &whole->lanes, lane);
    }
}

static void list_stints(struct model *whole, struct vector *stints)
{
    double stop_ns = STOP_SHARE * (whole->last_ns - whole->first_ns);
    vector_each (&whole->lanes, const struct model_lane, lane) {
        struct stint stint = {model_segment(whole, lane->first)->start_ns, 0};
        for (uint32_t index = lane->first; index < lane->end; index++) {
            const struct segment *next =
                index + 1 < lane->end ? model_segment(whole, index + 1) : NULL;
            stint.end_ns = model_segment(whole, index)->end_ns;
            if (!next || next->follows_claim || next->start_ns - stint.end_ns > stop_ns) {
                model_append(whole, stints, stint);
                stint.start_ns = next ? next->start_ns : 0;
            }
        }
    }
    vector_sort(stints, struct stint, by_start);
}

/* Moves a lane's segments that start by `until_ns` to the model. A wait that the end of the
 * piece cut short is left out. */
static void move_lane(struct model *model, struct model *whole, struct model_lane *from,
                      double until_ns)
{
    struct model_lane lane = *from;
    while (from->first < from->end && model_segment(whole, from->first)->start_ns <= until_ns)
        from->first++;
    uint32_t end = from->first;
    while (end > lane.first && model_segment(whole, end - 1)->is_wait &&
           model_segment(whole, end - 1)->is_cut)
        end--;
    uint32_t work_end = end;
    while (work_end > lane.first && model_segment(whole, work_end - 1)->is_wait)
        work_end--;
    work_end = work_end > lane.first ? work_end : end;
    if (end == lane.first)
        return;

    uint32_t first = lane.first;
    model->has_start &= model_segment(whole, first)->follows_claim;
    model->first_ns = MIN(model->first_ns, model_segment(whole, first)->start_ns);
    model->last_ns = MAX(model->last_ns, model_segment(whole, work_end - 1)->end_ns);

    lane.first = (uint32_t)model->segments.count;
    for (uint32_t index = first; index < end; index++) {
        struct segment segment = *model_segment(whole, index);
        segment.lane = (uint32_t)model->lanes.count;
        segment.is_first = index == first;
        segment.is_last = index + 1 == end;
        segment.is_final = segment.is_wait && index >= work_end;
        segment.first_message = (uint32_t)model->messages.count;
        for (uint32_t i = 0; i < segment.message_count; i++)
            model_append(model, &model->messages,
                         *vector_at(&whole->messages, struct message,
                                    model_segment(whole, index)->first_message + i));
        model_append(model, &model->segments, segment);
    }
    lane.end = (uint32_t)model->segments.count;
    model_append(model, &model->lanes, lane);
}

/* The last model takes over the piece's memory. Its segments only move towards the front. */
static void add_model(struct vector *models, struct model *whole, double until_ns, bool is_last)
{
    struct model model = {whole->selection, whole->base_ns, .has_start = true, .first_ns = 0x1p65,
                          .last_ns = -0x1p65};
    if (is_last)
        model.segments = (struct vector){whole->segments.items, 0, whole->segments.capacity};
    vector_each (&whole->lanes, struct model_lane, lane)
        move_lane(&model, whole, lane, until_ns);
    if (is_last)
        whole->segments = (struct vector){0};

    whole->failed |= model.failed;
    if (model.failed || model.last_ns <= model.first_ns ||
        model_append(whole, models, model) == NONE)
        model_free(&model);
}

static bool split_piece(const struct selection *selection, size_t piece_number,
                        struct vector *models)
{
    struct model whole = {.selection = selection};
    struct vector stints = {0};
    read_piece(&whole, piece_number);
    if (!whole.failed)
        list_stints(&whole, &stints);

    double until_ns = -0x1p65;
    for (size_t i = 0; i < stints.count && models->count < MAX_MODELS && !whole.failed; i++) {
        const struct stint *next = vector_get(&stints, struct stint, i + 1);
        until_ns = MAX(until_ns, vector_at(&stints, struct stint, i)->end_ns);
        if (!next || next->start_ns > until_ns)
            add_model(models, &whole, until_ns, !next);
    }

    bool ok = !whole.failed;
    vector_free(&stints);
    model_free(&whole);
    return ok;
}

/* Lists the work of a lane of the selection, by site. `places` maps a site to its place + 1. */
static bool list_work(const struct selection *selection, size_t lane, struct vector *places,
                      struct vector *work)
{
    for (size_t first = lane; first + 1 < selection->firsts.count;
         first += selection->lanes.count) {
        const size_t *range = vector_at(&selection->firsts, size_t, first);
        for (size_t i = range[0]; i < range[1]; i++) {
            const struct lane_event *event = vector_at(&selection->events, struct lane_event, i);
            if (event->kind != EVENT_SPAN ||
                vector_at(&selection->sites, struct selection_site, event->site)->site_class)
                continue;

            size_t *place = vector_at(places, size_t, event->site);
            *place = *place ? *place : work->count + 1;
            struct site_work *site = vector_reach(work, struct site_work, *place - 1);
            if (!site)
                return false;
            *site = (struct site_work){event->site, site->ns + (double)event->duration_ns};
        }
    }

    vector_each (work, const struct site_work, site)
        *vector_at(places, size_t, site->site) = 0;
    return true;
}

/* Declared roles have the even numbers, and groups of lanes without one have the odd ones. */
static bool set_groups(const struct selection *selection, struct vector *models)
{
    struct lane_groups groups = {0};
    struct vector numbers = {0};
    struct vector places = {0};
    struct vector work = {0};
    bool ok = vector_reach(&places, size_t, selection->sites.count);

    for (size_t lane = 0; ok && lane < selection->lanes.count; lane++) {
        uint32_t role = vector_at(&selection->lanes, struct selection_lane, lane)->role;
        work.count = 0;
        ok = role != NONE || list_work(selection, lane, &places, &work);
        uint32_t number = role != NONE ? 2 * role : 2 * lane_groups_add(&groups, &work) + 1;
        ok = ok && !groups.failed && vector_append(&numbers, &number);
    }

    const uint32_t *by_lane = numbers.items;
    vector_each (models, struct model, model)
        vector_each (&model->lanes, struct model_lane, lane)
            lane->group = ok && by_lane ? by_lane[lane->in_selection] : 0;

    lane_groups_free(&groups);
    vector_free(&numbers);
    vector_free(&places);
    vector_free(&work);
    return ok;
}

bool models_make(const struct selection *selection, struct vector *models)
{
    for (size_t piece = 0; piece < selection->pieces.count; piece++)
        if (!split_piece(selection, piece, models))
            return false;
    return set_groups(selection, models);
}

void model_free(struct model *model)
{
    struct vector *const lists[] = {&model->segments, &model->lanes,   &model->messages,
                                    &model->needs,    &model->signals, &model->counters,
                                    &model->copies,   &model->pools,   &model->tasks};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vector_free(lists[i]);
}

void models_free(struct vector *models)
{
    vector_each (models, struct model, model)
        model_free(model);
    vector_free(models);
}
