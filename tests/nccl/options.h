/* The replayer's command line. The table in options.c says what each field means. */
#ifndef TESTS_NCCL_OPTIONS_H
#define TESTS_NCCL_OPTIONS_H

#include <stdint.h>

enum { MAX_COMMUNICATORS = 8, MAX_RANKS = 64 };

struct options {
    const char *plugin, *functions, *datatype, *odd_calls;
    const char *last_function, *last_datatype;
    const char *communicators[MAX_COMMUNICATORS];
    int64_t communicator_count;
    int64_t rank, ranks, version, rounds, count, channels, steps, copy_engine;
    int64_t states_channels, self_send_round;
    int64_t seed, compute_ns, transfer_ns, noise_percent, slow_rank, slow_channel, slow_percent;
    int64_t tick_ns, lives, finalize, await_start, progress, queue_first;
    int64_t last_count, last_root, last_ends, linger, fails_exec;
};

struct options options_parse(int argc, char **argv);

/* The index of `name`, which must be there. */
int options_find(const char *name, const char *const *names, int name_count);

#endif
