/* Finds the sequences of small kernels that a stream runs again and again. Those are the ones worth
 * fusing into one kernel, or capturing in a graph. */
#include "analysis/timeline/host_spans.h"
#include "base/compare.h"

enum { MIN_REPEATS = 3, MIN_KERNELS = 3, LONGEST_PERIOD = 32, MAX_ROWS = 10, MAX_SUMS = 1 << 16 };

static const int64_t SMALL_NS = 10 * NS_PER_US;

/* A sequence is listed if it takes this share of the GPU's time, with the gaps between kernels. */
static const double MIN_SHARE = 0.01;

struct sequence_sum {
    uint64_t hash;
    uint32_t
        examples[SEQUENCE_NAMES]; /* the first works of a run, with its launches if any has them */
    struct small_kernels row;
};

struct sequence_search {
    struct timeline *timeline;
    struct vector runs; /* by track: the small kernels since a larger one, as uint32_t */
    struct table sums;
};

static const struct slice *slice_at(const struct sequence_search *search, uint32_t work)
{
    return &timeline_work(search->timeline, work)->slice;
}

/* `works` has `repeats` times the same `length` kernels. */
static void add_sequence(struct sequence_search *search, const uint32_t *works, size_t length,
                         size_t repeats)
{
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++)
        hash = hash_bytes((uint64_t[]){hash, slice_at(search, works[i])->site}, 2 * sizeof hash);

    struct sequence_sum *sum =
        table_row(&search->sums,
                  table_intern_within(&search->sums, &hash, sizeof hash, sizeof *sum, MAX_SUMS));
    if (!sum)
        return;

    struct small_kernels *row = &sum->row;
    const struct slice *call =
        timeline_call(search->timeline, timeline_work(search->timeline, *works)->call);
    if (!row->repeats || (call && timeline_work(search->timeline, *sum->examples)->call == NONE)) {
        memcpy(sum->examples, works, MIN(length, SEQUENCE_NAMES) * sizeof *works);
        row->is_in_graph = call && timeline_kind(search->timeline, call->site) == SITE_GRAPH_LAUNCH;
    }

    row->length = length;
    row->repeats += repeats;
    for (size_t i = 0; i < length * repeats; i++) {
        const struct slice *slice = slice_at(search, works[i]);
        row->gpu_ns += slice->end_ns - slice->start_ns;
        row->gaps_ns += i ? MAX(slice->start_ns - slice_at(search, works[i - 1])->end_ns, 0) : 0;
    }
}

/* Returns how many times the first `period` kernels come in a row. */
static size_t count_repeats(const struct sequence_search *search, const uint32_t *works,
                            size_t count, size_t period)
{
    size_t same = period;
    while (same < count &&
           slice_at(search, works[same])->site == slice_at(search, works[same - period])->site)
        same++;
    return same / period;
}

/* Cuts a run into loops, such as an optimizer's over its parameters, and the kernels between. */
static void end_run(struct sequence_search *search, struct vector *run)
{
    const uint32_t *works = run->items;
    size_t plain = 0; /* where the kernels after the last loop start */
    for (size_t next = 0; next < run->count;) {
        size_t left = run->count - next;
        size_t period = 0;
        size_t repeats = 0;
        for (size_t tried = 1; tried <= MIN(LONGEST_PERIOD, left / MIN_REPEATS); tried++) {
            size_t count = count_repeats(search, works + next, left, tried);
            if (count >= MIN_REPEATS && count * tried > repeats * period) {
                period = tried;
                repeats = count;
            }
        }
        if (!period) {
            next++;
            continue;
        }

        if (next - plain >= MIN_KERNELS)
            add_sequence(search, works + plain, next - plain, 1);
        add_sequence(search, works + next, period, repeats);
        plain = next += period * repeats;
    }

    if (run->count - plain >= MIN_KERNELS)
        add_sequence(search, works + plain, run->count - plain, 1);
    run->count = 0;
}

/* Copies and fills between the kernels neither end a run nor count in it. */
static void find_runs(struct sequence_search *search)
{
    struct timeline *timeline = search->timeline;
    for (uint32_t index = 0; index < timeline->works.count; index++) {
        const struct work *work = timeline_work(timeline, index);
        struct vector *run = vector_reach(&search->runs, struct vector, work->slice.track);
        timeline->failed |= !run;
        bool is_small = work->slice.end_ns - work->slice.start_ns <= SMALL_NS;
        if (!run || (is_small && work->activity == ACTIVITY_MEMORY))
            continue;

        bool belongs = is_small && work->activity == ACTIVITY_COMPUTE;
        const uint32_t *last = vector_get(run, uint32_t, run->count - 1);
        if (last &&
            (!belongs || work->slice.start_ns - slice_at(search, *last)->end_ns > SHORT_GAP_NS))
            end_run(search, run);
        if (belongs)
            timeline_append(timeline, run, index);
    }
    vector_each (&search->runs, struct vector, run)
        end_run(search, run);
}

static int by_time(const void *left, const void *right)
{
    const struct sequence_sum *a = left;
    const struct sequence_sum *b = right;
    return FIRST_OF(COMPARE(small_kernels_ns(&b->row), small_kernels_ns(&a->row)),
                    COMPARE(a->examples[0], b->examples[0]));
}

static void add_row(const struct timeline *timeline, struct sequence_sum *sum,
                    struct profile *profile)
{
    for (size_t i = 0; i < MIN(sum->row.length, SEQUENCE_NAMES); i++) {
        const struct work *work = timeline_work(timeline, sum->examples[i]);
        const struct slice *owner = sum->row.is_in_graph ? NULL : host_owner_of(timeline, work);
        sum->row.kernels[i] = profile_add_name(profile, timeline_name(timeline, work->slice.site));
        if (owner && timeline_kind(timeline, owner->site) == SITE_OPERATOR)
            sum->row.operators[i] = profile_add_name(profile, timeline_name(timeline, owner->site));
    }
    profile_add(profile, PROFILE_SMALL_KERNELS, &sum->row);
}

void timeline_small_kernels(struct timeline *timeline, struct profile *profile)
{
    struct sequence_search search = {.timeline = timeline};
    find_runs(&search);

    struct vector listed = {0};
    table_each (&search.sums, const struct sequence_sum, sum)
        if (sum->row.repeats >= MIN_REPEATS &&
            (double)small_kernels_ns(&sum->row) >= MIN_SHARE * (double)profile->figures.gpu.span_ns)
            timeline_append(timeline, &listed, *sum);
    vector_sort(&listed, struct sequence_sum, by_time);

    for (size_t i = 0; i < MIN(listed.count, MAX_ROWS); i++)
        add_row(timeline, vector_at(&listed, struct sequence_sum, i), profile);
    vector_free(&listed);
    vector_free_nested(&search.runs);
    table_free(&search.sums);
}
