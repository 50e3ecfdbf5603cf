/* A made-up job's operations, given straight to the sink that matches ranks. */
#ifndef SUPPORT_JOB_H
#define SUPPORT_JOB_H

#include "analysis/collectives/ranks.h"
#include "analysis/passes/passes.h"
#include "base/clock.h"
#include "support/test.h"

enum { JOB_RANKS = 8, WORLD = 0xa11 };

static struct {
    struct catalog catalog;
    struct statistics statistics;
    struct operations operations;
    struct vector open[JOB_RANKS];
    gt_snapshot *snapshot;
} job;

static inline int start_job(void **state)
{
    (void)state;
    memset(&job, 0, sizeof job);
    statistics_init(&job.statistics, &job.catalog);
    operations_init(&job.operations, &job.catalog, OPERATIONS_FULL_HISTORY);
    job.operations.sink.next = &job.statistics.sink;

    for (uint32_t rank = 0; rank < JOB_RANKS; rank++) {
        struct process *process = catalog_process(&job.catalog, catalog_add_process(&job.catalog));
        process->rank = rank;
        process->host = rank < JOB_RANKS / 2 ? "east" : "west";
        catalog_add_device(&job.catalog, (struct device){.key = {rank, GT_BACKEND_CUDA, rank % 4}});
    }
    return 0;
}

static inline int end_job(void **state)
{
    (void)state;
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        vector_free(&job.open[rank]);
    gt_snapshot_free(job.snapshot);
    operations_free(&job.operations);
    statistics_free(&job.statistics);
    catalog_free(&job.catalog);
    return 0;
}

static inline void restart_job(void)
{
    end_job(NULL);
    start_job(NULL);
}

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, start_job, end_job)

/* The `size` ranks from `first` on, `stride` apart. */
struct group {
    uint64_t id;
    uint32_t first;
    uint32_t stride;
    uint32_t size;
};

#define ALL_RANKS ((struct group){WORLD, 0, 1, JOB_RANKS})

static inline struct operation call_of(struct group group, uint32_t rank, const char *function,
                                       uint64_t sequence)
{
    uint32_t process = group.first + rank * group.stride;
    struct member member = {{group.id, process, rank}, .size = group.size, .device = process};
    return (struct operation){
        OPERATION_UNMEASURED,
        .site = catalog_add_site(&job.catalog, (struct site){.name = function}),
        .process = process,
        .member = catalog_add_member(&job.catalog, member),
        .peer = -1,
        .sequence = sequence + 1,
        .datatype = text_intern(&job.catalog.names, "float"),
        .count = 250,
        .bytes = 1000,
        .timing = TIMING_DEVICE,
        .duration_ns = NS_PER_US,
    };
}

static inline void finish(struct operation operation)
{
    sink_operation(&job.operations.sink, &operation);
}

static inline void leave_open(struct operation operation, int64_t age_ns)
{
    operation.duration_ns = age_ns;
    operations_add(&job.open[operation.process], &operation);
}

/* Returns how many findings there are. */
static inline size_t examine(void)
{
    for (uint32_t rank = 0; rank < JOB_RANKS; rank++)
        sink_open_operations(&job.operations.sink, rank, &job.open[rank]);

    gt_snapshot_free(job.snapshot);
    assert_ok(alignment_derive(&job.operations));
    assert_ok(snapshot_take_whole(&job.statistics, &job.operations, NULL, &job.snapshot));
    return job.snapshot->findings.count;
}

static inline const struct gt_finding *assert_only(const char *id, int64_t rank,
                                                   const char *evidence)
{
    assert_int_equal(examine(), 1);
    const struct gt_finding *finding = gt_snapshot_finding(job.snapshot, 0);
    assert_string_equal(finding->id, id);
    assert_contains(finding->evidence, evidence);
    assert_int_equal(finding->rank, rank);
    return finding;
}

#endif
