/* Lists who released each wait, and where the critical path runs, for a timeline to draw. */
#include "analysis/replay/replay.h"
#include "analysis/replay/simulate.h"

static uint32_t track_of(const struct model *model, const struct segment *segment)
{
    uint32_t lane = model_lane(model, segment->lane)->in_selection;
    return vector_at(&model->selection->lanes, struct selection_lane, lane)->track;
}

static int64_t clock_ns(const struct model *model, double time_ns)
{
    return (int64_t)CLAMP(model->base_ns + (int128)time_ns, -EVENT_TIME_LIMIT_NS,
                          EVENT_TIME_LIMIT_NS);
}

static void list_wakeups(struct model *model, const struct simulation *simulation,
                         struct vector *wakeups)
{
    for (uint32_t index = 0; index < model->segments.count; index++) {
        const struct outcome *outcome = simulation_outcome(simulation, index);
        if (outcome->need == NONE || outcome->before == NONE)
            continue;

        const struct segment *wait = model_segment(model, index);
        const struct segment *signal = model_segment(model, outcome->before);
        struct wakeup wakeup = {track_of(model, wait),
                                track_of(model, signal),
                                clock_ns(model, wait->start_ns),
                                clock_ns(model, wait->end_ns),
                                clock_ns(model, signal->end_ns),
                                vector_at(&model->needs, struct need, outcome->need)->cause};
        if (wakeup.track != wakeup.by_track || wakeup.cause == GT_WAIT_COPY)
            model_append(model, wakeups, wakeup);
    }
}

static void list_path(struct model *model, const struct simulation *simulation, struct vector *path)
{
    struct path_stretch stretch = {.track = NONE};
    for (uint32_t index = simulation->last; index != NONE;) {
        const struct segment *segment = model_segment(model, index);
        if (stretch.track != track_of(model, segment))
            stretch = (struct path_stretch){track_of(model, segment), 0,
                                            clock_ns(model, segment->end_ns)};

        index = simulation_outcome(simulation, index)->before;
        const struct segment *before = index == NONE ? NULL : model_segment(model, index);
        stretch.from_ns = clock_ns(model, before ? before->end_ns : segment->start_ns);
        if ((!before || before->lane != segment->lane) && stretch.to_ns > stretch.from_ns)
            model_append(model, path, stretch);
    }
}

static bool add_links(const struct selection *selection, struct lane_links *links)
{
    const struct scenario as_it_was = {NONE, .keeps_unexplained = true, .ignores_pools = true};
    struct vector models = {0};
    struct simulation simulation = {0};
    bool ok = models_make(selection, &models) && models_fit(&models);

    vector_each (&models, struct model, model) {
        if (!(ok = ok && model_simulate(model, as_it_was, &simulation)))
            break;

        struct covered_stretch covered = {
            clock_ns(model, model->first_ns),
            clock_ns(model, MAX(model->last_ns, model_segment(model, simulation.last)->end_ns)),
            links->path.count, 0};
        list_wakeups(model, &simulation, &links->wakeups);
        list_path(model, &simulation, &links->path);
        covered.end_part = links->path.count;
        model_append(model, &links->covered, covered);
        ok = !model->failed;
    }

    simulation_free(&simulation);
    models_free(&models);
    return ok;
}

bool replay_find_links(const struct excerpts *excerpts, uint32_t process, struct lane_links *links)
{
    struct profile names = {0};
    struct vector selections = {0};
    selections_take(excerpts, process, SELECT_ALL, &names, &selections);

    bool ok = !names.failed;
    vector_each (&selections, const struct selection, selection)
        ok = ok && (selection->obstacle || add_links(selection, links));
    selections_free(&selections);
    profile_free(&names);
    return ok;
}

void lane_links_free(struct lane_links *links)
{
    vector_free(&links->wakeups);
    vector_free(&links->path);
    vector_free(&links->covered);
}
