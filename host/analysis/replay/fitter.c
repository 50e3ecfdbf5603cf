/* Sorts a model's segments by time, lists them by site and scope, and adds needs and signals. */
#include <stdlib.h>

#include "analysis/replay/fit.h"
#include "base/compare.h"

static void merge(const struct moment *left, size_t middle, size_t count, struct moment *out)
{
    const struct moment *right = left + middle;
    const struct moment *left_end = right;
    const struct moment *right_end = left + count;
    while (left < left_end && right < right_end) {
        bool takes_right = right->ns < left->ns;
        *out++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(out, left, (size_t)(left_end - left) * sizeof *out);
    memcpy(out + (left_end - left), right, (size_t)(right_end - right) * sizeof *out);
}

static size_t first_of_lane(const struct model *model, size_t lane)
{
    return lane < model->lanes.count ? model_lane(model, (uint32_t)lane)->first
                                     : model->segments.count;
}

/* Each lane's segments are in order already, so merging lanes is several times as fast as qsort. */
static void sort_segments(struct fitter *fitter)
{
    const struct model *model = fitter->model;
    for (uint32_t index = 0; index < model->segments.count; index++)
        fitter->in_order[index] = (struct moment){model_segment(model, index)->end_ns, index};

    for (size_t width = 1; width < model->lanes.count; width *= 2) {
        struct moment *merged = fitter->by_block;
        for (size_t lane = 0; lane < model->lanes.count; lane += 2 * width) {
            size_t first = first_of_lane(model, lane);
            merge(fitter->in_order + first, first_of_lane(model, lane + width) - first,
                  first_of_lane(model, lane + 2 * width) - first, merged + first);
        }
        fitter->by_block = fitter->in_order;
        fitter->in_order = merged;
    }
}

static void split_by_block(struct fitter *fitter)
{
    const struct model *model = fitter->model;
    uint32_t *firsts = fitter->block_firsts;
    vector_each (&model->lanes, const struct model_lane, lane) {
        fitter->has_shared_blocks |= firsts[lane->block + 2] && model->selection->block_count > 1;
        firsts[lane->block + 2] += lane->end - lane->first;
    }
    for (uint32_t block = 0; block < model->selection->block_count; block++)
        firsts[block + 2] += firsts[block + 1];

    for (size_t i = 0; fitter->has_shared_blocks && i < model->segments.count; i++) {
        struct moment moment = fitter->in_order[i];
        uint32_t block = model_lane(model, model_segment(model, moment.segment)->lane)->block;
        fitter->by_block[firsts[block + 1]++] = moment;
    }
}

bool fitter_open(struct fitter *fitter, struct model *model)
{
    size_t count = model->segments.count;
    *fitter = (struct fitter){
        .model = model,
        .in_order = reallocarray(NULL, count, sizeof(struct moment)),
        .by_block = reallocarray(NULL, count, sizeof(struct moment)),
        .block_firsts = calloc(model->selection->block_count + 2, sizeof(uint32_t)),
        .waits = calloc(count, sizeof(struct wait_state)),
        .counts = calloc(count, sizeof(uint32_t)),
    };
    model->failed |= !fitter->in_order || !fitter->by_block || !fitter->block_firsts ||
                     !fitter->waits || !fitter->counts;
    if (model->failed)
        return false;

    sort_segments(fitter);
    split_by_block(fitter);
    return true;
}

void fitter_close(struct fitter *fitter)
{
    table_each (&fitter->series, struct series, series)
        vector_free(&series->moments);
    table_each (&fitter->classes, struct wait_class, class)
        vector_free(&class->lines);
    table_free(&fitter->series);
    table_free(&fitter->classes);
    free(fitter->in_order);
    free(fitter->by_block);
    free(fitter->block_firsts);
    free(fitter->waits);
    free(fitter->counts);
}

bool scope_has_lane(const struct fitter *fitter, uint32_t scope, uint32_t lane)
{
    return scope == SCOPE_OF_ALL || scope == scope_of_lane(fitter, lane) ||
           scope == scope_of_block(model_lane(fitter->model, lane)->block);
}

struct vector fitter_moments(const struct fitter *fitter, uint32_t scope)
{
    if (scope == SCOPE_OF_ALL)
        return (struct vector){fitter->in_order, fitter->model->segments.count, 0};

    const uint32_t *firsts = &fitter->block_firsts[scope - scope_of_block(0)];
    return (struct vector){fitter->by_block + firsts[0], firsts[1] - firsts[0], 0};
}

ALWAYS_INLINE void add_if_matching(struct model *model, struct series *series, uint32_t index)
{
    const struct segment *segment = model_segment(model, index);
    const struct series_key *key = &series->key;
    struct moment moment = {segment->end_ns - series->lead_ns, index};
    if (segment->site == key->site &&
        (key->context == ANY           ? segment->ends_span
         : key->context == BEFORE_WORK ? !segment->is_final
                                       : segment->context == key->context) &&
        (key->group == ANY || model_lane(model, segment->lane)->group == key->group))
        model_append(model, &series->moments, moment);
}

struct series *fitter_series(struct fitter *fitter, struct series_key key)
{
    return fitter_series_with_lead(fitter, key, 0);
}

/* The table's key is the series' key together with its lead. */
struct series *fitter_series_with_lead(struct fitter *fitter, struct series_key key,
                                       uint32_t lead_ns)
{
    static struct series empty;
    struct model *model = fitter->model;
    uint32_t known = table_count(&fitter->series);
    struct series *series =
        table_row(&fitter->series,
                  table_intern(&fitter->series, &(struct series){.key = key, .lead_ns = lead_ns},
                               sizeof key + sizeof lead_ns, sizeof *series));
    model->failed |= !series;
    if (!series || known == table_count(&fitter->series))
        return series ? series : &empty;

    if (scope_is_lane(fitter, key.scope)) {
        const struct model_lane *lane = model_lane(model, key.scope - scope_of_lane(fitter, 0));
        bool is_in_group = key.group == ANY || key.group == lane->group;
        for (uint32_t index = lane->first; is_in_group && index < lane->end; index++)
            add_if_matching(model, series, index);
    } else {
        struct vector moments = fitter_moments(fitter, key.scope);
        vector_each (&moments, const struct moment, moment)
            add_if_matching(model, series, moment->segment);
    }
    return series;
}

static int is_after(const void *moment, const void *time_ns)
{
    return ((const struct moment *)moment)->ns <= *(const double *)time_ns ? -1 : 1;
}

size_t moments_until(const struct vector *moments, double time_ns)
{
    return vector_count_before(moments, struct moment, &time_ns, is_after);
}

void fitter_count_signals(struct fitter *fitter, const struct series *waits,
                          const struct series *signals, double slack_ns)
{
    uint32_t count = 0;
    for (size_t k = 0; k < waits->moments.count; k++) {
        while (count < signals->moments.count &&
               series_at(signals, count)->ns <= series_at(waits, k)->ns + slack_ns)
            count++;
        fitter->counts[k] = count;
    }
}

uint32_t fitter_add_counter(struct fitter *fitter, unsigned when)
{
    struct counter counter = {(uint32_t)fitter->model->signals.count, 0, when};
    return model_append(fitter->model, &fitter->model->counters, counter);
}

void fitter_add_signal(struct fitter *fitter, uint32_t segment)
{
    struct model *model = fitter->model;
    uint32_t *first = &model_segment(model, segment)->first_signal;
    struct signal signal = {*first, (uint32_t)model->counters.count - 1};
    if (model->failed)
        return;

    *first = model_append(model, &model->signals, signal);
    vector_at(&model->counters, struct counter, signal.counter)->size++;
}

uint32_t fitter_counter_of(struct fitter *fitter, struct series *signals, unsigned when)
{
    const struct counter *known =
        vector_get(&fitter->model->counters, struct counter, signals->counter_plus_one - 1);
    if ((!known || known->when != when) && signals->moments.count) {
        signals->counter_plus_one = fitter_add_counter(fitter, when) + 1;
        vector_each (&signals->moments, const struct moment, moment)
            fitter_add_signal(fitter, moment->segment);
    }
    return signals->counter_plus_one - 1;
}

void fitter_add_need(struct fitter *fitter, uint32_t wait, struct need need, double signal_ns)
{
    struct segment *segment = model_segment(fitter->model, wait);
    struct wait_state *state = &fitter->waits[wait];
    bool is_latest = segment->first_need == NONE || signal_ns > state->signal_ns;

    need.next = segment->first_need;
    need.lag_ns = segment->end_ns - signal_ns;
    segment->first_need = model_append(fitter->model, &fitter->model->needs, need);
    if (is_latest) {
        state->signal_ns = signal_ns;
        state->need = segment->first_need;
    }
}

double median_of(struct vector *numbers)
{
    vector_sort(numbers, double, compare_double);
    return numbers->count ? *vector_at(numbers, double, numbers->count / 2) : 0;
}
