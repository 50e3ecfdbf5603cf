/* The command line of `gputap demo`. */
#ifndef CLI_DEMO_OPTIONS_H
#define CLI_DEMO_OPTIONS_H

#include "cli/common/command.h"
#include "workload.h"

struct demo_options {
    size_t workload; /* its place in a workload_set */
    bool hangs;
    gt_backend backend;
    double seconds; /* infinite if only the rounds end the run */
    const char *trace;
    struct workload_run run; /* with its rounds, passes and depth */
};

/* Fills in `options`, which starts zeroed. Returns an exit status, and has reported any mistake. */
int demo_options_parse(const struct command *command, int argc, char **argv,
                       struct demo_options *options);

#endif
