/* `gputap diff`: reads two runs, and prints what changed between them. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/read_options.h"
#include "report/diff.h"
#include "report/report.h"

enum { EXIT_REGRESSION = 1 };

struct request {
    struct diff_options options;
    bool json;
    size_t top;
};

static gt_status read_run(struct diff_runs *runs, enum side side, char **path)
{
    struct catalog catalog = {0};
    diff_runs_begin(runs, side, &catalog);
    struct job_request inputs = request_of(path, 1);
    gt_status status = job_read(&inputs, &catalog, &runs->sink);
    diff_runs_end(runs);
    catalog_free(&catalog);

    if (status == GT_OK && runs->lost_records[side])
        log_warning("%s: %s records were lost, so its counts are too low", *path,
                    text_of_count(runs->lost_records[side]).text);
    return status;
}

/* Fails if the runs have nothing in common, so that a CI check cannot pass by comparing nothing. */
static gt_status check_overlap(const struct diff *diff, char **paths)
{
    if (diff->verdicts[VERDICT_ADDED] + diff->verdicts[VERDICT_REMOVED] == diff->changes.count)
        return FAIL(GT_ERROR_FORMAT, "%s and %s have no span, kernel or collective in common",
                    paths[BEFORE], paths[AFTER]);
    return GT_OK;
}

static int compare(char **paths, struct request request)
{
    struct diff_runs runs = {0};
    struct diff diff = {0};

    gt_status status = GT_OK;
    for (enum side side = BEFORE; side < SIDES && status == GT_OK; side++)
        status = read_run(&runs, side, &paths[side]);
    if (status == GT_OK)
        status = diff_judge(&runs, request.options, &diff);
    if (status == GT_OK)
        status = check_overlap(&diff, paths);
    if (status == GT_OK)
        status = request.json ? diff_write_json(&diff, stdout)
                              : diff_write_text(&diff, request.top, stdout);

    vector_free(&diff.changes);
    diff_runs_free(&runs);
    if (status != GT_OK)
        return cli_failed();
    return diff.regressions ? EXIT_REGRESSION : EXIT_SUCCESS;
}

static bool read_percentage(const char *text, double *fraction)
{
    char number[32];
    int length = (int)strlen(text) - text_ends_with(text, "%");
    snprintf(number, sizeof number, "%.*s", length, text);

    double percent;
    if (length >= (int)sizeof number || !text_to_double(number, &percent) || percent < 0)
        return false;
    *fraction = percent / 100;
    return true;
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"all", no_argument, NULL, 'a'},
        {"threshold", required_argument, NULL, 't'},
        {"host-threshold", required_argument, NULL, 'H'},
        {"min-share", required_argument, NULL, 's'},
        {0},
    };

    struct request request = {{.threshold = 0.05, .host_threshold = -1, .min_share = 0.01},
                              .top = REPORT_DEFAULT_TOP};
    for (int letter; (letter = cli_next_option(command, argc, argv, "", options)) != -1;) {
        double *fraction = letter == 't'   ? &request.options.threshold
                           : letter == 'H' ? &request.options.host_threshold
                                           : &request.options.min_share;
        if (letter == 'j')
            request.json = true;
        else if (letter == 'a')
            request.top = 0;
        else if (!read_percentage(optarg, fraction))
            return cli_bad_usage(command, "\"%s\" is no percentage: expected one like 5 or 2.5%%",
                                 optarg);
    }
    if (argc - optind != SIDES)
        return cli_bad_usage(command, "expected two inputs, but there are %d", argc - optind);

    if (request.options.host_threshold < 0)
        request.options.host_threshold = request.options.threshold;
    return compare(argv + optind, request);
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "[--json] [--all] [OPTION]... BEFORE AFTER",
    .summary = "Says what changed between two runs, and exits 1 on a regression.",
    .details = "Each input is a .gtap file, a Chrome or PyTorch trace, or a folder of them.\n\n"
               "  --json                    Print every row, as JSON.\n"
               "  --all                     Print every row, the unchanged too.\n"
               "  --threshold PERCENT       The least change that counts; 5 by default.\n"
               "  --host-threshold PERCENT  The same for spans on the host, if it is to differ.\n"
               "  --min-share PERCENT       Judge only rows with this share of the run; 1 by "
               "default.\n",
    .run = run,
};
