/* The public calls that read and analyse trace files from inside a program. */
#include <unistd.h>

#include "support/live.h"

#define PATH "reading_back.gtap"
#define OPTIONS(...) \
    (&(struct gt_trace_options){.size = sizeof(struct gt_trace_options), __VA_ARGS__})

static void record_steps(void)
{
    for (uint64_t i = 0; i < 10; i++) {
        gt_span step = GT_HOST_BEGIN("step");
        gt_span copy = gt_transfer_begin("batch", GT_HOST_TO_DEVICE, 1000 + i);
        usleep(2000);
        gt_span_end(copy);
        gt_span_end(step);
    }
}

static void assert_copies_dominate(const gt_snapshot *snapshot)
{
    const struct gt_summary *summary = gt_snapshot_summary(snapshot);
    assert_true(summary->ranks == 1 && summary->spans == 20 && summary->wall_ns >= 20000000);
    assert_string_equal(summary->bottleneck->id, "memory_transfer");
    assert_string_equal(summary->bottleneck->category, "memory");

    const struct gt_statistics *type = gt_snapshot_row(snapshot, GT_BY_TYPE, 1);
    assert_string_equal(type->name, "memory_transfer");
    assert_near(type->wall_share, (double)type->total_ns / (double)summary->wall_ns, 1e-12);
    assert_int_equal(gt_snapshot_row(snapshot, GT_TRANSFERS_BY_SIZE, 0)->value, 1024);
    assert_null(gt_snapshot_rank(snapshot, 0)->gpu);
    assert_null(gt_snapshot_rank(snapshot, 1));
}

static bool add_bytes(const struct gt_event *event, void *total)
{
    *(uint64_t *)total += event->bytes;
    return *(uint64_t *)total < 3000;
}

static void assert_export_has(gt_format format, const char *part)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    assert_ok(gt_trace_export(NULL, format, out));
    fclose(out);
    assert_non_null(memmem(bytes, size, part, strlen(part)));
    free(bytes);
}

TEST(a_program_analyses_its_own_trace_while_it_runs_and_after)
{
    gt_snapshot *snapshot;
    remove(PATH);
    assert_ok(gt_init(CONFIG(.trace = PATH, .thresholds = "high_variance=1000")));
    record_steps();
    assert_copies_dominate(look());

    assert_ok(gt_snapshot_read(NULL, &snapshot));
    assert_copies_dominate(snapshot);
    gt_snapshot_free(snapshot);

    uint64_t total = 0;
    assert_ok(gt_trace_events(OPTIONS(.first_step = GT_INDEX(4)), add_bytes, &total));
    assert_int_equal(total, 1004 + 1005 + 1006);

    assert_export_has(GT_FORMAT_CHROME, "traceEvents");
    assert_export_has(GT_FORMAT_PERFETTO, "batch");
    assert_export_has(GT_FORMAT_HTML, "</html>");
    assert_ok(gt_shutdown());

    const char *paths[] = {PATH, PATH};
    assert_ok(gt_snapshot_read(OPTIONS(.paths = paths, .path_count = 2,
                                       .thresholds = "memory_transfer=1,high_variance=1000"),
                               &snapshot));
    assert_int_equal(count_of(snapshot, "step"), 20);
    assert_null(gt_snapshot_summary(snapshot)->bottleneck);
    gt_snapshot_free(snapshot);
}

TEST(misuse_is_an_error_that_names_its_cause)
{
    gt_snapshot *snapshot;
    assert_int_equal(gt_snapshot_read(NULL, &snapshot), GT_ERROR_NOT_INITIALIZED);
    assert_int_equal(gt_snapshot_read(OPTIONS(.path_count = 1), &snapshot),
                     GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_snapshot_read(OPTIONS(.from_ns = 2, .to_ns = 1), &snapshot),
                     GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_trace_export(NULL, (gt_format)9, stdout), GT_ERROR_INVALID_ARGUMENT);
    assert_int_equal(gt_init(CONFIG(.thresholds = "nothing=1")), GT_ERROR_INVALID_ARGUMENT);

    assert_ok(gt_init(NULL));
    assert_int_equal(gt_snapshot_read(NULL, &snapshot), GT_ERROR_INVALID_ARGUMENT);
    assert_contains(gt_last_error(), "records no trace");
    assert_null(snapshot);
    assert_ok(gt_shutdown());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_analyses_its_own_trace_while_it_runs_and_after),
        cmocka_unit_test(misuse_is_an_error_that_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
