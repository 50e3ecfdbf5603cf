/* Things that a program does while its kernel runs, any of which might hold up the copier. */
#ifndef BENCH_GPU_COPIER_HINDRANCES_H
#define BENCH_GPU_COPIER_HINDRANCES_H

#include <stddef.h>

struct hindrance {
    const char *name;
    void (*act)(void);
};

/* Each may act once, after hindrances_prepare. The first does nothing. */
extern const struct hindrance hindrances[];
extern const size_t hindrance_count;

void hindrances_prepare(void);

#endif
