/* The bytes and FLOPs of a kernel's stages: for a lane, for the device, and against its peaks. */
#include "support/rig.h"
#include "support/test.h"

enum { LANES = 2, TILES = 50, LOAD_NS = 1000, MULTIPLY_NS = 3000, BYTES = 670000 };

static const double FLOPS = 989e6;

static void open_rig(const char *device)
{
    rig_open((struct rig_options){.pool = {LANES, 4096, 0}});
    catalog_device(&rig.catalog, 0)->name = device;
}

/* The lanes run side by side. */
static void launch(void)
{
    int64_t start_ns = simulation.now_ns;
    gt_lane lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = gt_lane_open(rig.device, true);

    for (int i = 0; i < LANES; i++) {
        simulation.now_ns = start_ns;
        for (int tile = 0; tile < TILES; tile++) {
            GT_SPAN(lanes[i], GT_WAIT("wait"), GT_NOW());
            GT_BEGIN(lanes[i], GT_WORK("load", BYTES, 0));
            simulation.now_ns += LOAD_NS;
            GT_END(lanes[i], "load");

            gt_time start = GT_NOW();
            simulation.now_ns += MULTIPLY_NS;
            GT_SPAN_WORK(lanes[i], "multiply", start, 0, FLOPS);
        }
        GT_CLOSE(lanes[i]);
    }
}

TEST(a_lanes_rate_is_over_its_spans_and_the_devices_over_the_kernel)
{
    open_rig("NVIDIA H100 80GB HBM3");
    launch();
    const struct gt_statistics *load = gt_snapshot_find(rig_snapshot(), "load");
    assert_int_equal(load->bytes, LANES * TILES * BYTES);
    assert_near(load->bytes_per_second, 670e9, 1);
    assert_near(load->device_bytes_per_second, 335e9, 1);
    assert_near(load->peak_bytes_share, 0.1, 1e-9);

    const struct gt_statistics *multiply = gt_snapshot_find(rig.snapshot, "multiply");
    assert_near(multiply->flops, LANES * TILES * FLOPS, 0);
    assert_near(multiply->flops_per_second, 989e12 / 3, 1e3);
    assert_near(multiply->peak_flops_share, 0.5, 1e-9);
    assert_int_equal(multiply->bytes, 0);

    char *text;
    PRINT_TO(text, gt_snapshot_write_text, rig.snapshot);
    assert_contains(text, "330 TFLOP/s   494 TFLOP/s    50.0%");
    assert_contains(text, "670 GB/s      335 GB/s    10.0%");
    free(text);
}

TEST(an_unknown_device_has_no_peak)
{
    open_rig("NVIDIA H100 80GB HBM3 MIG 1g.10gb");
    launch();
    const struct gt_statistics *load = gt_snapshot_find(rig_snapshot(), "load");
    assert_near(load->device_bytes_per_second, 335e9, 1);
    assert_near(load->peak_bytes_share, 0, 0);
}

TEST(the_time_between_launches_is_left_out_or_there_is_no_rate)
{
    static struct excerpts excerpts;
    open_rig("NVIDIA H100 80GB HBM3");
    excerpts_init(&excerpts, &rig.catalog, EXCERPTS_FOR_VERDICT);
    excerpts.sink.next = rig.messages.sink.next;
    rig.messages.sink.next = &excerpts.sink;
    for (int i = 0; i < 3; i++) {
        launch();
        simulation.now_ns += NS_PER_MS;
    }
    assert_near(gt_snapshot_find(rig_snapshot(), "load")->peak_bytes_share, 0, 0);

    const struct excerpts *list = &excerpts;
    struct file_results live = {.thresholds = DEFAULT_THRESHOLDS,
                                .excerpts = &(struct vector){(void *)&list, 1, 1}};
    gt_snapshot *replayed;
    assert_ok(snapshot_take_whole(&rig.statistics, NULL, &live, &replayed));
    assert_near(gt_snapshot_find(replayed, "load")->peak_bytes_share, 0.1, 1e-3);
    gt_snapshot_free(replayed);
    rig_close();
    excerpts_clear(&excerpts);
}

TEST(after_a_loss_only_a_lanes_rate_is_given)
{
    open_rig("NVIDIA H100 80GB HBM3");
    launch();
    gt_lane lanes[LANES + 1];
    for (int i = 0; i <= LANES; i++)
        lanes[i] = gt_lane_open(rig.device, true);

    const struct gt_statistics *load = gt_snapshot_find(rig_snapshot(), "load");
    assert_near(load->bytes_per_second, 670e9, 1);
    assert_near(load->device_bytes_per_second + load->peak_bytes_share, 0, 0);
    GT_CLOSE(lanes[0]);
}

TEST(amounts_are_kept_whole_up_to_48_bits_and_summed_past_64)
{
    open_rig("");
    gt_lane lane = gt_lane_open(rig.device, true);
    GT_SPAN_WORK(lane, "varying", GT_NOW(), GT_AMOUNT_MAX - 1, GT_AMOUNT_MAX - 2);
    for (int i = 0; i < 4; i++)
        GT_SPAN(lane, GT_WORK("fixed", 0, 1ULL << 63), GT_NOW());

    const struct gt_statistics *varying = gt_snapshot_find(rig_snapshot(), "varying");
    assert_int_equal(varying->bytes, GT_AMOUNT_MAX - 1);
    assert_near(varying->flops, GT_AMOUNT_MAX - 2, 0);
    assert_near(gt_snapshot_find(rig.snapshot, "fixed")->flops, 0x1p65, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_lanes_rate_is_over_its_spans_and_the_devices_over_the_kernel,
                                  close_rig),
        cmocka_unit_test_teardown(an_unknown_device_has_no_peak, close_rig),
        cmocka_unit_test_teardown(the_time_between_launches_is_left_out_or_there_is_no_rate,
                                  close_rig),
        cmocka_unit_test_teardown(after_a_loss_only_a_lanes_rate_is_given, close_rig),
        cmocka_unit_test_teardown(amounts_are_kept_whole_up_to_48_bits_and_summed_past_64,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
