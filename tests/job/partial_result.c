/* A partial result carries a file's catalog and sums into the job's, under the job's numbers. */
#include "job/partial_result.h"

#include "analysis/timeline/profile.h"
#include "support/test.h"

static const struct process imported = {
    .file = "rank-3.json",
    .rank = 3,
    .epoch_offset_ns = -5,
    .alive_ns = 6,
    .timeline_from_ns = 7,
    .steps_before = 8,
    .alignment = {CLOCK_FROM_MPI, {1, 2, 3}, {4, 5, 6}},
    .import = {.rank_source = RANK_IN_NAME,
               .has_wall_clock = true,
               .repairs = {[REPAIRED_FRACTION] = 9},
               .cycles = 10,
               .between_cycles_ns = 11},
    .unfinished = true,
};

static struct catalog job;
static struct digest merged;

static void keep_digest(struct sink *sink, const struct digest *digest)
{
    (void)sink;
    merged = *digest;
}

/* The job has a process and a site already, so that the file's numbers are not the job's. */
static gt_status merge_file(size_t bytes_cut_off)
{
    struct catalog file = {0};
    *catalog_process(&file, catalog_add_process(&file)) = imported;
    catalog_add_site(&file, (struct site){.name = "gemm"});
    catalog_add_track(&file, (struct track){.number = UINT64_MAX, .device = NONE});
    catalog_add_member(&file, (struct member){.device = NONE, .numbering = NUMBERING_BY_ORDER});

    struct vector profiles = {0};
    struct buffer result = {0};
    struct partial_result_writer writer;
    vector_push(&profiles, struct profile);
    partial_result_start(&writer);
    sink_digest(&writer.items.sink,
                &(struct digest){.summary = &(struct summary){.moments.count = 4}, .recorded = 2});
    partial_result_finish(&writer, &file, &profiles, &result);

    catalog_free(&job);
    catalog_add_process(&job);
    catalog_add_site(&job, (struct site){.name = "other"});
    gt_status status =
        partial_result_merge((struct reader){result.bytes, result.size - bytes_cut_off, false},
                             &job, &(struct sink){.digest = keep_digest}, &profiles);
    profiles_free(&profiles);
    buffer_free(&result);
    catalog_free(&file);
    return status;
}

TEST(what_no_trace_stores_still_reaches_the_job)
{
    assert_ok(merge_file(0));

    struct process process;
    memcpy(&process, catalog_process(&job, 1), sizeof process);
    assert_string_equal(process.file, imported.file);
    process.file = imported.file;
    assert_memory_equal(&process, &imported, sizeof process);

    assert_int_equal(catalog_track(&job, 0)->number, UINT64_MAX);
    assert_int_equal(catalog_member(&job, 0)->numbering, NUMBERING_BY_ORDER);
    assert_int_equal(merged.recorded, 2);
}

TEST(references_take_the_jobs_numbers)
{
    assert_ok(merge_file(0));
    assert_int_equal(catalog_track(&job, 0)->process, 1);
    assert_int_equal(catalog_member(&job, 0)->key.process, 1);
    assert_string_equal(catalog_site(&job, merged.key.site)->name, "gemm");
}

TEST(a_result_that_is_cut_off_is_refused)
{
    assert_int_not_equal(merge_file(1), GT_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_no_trace_stores_still_reaches_the_job),
        cmocka_unit_test(references_take_the_jobs_numbers),
        cmocka_unit_test(a_result_that_is_cut_off_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_free(&job);
    return failures;
}
