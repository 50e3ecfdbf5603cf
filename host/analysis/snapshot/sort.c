/* Sorts each table of a snapshot into the order in which it is shown. */
#include "analysis/snapshot/snapshot.h"
#include "base/compare.h"

static int by_total(const void *left, const void *right)
{
    const struct gt_statistics *a = left;
    const struct gt_statistics *b = right;
    return FIRST_OF(COMPARE(b->total_ns, a->total_ns), text_compare(a->name, b->name),
                    text_compare(a->kernel, b->kernel), text_compare(a->kind, b->kind),
                    COMPARE(b->bytes, a->bytes), COMPARE(b->flops, a->flops));
}

/* Brings together the lanes of a kernel's role, and within them the sites of each lane. */
static int by_key(const void *left, const void *right)
{
    const struct statistics_row *x = left;
    const struct statistics_row *y = right;
    const struct gt_statistics *a = &x->row;
    const struct gt_statistics *b = &y->row;
    return FIRST_OF(COMPARE(a->rank, b->rank), COMPARE(x->process, y->process),
                    text_compare(a->kernel, b->kernel), COMPARE(a->device, b->device),
                    COMPARE(a->tap, b->tap), text_compare(a->role, b->role),
                    COMPARE(x->group, y->group), COMPARE(a->lane, b->lane),
                    a->lane < 0 ? COMPARE(a->sm, b->sm) : 0, text_compare(a->name, b->name),
                    COMPARE(a->other_values, b->other_values), COMPARE(a->value, b->value));
}

static int by_duration(const void *left, const void *right)
{
    const struct gt_instance *a = left;
    const struct gt_instance *b = right;
    return FIRST_OF(COMPARE(b->duration_ns, a->duration_ns), COMPARE(a->start_ns, b->start_ns));
}

static int by_kind_and_name(const void *left, const void *right)
{
    const struct gt_counter *a = left;
    const struct gt_counter *b = right;
    return FIRST_OF(text_compare(a->kind, b->kind), text_compare(a->kernel, b->kernel),
                    text_compare(a->name, b->name));
}

static int by_rank(const void *left, const void *right)
{
    const struct process *a = &((const struct rank_row *)left)->process;
    const struct process *b = &((const struct rank_row *)right)->process;
    return FIRST_OF(COMPARE(a->rank, b->rank), text_compare(a->file, b->file));
}

static int by_time_in_collective(const void *left, const void *right)
{
    const struct gt_collective_statistics *a = left;
    const struct gt_collective_statistics *b = right;
    return FIRST_OF(COMPARE(b->total_ns, a->total_ns), text_compare(a->name, b->name));
}

static int by_function_and_size(const void *left, const void *right)
{
    const struct collective_row *a = left;
    const struct collective_row *b = right;
    return FIRST_OF(text_compare(a->figures.name, b->figures.name),
                    text_compare(a->figures.category, b->figures.category),
                    COMPARE(a->up_to_bytes, b->up_to_bytes));
}

static int by_channel(const void *left, const void *right)
{
    const struct channel_row *a = left;
    const struct channel_row *b = right;
    return FIRST_OF(COMPARE(a->communicator, b->communicator),
                    text_compare(a->operation, b->operation), COMPARE(a->rank, b->rank),
                    COMPARE(a->channel, b->channel), text_compare(a->site, b->site));
}

static int by_stall(const void *left, const void *right)
{
    return COMPARE(((const struct stall_row *)right)->stall_ns,
                   ((const struct stall_row *)left)->stall_ns);
}

static int by_time_on_path(const void *left, const void *right)
{
    const struct gt_path_entry *a = left;
    const struct gt_path_entry *b = right;
    return FIRST_OF(COMPARE(b->ns, a->ns), COMPARE(a->rank, b->rank), COMPARE(a->part, b->part),
                    text_compare(a->name, b->name));
}

void snapshot_sort_path(gt_snapshot *snapshot)
{
    vector_sort(&snapshot->path, struct gt_path_entry, by_time_on_path);
    vector_sort(&snapshot->path_ranks, struct gt_path_entry, by_time_on_path);
}

void snapshot_sort(gt_snapshot *snapshot)
{
    for (int table = 0; table < SNAPSHOT_TABLES; table++) {
        bool whole_sites =
            table == GT_BY_SITE || table == GT_MESSAGE_LATENCY || table == GT_BY_TYPE;
        vector_sort(&snapshot->tables[table], struct statistics_row,
                    whole_sites ? by_total : by_key);
    }
    if (snapshot_group_lanes(snapshot))
        vector_sort(&snapshot->tables[GT_BY_LANE], struct statistics_row, by_key);
    vector_sort(&snapshot->open, struct gt_instance, by_duration);
    vector_sort(&snapshot->stuck, struct stuck_span, by_duration);
    vector_sort(&snapshot->slowest, struct gt_instance, by_duration);
    vector_sort(&snapshot->counters, struct gt_counter, by_kind_and_name);
    vector_sort(&snapshot->ranks, struct rank_row, by_rank);
    vector_sort(&snapshot->collectives, struct collective_row, by_time_in_collective);
    vector_sort(&snapshot->collectives_by_size, struct collective_row, by_function_and_size);
    vector_sort(&snapshot->channels, struct channel_row, by_channel);
    vector_sort(&snapshot->stalls, struct stall_row, by_stall);
    snapshot_sort_path(snapshot);
}
