/* Sums the ranks' operators, and the self times of their host spans. */
#include "analysis/snapshot/snapshot.h"
#include "base/compare.h"

struct operator_sum {
    struct operator_key {
        const char *name;
        const char *dims;
        const char *types;
    } key;
    struct operator_total total;
};

static void add_rank(gt_snapshot *snapshot, const struct profile *profile, struct table *sums)
{
    vector_each (&profile->tables[PROFILE_OPERATORS], const struct operator_row, row) {
        struct operator_key key = {snapshot_name(snapshot, profile_text(profile, row->name)),
                                   snapshot_name(snapshot, profile_text(profile, row->dims)),
                                   snapshot_name(snapshot, profile_text(profile, row->types))};
        struct operator_sum *sum = snapshot_intern(snapshot, sums, key, struct operator_sum);
        if (!sum)
            return;

        if (!sum->total.name)
            sum->total =
                (struct operator_total){key.name, profile_text(profile, row->category), key.dims,
                                        key.types, .is_operator = row->is_operator};
        operator_time_add(&sum->total.time, &row->time);
    }
}

static int by_self_time(const void *left, const void *right)
{
    const struct operator_total *a = left;
    const struct operator_total *b = right;
    return FIRST_OF(COMPARE(b->time.self_gpu_ns, a->time.self_gpu_ns),
                    COMPARE(b->time.gpu_ns, a->time.gpu_ns), text_compare(a->name, b->name),
                    text_compare(a->dims, b->dims), text_compare(a->types, b->types));
}

static int by_name(const void *left, const void *right)
{
    int order = text_compare(((const struct operator_total *)left)->name,
                             ((const struct operator_total *)right)->name);
    return order ? order : by_self_time(left, right);
}

static void add_operators(gt_snapshot *snapshot)
{
    struct table sums = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        add_rank(snapshot, &rank->profile, &sums);

    table_each (&sums, const struct operator_sum, sum)
        if (sum->key.dims)
            snapshot_add(snapshot, &snapshot->operator_shapes, sum->total);
    vector_sort(&snapshot->operator_shapes, struct operator_total, by_name);

    for (size_t i = 0; i < snapshot->operator_shapes.count; i++) {
        struct operator_key key = {
            .name = vector_at(&snapshot->operator_shapes, struct operator_total, i)->name};
        struct operator_sum *sum = table_get(&sums, &key);
        if (sum && !sum->total.shapes++)
            sum->total.first_shape = i;
    }

    table_each (&sums, const struct operator_sum, sum)
        if (!sum->key.dims)
            snapshot_add(snapshot, &snapshot->operators, sum->total);
    vector_sort(&snapshot->operators, struct operator_total, by_self_time);
    table_free(&sums);
}

static void add_self_times(gt_snapshot *snapshot)
{
    struct table sums = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        vector_each (&rank->profile.tables[PROFILE_SELF_TIMES], const struct site_self_time, row) {
            struct site_self_time *sum =
                snapshot_intern(snapshot, &sums, row->key, struct site_self_time);
            if (sum)
                sum->ns = sum_ns(sum->ns, row->ns);
        }
    }

    vector_each (&snapshot->tables[GT_BY_SITE], struct statistics_row, site) {
        struct gt_statistics *row = &site->row;
        if (site->origin != ORIGIN_HOST || row->recorded != row->count)
            continue;

        uint64_t key = self_time_key(row->name, row->category, row->type);
        const struct site_self_time *sum = table_get(&sums, &key);
        row->has_self_time = true;
        row->self_ns = sum ? MIN((uint64_t)sum->ns, row->total_ns) : 0;
    }
    table_free(&sums);
}

/* A sum that lacked some ranks, or a part of the run, could not be told from the whole. */
void snapshot_add_operators(gt_snapshot *snapshot)
{
    bool is_whole = !snapshot->live;
    bool has_start = true;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        is_whole &= rank->profile.figures.timeline == TIMELINE_WHOLE;
        has_start &= !rank->process.timeline_from_ns;
    }

    if (is_whole)
        add_operators(snapshot);
    if (is_whole && has_start)
        add_self_times(snapshot);
}
