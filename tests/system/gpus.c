/* GPUs' figures and the diagnostic on them, from a stand-in NVML and files laid out as amdgpu's. */
#include "system/machine.h"

#include <dlfcn.h>
#include <gputap/device.h>

#include "stand_in/nvml_controls.h"
#include "support/health.h"
#include "system/nvml_api.h"

#define AMD "sys/bus/pci/drivers/amdgpu/"

static struct stand_in_nvml *nvml;

/* Without the CPU and memory, which are this machine's. */
static const struct gt_diagnostic *judge_gpus(const struct gt_state *measured)
{
    struct gt_state gpus = *measured;
    gpus.machine.cpu_share = gpus.machine.memory_share = -1;
    return judge_resources(&gpus);
}

static const struct gt_state *take(void)
{
    return gt_health_state(health(GT_HEALTH_STATE), 0);
}

TEST(nvml_is_left_alone_until_the_driver_is_loaded)
{
    nvml = dlsym(dlopen(STAND_INS "/libnvidia-ml.so.1", RTLD_NOW), "stand_in_nvml");
    assert_non_null(nvml);
    assert_ok(gt_init(NULL));
    assert_int_equal(take()->gpu_count, 0);
    assert_int_equal(nvml->inits, 0);

    assert_non_null(dlopen(STAND_INS "/libcuda.so.1", RTLD_NOW));
    assert_int_equal(take()->gpu_count, 2);
    assert_int_equal(take()->gpu_count, 2);
    assert_int_equal(nvml->inits, 1);
}

TEST(figures_that_nvml_refuses_are_absent)
{
    assert_ok(gt_init(NULL));
    nvml->percent = 50;
    nvml->slowed_by = ML_SLOWED_BY_POWER_CAP;
    assert_passes(judge_gpus(take()));

    PRINT(gt_health_write_json, latest_health);
    assert_contains(latest_text,
                    "{\"name\": \"Stand-in 0\", \"id\": \"GPU-0\", \"used_share\": 0.5, "
                    "\"memory_used_bytes\": 32212254720, \"memory_total_bytes\": 85899345920, "
                    "\"clock_mhz\": 1980, \"memory_clock_mhz\": 2619, \"temperature_celsius\": 61, "
                    "\"throttled_by\": [\"power\"], \"ecc_corrected\": 4, \"ecc_uncorrected\": 0}, "
                    "{\"name\": \"Stand-in 1\", \"id\": \"GPU-1\", \"used_share\": 0.07}]");
    PRINT(gt_health_write_text, latest_health);
    assert_contains(latest_text, "Stand-in 1 (GPU-1): busy 7%\n");

    struct gt_state own = {0};
    gpus_measure(&own, &(struct gpu_addresses){2, {"0000:09:00.0", "0000:01:00.0"}}, folder);
    assert_int_equal(own.gpu_count, 1);
    assert_string_equal(own.gpus[0].id, "GPU-1");
}

TEST(a_full_gpu_fails_unless_a_persistent_kernel_runs)
{
    assert_ok(gt_init(NULL));
    *nvml = (struct stand_in_nvml){.percent = 97};
    assert_passes(judge_gpus(take()));
    nvml->percent = 98;
    assert_fails(judge_gpus(take()), GT_LEVEL_WARNING, "GPU GPU-0 is 98% busy.");

    gt_tap *tap;
    assert_ok(gt_tap_open(CPU_TAP(.lanes = 1), &tap));
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    GT_BEGIN(lane, 0);
    assert_passes(judge_gpus(take()));

    GT_END(lane, 0);
    GT_CLOSE(lane);
    assert_ok(health_measure(GT_HEALTH_STATE, true, clock_now_ns() + 2 * NS_PER_S));
    assert_fails(judge_gpus(gt_health_state(health(0), 0)), GT_LEVEL_WARNING, "98% busy");
    assert_ok(gt_tap_free(tap));
}

TEST(heat_and_uncorrected_errors_fail)
{
    assert_ok(gt_init(NULL));
    *nvml = (struct stand_in_nvml){.slowed_by = ML_SLOWED_BY_GREAT_HEAT | ML_SLOWED_BY_HARDWARE};
    assert_fails(judge_gpus(take()), GT_LEVEL_WARNING, "GPU-0 is slowed by heat");
    *nvml = (struct stand_in_nvml){.uncorrected = 2};
    assert_fails(diagnose("resources"), GT_LEVEL_CRITICAL, "GPU-0 has 2 uncorrected ECC errors");
}

TEST(amd_gpus_are_read_from_sysfs)
{
    put(AMD "bind", "");
    put(AMD "0000:c1:00.0/product_name", "Instinct\n");
    put(AMD "0000:c1:00.0/gpu_busy_percent", "40\n");
    put(AMD "0000:c1:00.0/mem_info_vram_used", "1024\n");
    put(AMD "0000:c1:00.0/mem_info_vram_total", "206141652992\n");
    put(AMD "0000:c1:00.0/ras/umc_err_count", "ue: 0\nce: 3\n");
    put(AMD "0000:c1:00.0/hwmon/hwmon4/freq1_input", "2100000000\n");
    put(AMD "0000:c1:00.0/hwmon/hwmon4/freq2_input", "1300000000\n");
    put(AMD "0000:c1:00.0/hwmon/hwmon4/temp2_input", "55000\n");
    put(AMD "0000:c2:00.0/gpu_busy_percent", "100\n");

    struct gt_state own = {0};
    gpus_measure_amd(&own, &(struct gpu_addresses){1, {"0000:C1:00.0"}}, folder);
    struct gt_gpu_state expected = {
        "Instinct", "0000:c1:00.0", 0.4, 1024, 206141652992, 2100, 1300, 55, -1, 3, 0};
    assert_int_equal(own.gpu_count, 1);
    assert_memory_equal(own.gpus, &expected, sizeof expected);
    assert_passes(judge_gpus(&own));

    struct gt_state all = {0};
    gpus_measure_amd(&all, &(struct gpu_addresses){0}, folder);
    assert_int_equal(all.gpu_count, 2);
    assert_int_equal(all.gpus[1].clock_mhz, -1);
    assert_fails(judge_gpus(&all), GT_LEVEL_WARNING, "GPU 0000:c2:00.0 is 100% busy.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(nvml_is_left_alone_until_the_driver_is_loaded),
        HEALTH_TEST(figures_that_nvml_refuses_are_absent),
        HEALTH_TEST(a_full_gpu_fails_unless_a_persistent_kernel_runs),
        HEALTH_TEST(heat_and_uncorrected_errors_fail),
        HEALTH_TEST(amd_gpus_are_read_from_sysfs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
