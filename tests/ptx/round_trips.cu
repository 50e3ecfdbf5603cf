/* Kernels in sections, whose round trips to memory the harness counts. Takes the number of blocks,
 * of rounds with a section for each macro, and of spans in one burst. With no arguments, it runs a
 * kernel whose counts are known. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <stdlib.h>

#include "gpu_checked.h"

/* test_round_trips.py has these too. */
enum { START = 1, OPEN, SPAN, BEGIN_END, TURN, BURST, CLOSE };
enum { CHAIN = 1, TOGETHER, BRANCHES, PREDICATE, UNUSED, RELEASE, POLLS };

#ifdef __CUDA_ARCH__
#define END_SECTION(section) asm volatile("pmevent.mask %0;" : : "n"((int)(section)) : "memory")
#else
#define END_SECTION(section) (void)(section)
#endif

/* Every word that it reads is 0, which the compiler cannot tell. */
static __global__ void planted(gt_u64 *device, gt_u64 *host)
{
    gt_u64 *result = device + 8;
    gt_store(result, gt_load(device + gt_load(host + gt_load(device + gt_load(device)))));
    END_SECTION(CHAIN);

    gt_store(result, gt_load(device) + gt_load(device + 1) + gt_exchange(device + 2, 0));
    END_SECTION(TOGETHER);

    if (!gt_load(device) && !gt_load(device + 1))
        gt_store(result, gt_load(host));
    END_SECTION(BRANCHES);

    gt_store_record_if(gt_load(device) != 0, (gt_u64)result, 1, 1);
    END_SECTION(PREDICATE);

    gt_count_up((gt_u32 *)result);
    gt_store(host + 1, 1);
    END_SECTION(UNUSED);

    gt_store_release(result, 1);
    END_SECTION(RELEASE);

    for (int poll = 0; poll < 5; poll++)
        gt_load(host);
    END_SECTION(POLLS);
}

static __global__ void traced(gt_device tap, int rounds, int spans)
{
    END_SECTION(START);
    gt_lane lane = gt_lane_open(tap, true);
    END_SECTION(OPEN);

    gt_accumulator turns = GT_ACCUMULATOR();
    for (int round = 0; round < rounds; round++) {
        gt_time start = GT_NOW();
        GT_SPAN(lane, 0, start);
        END_SECTION(SPAN);
        GT_BEGIN(lane, 1);
        GT_END(lane, 1);
        END_SECTION(BEGIN_END);
        GT_ACCUMULATE(turns, start);
        END_SECTION(TURN);
    }

    for (int span = 0; span < spans; span++)
        GT_SPAN(lane, 0, GT_NOW());
    GT_SPAN_ACCUMULATED(lane, 2, turns);
    END_SECTION(BURST);

    GT_CLOSE(lane);
    END_SECTION(CLOSE);
}

static void run_planted()
{
    static const gt_u64 zeros[16] = {};
    gt_u64 *device;
    gt_u64 *on_host;
    gt_u64 *host;
    CHECK(GPU(Malloc)(&device, sizeof zeros));
    CHECK(GPU(Memcpy)(device, zeros, sizeof zeros, GPU(MemcpyHostToDevice)));
    CHECK(gpu_allocate_mapped(&on_host, sizeof zeros));
    CHECK(GPU(HostGetDevicePointer)((void **)&host, on_host, 0));
    on_host[0] = 0;

    planted<<<1, 1>>>(device, host);
    CHECK(GPU(DeviceSynchronize)());
}

/* The first of the two launches finds the lanes unused and its name unknown. */
static bool run_traced(int blocks, int rounds, int spans)
{
    gt_tap *tap;
    if (gt_init(nullptr) != GT_OK || gt_tap_open(nullptr, &tap) != GT_OK)
        return false;

    for (int launch = 0; launch < 2; launch++)
        traced<<<blocks, 1>>>(gt_tap_device(tap), rounds, spans);
    CHECK(GPU(DeviceSynchronize)());
    return gt_tap_free(tap) == GT_OK && gt_shutdown() == GT_OK;
}

static int number(const char *text)
{
    return (int)strtol(text, nullptr, 10);
}

int main(int argc, char **argv)
{
    if (argc == 4)
        return !run_traced(number(argv[1]), number(argv[2]), number(argv[3]));
    run_planted();
    return 0;
}
