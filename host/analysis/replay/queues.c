/* Tells what a line stands for: a wait for a result, for a slot in a queue, or for a turn. */
#include "analysis/replay/fit.h"

/* Waits are for slots only if this share of them is. */
static const double MOSTLY = 0.8;

enum { WAITS_FOR_OUTLIER = 100 };

/* What a line was found to be where the model had the start. */
struct known_queue {
    struct known_queue_key {
        struct wait_class_key waits;
        uint32_t signal_site;
    } key;
    uint32_t depth; /* 0 if the waits are for results */
};

static bool runs_one_at_a_time(const struct fitter *fitter, const struct line *line)
{
    const struct model *model = fitter->model;
    const struct series *signals = line->signals;
    if (line->waits->key.group != signals->key.group || scope_is_lane(fitter, signals->key.scope))
        return false;

    for (size_t i = 1; i < signals->moments.count; i++)
        if (model_segment(model, series_at(signals, i)->segment)->start_ns <
            series_at(signals, i - 1)->ns - model->selection->timer_step_ns)
            return false;
    return true;
}

static struct known_queue_key key_of(const struct line *line)
{
    return (struct known_queue_key){{line->waits->key.group, line->waits->key.site},
                                    line->signals->key.site};
}

static bool is_reverse(const struct line *line, const struct line *other)
{
    const struct series_key *waits = &line->waits->key;
    const struct series_key *signals = &line->signals->key;
    return other->waits->key.group == signals->group && other->signals->key.group == waits->group &&
           waits->group != signals->group && other->waits->key.scope == signals->scope &&
           line->step == line->period && other->step == other->period;
}

/* Counts the lanes that begin after one of `waits` and before the signal that follows it. */
static int64_t lanes_under_way(struct fitter *fitter, const struct series *waits,
                               const struct series *signals)
{
    int64_t count = 0;
    for (uint32_t lane = 0; lane < fitter->model->lanes.count; lane++) {
        if (!scope_has_lane(fitter, waits->key.scope, lane))
            continue;

        struct series_key wait_key = waits->key;
        struct series_key signal_key = signals->key;
        wait_key.scope = signal_key.scope = scope_of_lane(fitter, lane);
        const struct series *own_waits = fitter_series(fitter, wait_key);
        const struct series *own_signals = fitter_series(fitter, signal_key);
        count += own_waits->moments.count && own_signals->moments.count &&
                 series_at(own_signals, 0)->segment < series_at(own_waits, 0)->segment;
    }
    return count;
}

/* Without the start, two roles that wait for each other still show how many slots circulate between
 * them. Which of them fills the slots is not known, and does not change the estimates. The one with
 * the lower lane is taken for the producer, as it usually is. */
static int64_t depth_of_circle(struct fitter *fitter, const struct line *line)
{
    table_each (&fitter->classes, const struct wait_class, class) {
        vector_each (&class->lines, const struct line, other) {
            if (!is_reverse(line, other) ||
                series_at(other->waits, 0)->segment < series_at(line->waits, 0)->segment)
                continue;

            return 2 - line->offset - other->offset +
                   lanes_under_way(fitter, line->waits, other->signals) +
                   lanes_under_way(fitter, other->waits, line->signals);
        }
    }
    return 0;
}

/* A producer that sends messages shows its queue's depth: it is the number of slots that it has
 * asked for since it sent the message whose slot it gets. */
static int64_t depth_by_messages(const struct model *model, const struct line *line)
{
    size_t middle = line->waits->moments.count / 2;
    const struct moment *signal =
        vector_get(&line->signals->moments, struct moment, (size_t)line_need(line, middle) - 1);
    const struct segment *receive =
        signal && !line->order ? model_segment(model, signal->segment) : NULL;
    while (receive && !(receive->is_wait && receive->message_count))
        receive = receive->is_first ? NULL : receive - 1;
    if (!receive)
        return 0;

    uint64_t id = vector_at(&model->messages, struct message, receive->first_message)->id;
    int64_t slots = 0;
    for (const struct segment *send = model_segment(model, series_at(line->waits, middle)->segment);
         !send->is_first; send--) {
        slots += send->site == line->waits->key.site;
        if (send->is_send && send->message_count &&
            vector_at(&model->messages, struct message, send->first_message)->id == id)
            return slots;
    }
    return 0;
}

static uint32_t find_depth(struct fitter *fitter, const struct line *line)
{
    struct known_queue_key key = key_of(line);
    if (!fitter->model->has_start) {
        const struct known_queue *known = table_get(fitter->known_queues, &key);
        if (known)
            return known->depth;

        if (table_count(fitter->known_queues))
            return 0;

        int64_t depth = depth_by_messages(fitter->model, line);
        depth = depth ? depth : depth_of_circle(fitter, line);
        return (uint32_t)CLAMP(depth, 0, INT32_MAX);
    }

    uint32_t depth = (uint32_t)CLAMP(line_depth(line), 0, INT32_MAX);
    struct known_queue *known = table_put(fitter->known_queues, &key, struct known_queue);
    fitter->model->failed |= !known;
    if (known)
        known->depth = MAX(known->depth, depth);
    return depth;
}

/* A role that waits for its own earlier work has a dependency, and no queue to make deeper. */
void name_queues(struct fitter *fitter)
{
    table_each (&fitter->classes, struct wait_class, class) {
        double slots_ns = 0;
        double total_ns = 0;
        vector_each (&class->lines, struct line, line) {
            line->depth = find_depth(fitter, line);
            bool is_own_role = line->waits->key.group == line->signals->key.group;
            line->cause = line->depth && !is_own_role ? GT_WAIT_SLOT : GT_WAIT_RESULT;
            if (line->depth <= 1 && runs_one_at_a_time(fitter, line))
                line->cause = GT_WAIT_TURN;
            slots_ns += line->cause == GT_WAIT_SLOT ? line->gain_ns : 0;
            total_ns += line->gain_ns;
        }

        vector_each (&class->lines, struct line, line)
            if (line->cause == GT_WAIT_SLOT && slots_ns < MOSTLY * total_ns)
                line->cause = GT_WAIT_RESULT;
    }
}

/* Lanes share a lock or a semaphore, rather than go in a fixed order, if none was kept waiting for
 * one that had not yet come while there was something to take. */
static bool is_first_come_first_served(const struct fitter *fitter, const struct line *line)
{
    const struct model *model = fitter->model;
    const struct wait_class *class = fitter->waits[series_at(line->waits, 0)->segment].class;
    if (line->step != line->period || line->cause == GT_WAIT_RESULT || class->lanes < 2 ||
        class->lines.count > 1 || scope_is_lane(fitter, line->waits->key.scope))
        return false;

    size_t kept_waiting = 0;
    for (size_t k = 1; k < line->waits->moments.count; k++) {
        const struct segment *before = model_segment(model, series_at(line->waits, k - 1)->segment);
        const struct segment *wait = model_segment(model, series_at(line->waits, k)->segment);
        const struct moment *signal =
            vector_get(&line->signals->moments, struct moment, (size_t)line_need(line, k - 1) - 1);
        kept_waiting +=
            signal && MAX(signal->ns, wait->start_ns) + class->long_from_ns < before->start_ns;
    }
    return kept_waiting * WAITS_FOR_OUTLIER <= line->waits->moments.count;
}

void line_add_needs(struct fitter *fitter, const struct line *line)
{
    if (line->order) {
        dealt_add_needs(fitter, line);
        return;
    }

    bool is_copy = line->cause == GT_WAIT_COPY;
    fitter->model->needs_start |= line->signals->lead_ns > 0;
    struct need need = {.counter = fitter_counter_of(fitter, line->signals,
                                                     is_copy ? RAISED_BY_COPY : RAISED_AT_END),
                        .queue_counts = line->cause == GT_WAIT_SLOT
                                            ? (uint32_t)MIN(line->depth * line->step, INT32_MAX)
                                            : 0,
                        .depth = line->depth,
                        .cause = line->cause,
                        .lead_ns = line->signals->lead_ns};

    if (!is_copy && is_first_come_first_served(fitter, line)) {
        need.tickets_plus_one = fitter_add_counter(fitter, RAISED_AT_END) + 1;
        need.first_ticket = (int32_t)line->offset;
    }

    const struct vector *signals = &line->signals->moments;
    for (size_t k = 0; k < line->waits->moments.count; k++) {
        const struct moment *wait = series_at(line->waits, k);
        size_t count = MIN((size_t)line_need(line, k), signals->count);
        if (count && series_at(line->signals, count - 1)->ns > wait->ns + line->slack_ns)
            count = moments_until(signals, wait->ns);
        if (!count && !need.tickets_plus_one)
            continue;

        need.count = (uint32_t)count;
        fitter_add_need(fitter, wait->segment, need,
                        count ? series_at(line->signals, count - 1)->ns : fitter->model->first_ns);
        if (is_copy)
            fitter_add_copy(fitter, series_at(line->signals, count - 1)->segment, wait->segment, 1);
    }
}
