/* The benchmarks' results: samples of each figure, printed as medians with their range. */
#ifndef BENCH_GPU_RESULTS_H
#define BENCH_GPU_RESULTS_H

#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adds a sample to the figure of this group and name, which is made at its first. */
void results_add(const char *group, const char *unit, double value, const char *name, ...)
    __attribute__((format(printf, 4, 5)));

struct results_output {
    const char *json_path; /* or NULL */
    const char *device;
    const char *backend;
    bool smoke;
};

/* Prints a table for each group that is new since the last call, and writes every figure so far as
 * JSON. Call it as results come, so that a failure or a time limit costs only the later ones. */
void results_publish(const struct results_output *output);

#ifdef __cplusplus
}
#endif

#endif
