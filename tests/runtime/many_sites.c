/* Lanes with so many sites that the statistics buffer their spans before adding them. */
#include <gputap/device.h>

#include "runtime/runtime.h"
#include "support/live.h"

#define PATH "many_sites.gtap"

enum { LANES = 4, SITES = 2000, TURNS = 25 };

/* This runs on the polling thread, so that the next drain finds all the spans at once. */
static void write_loops(void *tap)
{
    for (int number = 0; number < LANES; number++) {
        gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
        for (gt_u32 span = 0; span < SITES * TURNS; span++)
            GT_SPAN(lane, span % SITES, GT_NOW());
    }
}

static void assert_all_counted(const gt_snapshot *snapshot)
{
    size_t rows = 0;
    for (const struct gt_statistics *row; (row = gt_snapshot_row(snapshot, GT_BY_SITE, rows));
         rows++)
        assert_int_equal(row->count, LANES * TURNS);
    assert_int_equal(rows, SITES);

    rows = 0;
    for (const struct gt_statistics *row; (row = gt_snapshot_row(snapshot, GT_BY_LANE, rows));
         rows++)
        assert_int_equal(row->count, TURNS);
    assert_int_equal(rows, LANES * SITES);
}

TEST(a_snapshot_and_a_report_have_every_span)
{
    gt_tap *tap;
    remove(PATH);
    assert_ok(gt_init(CONFIG(.trace = PATH, .monitor = GT_OFF)));
    assert_ok(gt_tap_open(CPU_TAP(.lanes = LANES, .lane_records = 1 << 16), &tap));
    poller_call(&runtime_lock()->pipeline->poller, write_loops, tap);
    runtime_unlock();
    assert_all_counted(look());

    assert_ok(gt_tap_free(tap));
    assert_ok(gt_shutdown());

    struct gt_trace_options options = {
        .size = sizeof options, .paths = (const char *[]){PATH}, .path_count = 1};
    gt_snapshot *snapshot;
    assert_ok(gt_snapshot_read(&options, &snapshot));
    assert_all_counted(snapshot);
    gt_snapshot_free(snapshot);
    remove(PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_and_a_report_have_every_span),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
