/* `gputap doctor`: names the rank at fault in a job or, with no input, what this machine lacks. */
#include "report/doctor/doctor.h"

#include <stdlib.h>

#include "base/clock.h"
#include "cli/common/command.h"
#include "cli/common/read_options.h"
#include "cli/setup/checks.h"

enum { EXIT_FAULT = 1, DEFAULT_TIMEOUT_SECONDS = 30 };

static int diagnose(struct job_request *request, bool json)
{
    gt_snapshot *snapshot = NULL;
    request->peers = peers_join();
    gt_status status = job_analyse(request, &snapshot);
    peers_leave();
    if (status != GT_OK || !snapshot)
        return status == GT_OK ? EXIT_SUCCESS : cli_failed();

    struct diagnosis diagnosis;
    status = diagnosis_make(&diagnosis, snapshot);
    if (status == GT_OK)
        status = (json ? doctor_write_json : doctor_write_text)(&diagnosis, stdout);

    int verdict = diagnosis.findings.count ? EXIT_FAULT : EXIT_SUCCESS;
    diagnosis_free(&diagnosis);
    gt_snapshot_free(snapshot);
    return status == GT_OK ? verdict : cli_failed();
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"threshold", required_argument, NULL, OPTION_THRESHOLD},
        {"timeout", required_argument, NULL, 'T'},
        {0},
    };

    bool json = false;
    double timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    struct job_request request = request_of(NULL, 0);
    request.thresholds = request_thresholds();

    for (int letter; (letter = cli_next_option(command, argc, argv, "", options)) != -1;) {
        json |= letter == 'j';
        request_take_option(command, &request, letter);
        if (letter == 'T' && !(text_to_double(optarg, &timeout_seconds) && timeout_seconds > 0 &&
                               timeout_seconds <= 3600))
            return cli_bad_usage(command, "--timeout is \"%s\": expected seconds, up to 3600",
                                 optarg);
    }

    if (optind == argc) {
        bool passed = false;
        if (checks_run((int64_t)(timeout_seconds * NS_PER_S), json, &passed) != GT_OK)
            return cli_failed();
        return passed ? EXIT_SUCCESS : EXIT_FAULT;
    }

    request_take_inputs(&request, argc, argv);
    request.expects_no_end = true;
    return diagnose(&request, json);
}

const struct command doctor_command = {
    .name = "doctor",
    .arguments = "[--json] [--threshold LIST] [--timeout SECONDS] [INPUT...]",
    .summary = "Names the rank at fault in a job; with no input, checks this machine's set-up.",
    .details = "An INPUT is a trace, or a folder with one for each rank, of a live job or a dead "
               "one.\nIt exits with 0 if all is well, 1 on a fault, and 2 on unusable input.\n\n"
               "  --json             Print everything, as JSON.\n"
               "  --threshold LIST   As for report. hang_seconds says from when a wait is a hang.\n"
               "  --timeout SECONDS  How long a check of the set-up may take; 30 by default.\n",
    .run = run,
};
