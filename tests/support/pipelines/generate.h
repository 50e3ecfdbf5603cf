/* Makes workloads: random ones from a seed, and five whose limits were measured. */
#ifndef SUPPORT_PIPELINES_GENERATE_H
#define SUPPORT_PIPELINES_GENERATE_H

#include "support/pipelines/workload.h"

struct generate_options {
    double scale;     /* multiplies the length, which is 2,000 to 20,000 spans; 0 means 1 */
    bool accumulated; /* inner loops write accumulated spans, and no messages */
};

/* Free the result with workload_free, like that of known_case. */
struct workload generate_workload(uint64_t seed, struct generate_options options);

/* A loader, consumers and a storer, which were run on CPU lanes with each change made. */
enum known_case {
    CASE_SLOW_LOADER,   /* the limit is load */
    CASE_SERIAL_FIXUP,  /* fixup, which runs one at a time */
    CASE_SHALLOW_QUEUE, /* the depth at wait_slot */
    CASE_BURSTS,        /* the depth at wait_slot, under bursts */
    CASE_SLOW_MMA,      /* mma */
    KNOWN_CASES
};

struct workload known_case(enum known_case which);

#endif
