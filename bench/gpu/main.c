/* The benchmarks that run on any GPU. */
#include "base/macros.h"
#include "bench.h"
#include "comparison.h"

int main(int argc, char **argv)
{
    static const struct benchmark benchmarks[] = {
        {"launch", bench_launch},
        {"megakernel", bench_megakernel},
        {"streaming", bench_streaming},
        {"transport", bench_transport},
        {"cycles", bench_cycles},
        {"loop", bench_loop_slowdown},
        {"kernels", bench_kernel_slowdown},
        {"throughput", bench_throughput},
        {"delay", bench_delay},
        {"clock", bench_clock},
    };
    return program_run(argc, argv, benchmarks, COUNT_OF(benchmarks));
}
