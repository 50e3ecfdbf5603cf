/* Ordering a snapshot's rows, and handing them out. */
#include "analysis/snapshot/snapshot.h"

#include <stdlib.h>

#include "analysis/findings/findings.h"
#include "analysis/snapshot/cost.h"
#include "base/status.h"

const char *snapshot_name(gt_snapshot *snapshot, const char *text)
{
    const char *name = text_intern(&snapshot->names, text);
    snapshot->failed |= text && !name;
    return name;
}

void *snapshot_add_sized(gt_snapshot *snapshot, struct vector *rows, const void *row, size_t size)
{
    void *added = vector_append_sized(rows, row, size);
    snapshot->failed |= !added;
    return added;
}

/* The first of the comparisons that is not a tie. */
#define FIRST_OF(...) first_of((const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__})))

static int first_of(const int *orders, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && orders[i] == 0)
        i++;
    return orders[i];
}

static int by_total(const void *left, const void *right)
{
    const struct gt_statistics *a = left;
    const struct gt_statistics *b = right;
    return FIRST_OF(COMPARE(b->total_ns, a->total_ns), text_compare(a->name, b->name),
                    text_compare(a->kernel, b->kernel), text_compare(a->kind, b->kind));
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
                    COMPARE(a->lane, b->lane), a->lane < 0 ? COMPARE(a->sm, b->sm) : 0,
                    text_compare(a->name, b->name), COMPARE(a->other_values, b->other_values),
                    COMPARE(a->value, b->value));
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

gt_status snapshot_finish(gt_snapshot *snapshot, bool findings)
{
    if (!snapshot || snapshot->failed)
        goto out_of_memory;

    vector_each (&snapshot->tables[GT_BY_LANE], struct statistics_row, lane) {
        const struct track_facts *facts =
            vector_get(&snapshot->tracks, struct track_facts, lane->track);
        if (facts) {
            lane->row.claims = facts->claims;
            lane->open = facts->open;
        }
    }

    for (int table = 0; table < SNAPSHOT_TABLES; table++) {
        bool whole_sites =
            table == GT_BY_SITE || table == GT_MESSAGE_LATENCY || table == GT_BY_TYPE;
        vector_sort(&snapshot->tables[table], struct statistics_row,
                    whole_sites ? by_total : by_key);
    }
    vector_sort(&snapshot->open, struct gt_instance, by_duration);
    vector_sort(&snapshot->slowest, struct gt_instance, by_duration);
    vector_sort(&snapshot->counters, struct gt_counter, by_kind_and_name);
    vector_sort(&snapshot->ranks, struct rank_row, by_rank);
    vector_sort(&snapshot->collectives, struct collective_row, by_time_in_collective);
    vector_sort(&snapshot->collectives_by_size, struct collective_row, by_function_and_size);
    vector_sort(&snapshot->channels, struct channel_row, by_channel);
    vector_sort(&snapshot->stalls, struct stall_row, by_stall);
    vector_sort(&snapshot->path, struct gt_path_entry, by_time_on_path);
    vector_sort(&snapshot->path_ranks, struct gt_path_entry, by_time_on_path);

    snapshot_add_totals(snapshot);
    cost_derive(snapshot);
    if (findings && !snapshot->failed) {
        findings_derive(snapshot);
        cost_warnings_derive(snapshot);
    }
    findings_order(snapshot);
    if (!snapshot->failed)
        return GT_OK;

out_of_memory:
    gt_snapshot_free(snapshot);
    return FAIL_NO_MEMORY();
}

static void take_profiles(gt_snapshot *snapshot, const struct from_files *files)
{
    snapshot->window = files->window;
    for (size_t i = 0; i < MIN(snapshot->ranks.count, files->profiles->count); i++) {
        struct profile *profile = vector_at(files->profiles, struct profile, i);
        vector_at(&snapshot->ranks, struct rank_row, i)->profile = *profile;
        *profile = (struct profile){0};
    }
}

gt_status snapshot_take_whole(struct statistics *statistics, const struct operations *operations,
                              const struct from_files *files, gt_snapshot **out)
{
    statistics_settle(statistics);
    bool live = !files || !files->profiles;
    gt_snapshot *snapshot = snapshot_copy(statistics, live);
    if (snapshot && files)
        snapshot->thresholds = files->thresholds;
    if (snapshot && !live)
        take_profiles(snapshot, files);
    if (snapshot && !live && !snapshot->failed)
        snapshot_find_path(snapshot, statistics->catalog, operations);
    if (snapshot) {
        snapshot_copy_cells(snapshot, statistics, 0, UINT32_MAX);
        snapshot_copy_notes(snapshot, statistics);
    }
    if (snapshot && operations)
        snapshot_copy_operations(snapshot, operations, GT_SNAPSHOT_ALL);

    gt_status status = snapshot_finish(snapshot, true);
    *out = status == GT_OK ? snapshot : NULL;
    return status;
}

void gt_snapshot_free(gt_snapshot *snapshot)
{
    if (!snapshot)
        return;

    for (int table = 0; table < SNAPSHOT_TABLES; table++)
        vector_free(&snapshot->tables[table]);
    vector_free(&snapshot->open);
    vector_free(&snapshot->slowest);
    vector_free(&snapshot->counters);
    vector_free(&snapshot->devices);
    vector_each (&snapshot->ranks, struct rank_row, rank) {
        profile_free(&rank->profile);
        notes_free(&rank->notes);
    }
    vector_free(&snapshot->ranks);
    vector_each (&snapshot->kernels, struct kernel_row, kernel)
        vector_free(&kernel->stages);
    vector_free(&snapshot->kernels);
    vector_free(&snapshot->path);
    vector_free(&snapshot->path_ranks);
    vector_free(&snapshot->collectives);
    vector_free(&snapshot->collectives_by_size);
    vector_free(&snapshot->collectives_by_rank);
    vector_free(&snapshot->members);
    standings_free(&snapshot->standings);
    vector_free(&snapshot->pairs);
    vector_free(&snapshot->channels);
    vector_free(&snapshot->stalls);
    vector_free(&snapshot->tracks);
    vector_free(&snapshot->findings);
    vector_free(&snapshot->warnings);
    table_free(&snapshot->names);
    free(snapshot);
}

const struct gt_statistics *gt_snapshot_row(const gt_snapshot *snapshot, gt_table table,
                                            size_t index)
{
    if (!snapshot || (unsigned)table >= SNAPSHOT_TABLES)
        return NULL;
    return (const void *)vector_get(&snapshot->tables[table], struct statistics_row, index);
}

const struct gt_instance *gt_snapshot_open(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? vector_get(&snapshot->open, struct gt_instance, index) : NULL;
}

const struct gt_instance *gt_snapshot_slowest(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? vector_get(&snapshot->slowest, struct gt_instance, index) : NULL;
}

const struct gt_counter *gt_snapshot_counter(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? vector_get(&snapshot->counters, struct gt_counter, index) : NULL;
}

const struct gt_device_info *gt_snapshot_device(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? vector_get(&snapshot->devices, struct gt_device_info, index) : NULL;
}

const struct gt_finding *gt_snapshot_finding(const gt_snapshot *snapshot, size_t index)
{
    return snapshot ? vector_get(&snapshot->findings, struct gt_finding, index) : NULL;
}

const struct gt_collective_statistics *gt_snapshot_collective(const gt_snapshot *snapshot,
                                                              size_t index)
{
    return snapshot ? (const void *)vector_get(&snapshot->collectives, struct collective_row, index)
                    : NULL;
}

const struct gt_loss *gt_snapshot_loss(const gt_snapshot *snapshot)
{
    return snapshot ? &snapshot->loss : NULL;
}

const struct gt_statistics *gt_snapshot_find(const gt_snapshot *snapshot, const char *name)
{
    const struct gt_statistics *row;
    for (size_t index = 0; (row = gt_snapshot_row(snapshot, GT_BY_SITE, index)); index++)
        if (!text_compare(row->name, name))
            break;
    return row;
}
