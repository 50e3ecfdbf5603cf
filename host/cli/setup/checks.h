/* The checks with which `gputap doctor` tests this machine's set-up. */
#ifndef CLI_SETUP_CHECKS_H
#define CLI_SETUP_CHECKS_H

#include "base/status.h"

/* Runs them all, and prints the results. */
gt_status checks_run(int64_t timeout_ns, bool json, bool *passed);

/* These are for the probes. Each runs in its own child, so it may load and leak anything. */

enum outcome {
    CHECK_OK,
    CHECK_ABSENT, /* not installed, which matters only to a job that would use it */
    CHECK_WARNING,
    CHECK_FAILED,
    OUTCOMES
};

struct check {
    enum outcome outcome;
    char detail[1024];
    char remedy[512];
};

/* `remedy` is NULL if there is nothing to fix. */
void check_set(struct check *check, enum outcome outcome, const char *remedy, const char *detail,
               ...) PRINTF_LIKE(4);

/* Whether the loader's error says that the library `stem` is absent, rather than broken. */
bool check_is_not_installed(const char *error, const char *stem);

/* Like library_find, but returns the name of the file that has the function, or NULL. */
const char *check_find(void *library, const char *name, void *pointer);

typedef void probe(struct check *check);

probe probe_cuda, probe_hip, probe_cupti;                           /* gpu.c */
probe probe_files, probe_nccl, probe_rccl, probe_plugin, probe_mpi; /* libraries.c */
probe probe_clock, probe_ntp;                                       /* clocks.c */

#endif
