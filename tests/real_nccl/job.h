/* What the ordinary NCCL and RCCL programs here share: a process for each rank, and options. */
#ifndef REAL_NCCL_JOB_H
#define REAL_NCCL_JOB_H

#include "base/macros.h"

#ifdef __HIP_PLATFORM_AMD__
#include <rccl/rccl.h>
#define GPU(name) hip##name
#else
#include <nccl.h>
#define GPU(name) cuda##name
#endif

#define CHECK_GPU(call) check(call, #call, NULL)
#define CHECK_NCCL(call) check_nccl(call, #call)

enum { MAX_RANKS = 64, SMALLEST_BYTES = 8 };

struct rank {
    int index;
    int ranks;
    size_t largest_bytes;
    ncclComm_t communicator;
    GPU(Stream_t) stream;
    void *input, *output; /* each has `largest_bytes` for every rank */
};

/* An option whose value is a positive number. A list of them ends with a NULL name. */
struct option {
    const char *name;
    int *value;
};

/* Both exit if the call failed. */
void check(int status, const char *call, const char *cause);
void check_nccl(ncclResult_t result, const char *call);

/* Returns zeroed memory that all the job's processes share. */
void *job_share(size_t size);

/* Runs every rank, with its communicator made. Exits unless all of them succeed. */
void job_run(char **arguments, const struct option *options, void (*run)(const struct rank *));

#endif
