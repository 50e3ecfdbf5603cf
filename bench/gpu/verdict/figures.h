/* Reading back the figures that the benchmarks wrote as JSON. */
#ifndef BENCH_GPU_VERDICT_FIGURES_H
#define BENCH_GPU_VERDICT_FIGURES_H

#include <stdbool.h>

/* Adds a file's figures, unless they are a smoke test's, and says on stderr why if it adds none. */
void figures_read(const char *path);

/* Returns NAN for a figure that was in none of the files. */
double figures_median(const char *group, const char *name);

/* The device of the first file that was added, or NULL. */
const char *figures_device(void);

#endif
