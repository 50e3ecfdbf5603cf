/* The command line that the GPU benchmarks share: [--smoke] [--json FILE] [--trace FILE] [NAME...].
 */
#ifndef BENCH_GPU_PROGRAM_H
#define BENCH_GPU_PROGRAM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

struct scale {
    int repeats;
    int rounds;       /* of a comparison, after the one that warms up */
    uint32_t divisor; /* of every load */
};

struct benchmark {
    const char *name;
    void (*run)(struct scale scale);
};

/* Runs the benchmarks that are named, or else all, and returns the exit status. With --trace, they
 * then run once more, briefly, and only that run is recorded. */
int program_run(int argc, char **argv, const struct benchmark *benchmarks, size_t count);

/* Says what was wrong, and has the program fail in the end. The measuring goes on. */
void program_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#ifdef __cplusplus
}
#endif

#endif
