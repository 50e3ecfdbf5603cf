/* Manages a snapshot's memory, and hands its rows out through the public API. */
#include "analysis/snapshot/snapshot.h"

#include <stdlib.h>

#include "base/thread.h"

const char *snapshot_name(gt_snapshot *snapshot, const char *text)
{
    const char *name = text_intern(&snapshot->names, text);
    snapshot->failed |= text && !name;
    return name;
}

const char *snapshot_name_gpu(gt_snapshot *snapshot, const struct rank *rank)
{
    return rank->device ? snapshot_name(snapshot, rank_describe_gpu(rank).text) : NULL;
}

void *snapshot_intern_sized(gt_snapshot *snapshot, struct table *table, const void *key,
                            size_t key_size, size_t row_size)
{
    void *row = table_row(table, table_intern(table, key, key_size, row_size));
    snapshot->failed |= !row;
    return row;
}

void *snapshot_add_sized(gt_snapshot *snapshot, struct vector *rows, const void *row, size_t size)
{
    void *added = vector_append_sized(rows, row, size);
    snapshot->failed |= !added;
    return added;
}

const struct kernel_row *snapshot_longest_kernel(const gt_snapshot *snapshot)
{
    const struct kernel_row *longest = NULL;
    vector_each (&snapshot->kernels, const struct kernel_row, kernel)
        if (!longest || kernel->limit.running_ns > longest->limit.running_ns)
            longest = kernel;
    return longest;
}

static void free_snapshot(gt_snapshot *snapshot)
{
    for (int table = 0; table < SNAPSHOT_TABLES; table++)
        vector_free(&snapshot->tables[table]);
    vector_free(&snapshot->open);
    vector_free(&snapshot->stuck);
    vector_free(&snapshot->slowest);
    vector_free(&snapshot->counters);
    vector_free(&snapshot->devices);
    vector_each (&snapshot->ranks, struct rank_row, rank) {
        profile_free(&rank->profile);
        selections_free(&rank->selections);
        notes_free(&rank->notes);
    }
    vector_free(&snapshot->ranks);
    vector_each (&snapshot->kernels, struct kernel_row, kernel)
        vector_free(&kernel->stages);
    vector_free(&snapshot->kernels);
    vector_free(&snapshot->roles);
    vector_free(&snapshot->waits);
    vector_free(&snapshot->what_ifs);
    vector_free(&snapshot->path);
    vector_free(&snapshot->path_ranks);
    vector_free(&snapshot->collectives);
    vector_free(&snapshot->collectives_by_size);
    vector_free(&snapshot->collectives_by_rank);
    vector_free(&snapshot->members);
    vector_free(&snapshot->statuses.ranks);
    vector_free(&snapshot->statuses.awaited);
    vector_free(&snapshot->pairs);
    vector_free(&snapshot->channels);
    vector_free(&snapshot->stalls);
    vector_free(&snapshot->tracks);
    vector_free(&snapshot->findings);
    vector_free(&snapshot->warnings);
    table_free(&snapshot->names);
    free(snapshot);
}

/* The polling thread allocated a live snapshot, so freeing it locks that thread's part of the heap.
 * A signal handler that ended the process just then would wait in vain for the trace's end. */
void gt_snapshot_free(gt_snapshot *snapshot)
{
    if (!snapshot)
        return;

    sigset_t before = signals_block_all();
    free_snapshot(snapshot);
    signals_restore(&before);
}

const struct gt_statistics *gt_snapshot_row(const gt_snapshot *snapshot, gt_table table,
                                            size_t index)
{
    if (!snapshot || (unsigned)table >= SNAPSHOT_TABLES)
        return NULL;
    return (const void *)vector_get(&snapshot->tables[table], struct statistics_row, index);
}

/* Defines a public function that returns row `index` of a table. A private row starts with the
 * public struct. */
#define ROW_GETTER(function, public_type, rows, row_type)                                   \
    const struct public_type *function(const gt_snapshot *snapshot, size_t index)           \
    {                                                                                       \
        return snapshot ? (const void *)vector_get(&snapshot->rows, struct row_type, index) \
                        : NULL;                                                             \
    }

ROW_GETTER(gt_snapshot_open, gt_instance, open, gt_instance)
ROW_GETTER(gt_snapshot_slowest, gt_instance, slowest, gt_instance)
ROW_GETTER(gt_snapshot_counter, gt_counter, counters, gt_counter)
ROW_GETTER(gt_snapshot_device, gt_device_info, devices, gt_device_info)
ROW_GETTER(gt_snapshot_finding, gt_finding, findings, gt_finding)
ROW_GETTER(gt_snapshot_warning, gt_warning, warnings, gt_warning)
ROW_GETTER(gt_snapshot_collective, gt_collective_statistics, collectives, collective_row)
ROW_GETTER(gt_snapshot_rank, gt_rank_time, ranks, rank_row)
ROW_GETTER(gt_snapshot_kernel, gt_kernel_time, kernels, kernel_row)
ROW_GETTER(gt_snapshot_role, gt_role_time, roles, role_row)
ROW_GETTER(gt_snapshot_wait, gt_wait, waits, wait_row)
ROW_GETTER(gt_snapshot_what_if, gt_what_if, what_ifs, gt_what_if)
ROW_GETTER(gt_snapshot_path, gt_path_entry, path, gt_path_entry)

const struct gt_summary *gt_snapshot_summary(const gt_snapshot *snapshot)
{
    return snapshot ? &snapshot->summary : NULL;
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
