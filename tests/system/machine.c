/* The machine's figures and the diagnostic on them: from files laid out as the kernel's, and from
 * real load. */
#include <sched.h>

#include "support/health.h"

static struct machine machine;
static struct gt_state taken;

static const struct gt_machine_state *measure_at(int64_t seconds)
{
    if (seconds == 1)
        machine = (struct machine){0};
    taken.machine = machine_measure(&machine, folder, seconds * NS_PER_S);
    return &taken.machine;
}

/* Cores 1 and 3 are the process's. Core 0 is always busy, and core 2 never. */
static void put_cores(int busy, int idle)
{
    char text[512];
    snprintf(text, sizeof text,
             "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 %d 0 0 0 0 0 0 0 0 0\ncpu1 %d 0 0 %d 0 0 0 0 0 0\n"
             "cpu2 0 0 0 %d 0 0 0 0 0 0\ncpu3 0 0 %d 0 %d 0 0 0 0 0\nintr 5 0 0\n",
             busy + idle, busy, idle, busy + idle, busy, idle);
    put("proc/stat", text);
    put("proc/self/status", "Name:\tjob\nVmRSS:\t    2048 kB\nCpus_allowed:\ta\n"
                            "Cpus_allowed_list:\t1,3-5\n");
}

TEST(what_cannot_be_read_is_not_measured)
{
    put("proc/stat", "cpu");
    put("proc/meminfo", "MemTotal: many\nMemAvailable:");
    put("proc/self/cgroup", "::\n0:\n:cpu,");
    put("proc/net/dev", "eth0: 1 2");
    measure_at(1);
    const struct gt_machine_state *now = measure_at(2);
    assert_true(now->cpu_share < 0 && now->cpu_cores < 0 && now->memory_share < 0);
    assert_true(now->sent_bytes_per_second < 0 && now->read_bytes_per_second < 0);
    assert_true(now->memory_pressure_share < 0 && now->resident_bytes < 0);
    assert_false(judge_resources(&taken)->measured);
}

TEST(cpu_use_is_of_the_allowed_cores_and_fails_from_95_percent)
{
    put_cores(0, 0);
    assert_true(measure_at(1)->cpu_share < 0);

    put_cores(94, 6);
    assert_near(measure_at(2)->cpu_share, 0.94, 1e-9);
    assert_near(taken.machine.cpu_cores, 2, 0);
    assert_int_equal(taken.machine.resident_bytes, 2 << 20);
    assert_passes(judge_resources(&taken));

    put_cores(94 + 95, 6 + 5);
    measure_at(3);
    assert_fails(judge_resources(&taken), GT_LEVEL_WARNING, "The CPU is 95% busy, of 2 cores.");
}

TEST(memory_fails_from_90_percent)
{
    put("proc/pressure/memory", "some avg10=12.05 avg60=0.00 avg300=0.00 total=1\n");
    put("proc/meminfo", "MemTotal:  1000 kB\nMemFree: 1 kB\nMemAvailable: 101 kB\n");
    assert_int_equal(measure_at(1)->memory_used_bytes, 899 * 1024);
    assert_near(taken.machine.memory_pressure_share, 0.1205, 1e-9);
    assert_passes(judge_resources(&taken));

    put("proc/meminfo", "MemTotal:  1000 kB\nMemFree: 1 kB\nMemAvailable: 100 kB\n");
    measure_at(2);
    assert_fails(judge_resources(&taken), GT_LEVEL_ERROR, "Memory is 90% full");
}

TEST(limits_of_a_parent_cgroup_hold_on_an_idle_machine)
{
    put("proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 900000 kB\n");
    put("proc/pressure/memory", "some avg10=1.00\n");
    put("proc/self/cgroup", "0::/job/step\n");
    put("sys/fs/cgroup/job/step/memory.max", "max\n");
    put("sys/fs/cgroup/job/step/memory.pressure", "some avg10=40.00 avg60=0.00\n");
    put("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/job/memory.max", "1000\n");
    put("sys/fs/cgroup/job/memory.current", "990\n");
    put("sys/fs/cgroup/job/memory.stat", "active_file 1\ninactive_file 490\n");
    put("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
    put("sys/fs/cgroup/job/cpu.stat", "usage_usec 1000000\n");
    put_cores(0, 0);
    assert_near(measure_at(1)->memory_share, 0.5, 1e-9);
    assert_near(taken.machine.memory_pressure_share, 0.4, 1e-9);
    assert_passes(judge_resources(&taken));

    put("sys/fs/cgroup/job/memory.stat", "inactive_file 40\n");
    put("sys/fs/cgroup/job/cpu.stat", "usage_usec 1490000\n");
    put_cores(25, 75);
    measure_at(2);
    assert_fails(judge_resources(&taken), GT_LEVEL_ERROR,
                 "The CPU is 98% busy, of 0.5 cores. Memory is 95% full");
}

TEST(a_container_sees_its_version_1_cgroup_at_the_root)
{
    put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/1\n3:cpuacct,cpu:/docker/1\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "1500\n");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpuacct/cpuacct.usage", "0\n");
    assert_near(measure_at(1)->memory_share, 0.5, 1e-9);

    put("sys/fs/cgroup/cpuacct/cpuacct.usage", "1500000000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_near(measure_at(2)->cpu_share, 0.75, 1e-9);
    assert_int_equal(taken.machine.memory_limit_bytes, -1);
}

TEST(rates_leave_out_loopback_and_partitions)
{
    put("sys/block/nvme0n1/device/model", "");
    put("proc/net/dev", "Inter-| Receive\n face |bytes\n    lo: 0 0 0 0 0 0 0 0 0 0\n"
                        "  eth0: 100 0 0 0 0 0 0 0 200 0\n");
    put("proc/diskstats", " 259 0 nvme0n1 1 0 10 0 1 0 20 0\n 259 1 nvme0n1p1 1 0 10 0 1 0 20 0\n");
    measure_at(1);

    put("proc/net/dev", "    lo: 999 0 0 0 0 0 0 0 999 0\n  eth0:2100 0 0 0 0 0 0 0 600 0\n");
    put("proc/diskstats", " 259 0 nvme0n1 1 0 14 0 1 0 28 0\n 259 1 nvme0n1p1 1 0 14 0 1 0 28 0\n");
    const struct gt_machine_state *now = measure_at(3);
    assert_int_equal(now->interval_ns, 2 * NS_PER_S);
    assert_near(now->received_bytes_per_second, 1000, 1e-6);
    assert_near(now->sent_bytes_per_second, 200, 1e-6);
    assert_near(now->read_bytes_per_second, 1024, 1e-6);
    assert_near(now->written_bytes_per_second, 2048, 1e-6);

    put("proc/net/dev", "  eth1: 5 0 0 0 0 0 0 0 5 0\n");
    assert_true(measure_at(4)->received_bytes_per_second < 0);
}

/* Others' load only adds to it. A quota would leave the core idle, and is then full itself. */
TEST(spinning_on_the_only_allowed_core_fails)
{
    cpu_set_t before;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_ok(gt_init(NULL));

    const struct gt_diagnostic *result = diagnose("resources");
    for (int tries = 0; tries < 20 && !strstr(result->message, "The CPU is"); tries++) {
        for (int64_t until_ns = clock_now_ns() + 250 * NS_PER_MS; clock_now_ns() < until_ns;)
            continue;
        result = diagnose("resources");
    }
    sched_setaffinity(0, sizeof before, &before);

    assert_false(result->passed);
    assert_true(datum(result, "cpu_share") >= 0.95);
    const struct gt_machine_state *real = &gt_health_state(latest_health, 0)->machine;
    assert_true(real->cpu_cores > 0 && real->cpu_cores <= 1 && real->process_cores > 0);
    assert_true(real->resident_bytes > 0 && real->resident_bytes < real->memory_limit_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(what_cannot_be_read_is_not_measured),
        HEALTH_TEST(cpu_use_is_of_the_allowed_cores_and_fails_from_95_percent),
        HEALTH_TEST(memory_fails_from_90_percent),
        HEALTH_TEST(limits_of_a_parent_cgroup_hold_on_an_idle_machine),
        HEALTH_TEST(a_container_sees_its_version_1_cgroup_at_the_root),
        HEALTH_TEST(rates_leave_out_loopback_and_partitions),
        HEALTH_TEST(spinning_on_the_only_allowed_core_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
