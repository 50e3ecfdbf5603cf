/* Explains waits between lanes that are dealt their items in turn: of N lanes, the first has items
 * 0, N, 2N and so on. A wait then needs one particular signal, that of its own item or, if it is
 * for a slot, that of an item a fixed number earlier. Items can only be counted from the start. */
#include "analysis/replay/fit.h"

enum { MAX_LANES = 256, MAX_DISTANCE = 512, WAITS_FOR_OUTLIER = 100 };

/* The series of each lane, in the order of the lanes. */
struct hands {
    size_t count;
    struct series *lanes[MAX_LANES];
};

/* Returns false unless the lanes have shares as equal as dealing would give them. In a piece that
 * is cut short, lanes differ by what the queues hold. */
static bool deal(struct fitter *fitter, const struct series *all, struct hands *hands)
{
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    hands->count = 0;
    for (uint32_t lane = 0; lane < fitter->model->lanes.count; lane++) {
        struct series_key key = all->key;
        if (model_lane(fitter->model, lane)->group != key.group ||
            !scope_has_lane(fitter, key.scope, lane))
            continue;
        if (hands->count == MAX_LANES)
            return false;

        key.scope = scope_of_lane(fitter, lane);
        struct series *own = hands->lanes[hands->count++] = fitter_series(fitter, key);
        fewest = MIN(fewest, own->moments.count);
        most = MAX(most, own->moments.count);
    }
    return hands->count && fewest > 0 && most <= 2 * fewest + 1;
}

static const struct moment *item_at(const struct hands *hands, size_t item)
{
    return vector_get(&hands->lanes[item % hands->count]->moments, struct moment,
                      item / hands->count);
}

static size_t items_of(const struct hands *hands)
{
    size_t most = 0;
    for (size_t lane = 0; lane < hands->count; lane++)
        most = MAX(most, hands->lanes[lane]->moments.count);
    return most * hands->count;
}

static bool deal_waits(struct fitter *fitter, const struct line *line, struct hands *waits)
{
    waits->count = 1;
    waits->lanes[0] = line->waits;
    return line->order == SIGNALS_DEALT || (deal(fitter, line->waits, waits) && waits->count > 1);
}

/* Sets the line's gain, which is 0 if waits ended before their signals. */
static void try_distance(const struct fitter *fitter, const struct wait_class *class,
                         const struct hands *waits, const struct hands *signals, struct line *line)
{
    size_t items = items_of(waits);
    size_t too_early = 0;
    line->gain_ns = line->explained_ns = 0;
    for (size_t item = (size_t)(1 - line->offset); item < items; item++) {
        const struct moment *end = item_at(waits, item);
        const struct moment *signal = item_at(signals, item + (size_t)line->offset - 1);
        if (!end)
            continue;

        if (!signal || signal->ns > end->ns) {
            if (++too_early * WAITS_FOR_OUTLIER <= items)
                continue;
            line->gain_ns = 0;
            return;
        }

        const struct segment *wait = model_segment(fitter->model, end->segment);
        if (fitter->waits[end->segment].is_long && ends_wait(class, wait, signal->ns)) {
            line->gain_ns += gain_of_signal(fitter, wait, signal);
            line->explained_ns += segment_ns(wait);
        }
    }
}

/* Once a distance is possible, one more than a round further leaves every wait with slack. */
static void find_distance(const struct fitter *fitter, const struct wait_class *class,
                          const struct hands *waits, const struct hands *signals, struct line line,
                          struct line *best)
{
    int64_t end = MIN(MAX_DISTANCE, (int64_t)items_of(waits) / 2);
    for (int64_t distance = 0; distance < end; distance++) {
        line.offset = 1 - distance;
        try_distance(fitter, class, waits, signals, &line);
        if (line.gain_ns > 0)
            end = MIN(end, distance + 1 + (int64_t)signals->count);
        if (line.gain_ns > best->gain_ns)
            *best = line;
    }
}

struct line fit_dealt(struct fitter *fitter, const struct wait_class *class, struct series *waits,
                      struct series *signals)
{
    struct line best = {0};
    struct line line = line_in_order(waits, signals);
    struct hands signal_hands;
    struct hands wait_hands;
    if (!fitter->model->has_start || line.step != line.period ||
        !deal(fitter, signals, &signal_hands) || signal_hands.count < 2)
        return best;

    for (line.order = BOTH_DEALT; line.order >= SIGNALS_DEALT; line.order--)
        if (deal_waits(fitter, &line, &wait_hands))
            find_distance(fitter, class, &wait_hands, &signal_hands, line, &best);
    return best;
}

void dealt_add_needs(struct fitter *fitter, const struct line *line)
{
    struct hands signals;
    struct hands waits;
    if (!deal(fitter, line->signals, &signals) || !deal_waits(fitter, line, &waits))
        return;

    fitter->model->needs_start = true;
    uint32_t depth = (line->depth + (uint32_t)signals.count - 1) / (uint32_t)signals.count;
    struct need need = {.queue_counts = line->cause == GT_WAIT_SLOT ? depth : 0,
                        .depth = depth,
                        .cause = line->cause};
    for (size_t item = (size_t)(1 - line->offset), items = items_of(&waits); item < items; item++) {
        size_t awaited = item + (size_t)line->offset - 1;
        const struct moment *end = item_at(&waits, item);
        const struct moment *signal = item_at(&signals, awaited);
        if (!end || !signal || signal->ns > end->ns)
            continue;

        need.counter =
            fitter_counter_of(fitter, signals.lanes[awaited % signals.count], RAISED_AT_END);
        need.count = (uint32_t)(awaited / signals.count) + 1;
        fitter_add_need(fitter, end->segment, need, signal->ns);
    }
}
