/* The options that say what to read, and when to raise findings. */
#ifndef CLI_COMMON_READ_OPTIONS_H
#define CLI_COMMON_READ_OPTIONS_H

#include "cli/common/command.h"
#include "job/job.h"

enum {
    OPTION_FROM = 256,
    OPTION_TO,
    OPTION_STEPS,
    OPTION_STEP_NAME,
    OPTION_COMMUNICATION,
    OPTION_THRESHOLD
};

#define WINDOW_OPTIONS                                                                          \
    {"from", required_argument, NULL, OPTION_FROM}, {"to", required_argument, NULL, OPTION_TO}, \
        {"steps", required_argument, NULL, OPTION_STEPS},                                       \
    {                                                                                           \
        "step-name", required_argument, NULL, OPTION_STEP_NAME                                  \
    }

#define COMMUNICATION_OPTION {"communication", required_argument, NULL, OPTION_COMMUNICATION}

#define COMMUNICATION_HELP                                                                        \
    "  --communication LIST\n"                                                                    \
    "            Parts of the names of further kernels or operators that exchange data between\n" \
    "            GPUs, such as my_exchange,ring_*_kernel. A part after a - is compute.\n"

#define WINDOW_HELP                                                                      \
    "\nA WINDOW limits what is read:\n"                                                  \
    "  --from TIME, --to TIME  Since each rank's first event, such as 1.5s or 200ms.\n"  \
    "  --steps FIRST[:LAST]    By their numbers; either end may be left out.\n"          \
    "  --step-name NAME        The span that marks a step, if not ProfilerStep, step,\n" \
    "                          train_step or iteration.\n"

/* Returns a request with the default thresholds, which shows progress if stderr is a terminal. */
struct job_request request_of(char **paths, int count);

/* Returns the default thresholds, as GPUTAP_THRESHOLDS changes them. It exits on a bad list. */
struct thresholds request_thresholds(void);

/* Takes the words that follow the options as the request's paths. */
void request_take_inputs(struct job_request *request, int argc, char **argv);

/* Applies one of the OPTION_ values, or returns false for another. It exits on a bad value. */
bool request_take_option(const struct command *command, struct job_request *request, int letter);

/* Reads the inputs, and writes the file whole or not at all. `snapshot` may be NULL. */
gt_status request_export(const struct job_request *request, gt_format format, const char *path,
                         gt_snapshot **snapshot);

#endif
