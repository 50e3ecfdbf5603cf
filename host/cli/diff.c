/* `gputap diff`: reads the runs of two sides, and prints what changed between them. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/read_options.h"
#include "report/diff.h"
#include "report/report.h"

enum { EXIT_REGRESSION = 1, EXIT_INCONCLUSIVE = 3 };

struct request {
    struct diff_options options;
    struct job_request reading; /* all but the paths */
    struct vector paths;        /* const char *: a run each */
    size_t first_after;         /* the index in `paths` at which --vs stood */
    bool has_vs;
    bool json;
    bool strict;
    size_t top;
};

static const char *const *path_at(const struct request *request, size_t index)
{
    return vector_at(&request->paths, const char *, index);
}

static gt_status read_run(struct diff_runs *runs, const struct request *request, size_t index)
{
    enum side side = index < request->first_after ? BEFORE : AFTER;
    struct job_request inputs = request->reading;
    inputs.paths = path_at(request, index);
    inputs.path_count = 1;

    struct catalog catalog = {0};
    double lost_before = runs->counts[side].lost;
    diff_runs_begin(runs, side, &catalog);
    gt_status status = job_read(&inputs, &catalog, &runs->sink);
    bool is_empty = runs->extents.count == 0;
    diff_runs_end(runs);
    catalog_free(&catalog);
    if (status != GT_OK)
        return status;

    if (is_empty && window_is_set(&inputs.window))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s: no span lies wholly in that window%s",
                    *inputs.paths,
                    window_has_steps(&inputs.window)
                        ? ": its report lists the steps, and --step-name says what marks them"
                        : ", which counts from each rank's first event");
    if (is_empty)
        return FAIL(GT_ERROR_FORMAT, "%s has no span, so it has none in common with another run",
                    *inputs.paths);
    if (runs->counts[side].lost > lost_before)
        log_warning("%s: %s records were lost, so its counts are too low", *inputs.paths,
                    text_of_count(saturate(runs->counts[side].lost - lost_before)).text);
    return GT_OK;
}

/* A CI check must not pass by comparing nothing, or by missing the steps that it was to compare. */
static gt_status check_overlap(const struct diff *diff, const struct request *request)
{
    const char *before = *path_at(request, 0);
    const char *after = *path_at(request, request->first_after);
    if (diff->verdicts[VERDICT_ADDED] + diff->verdicts[VERDICT_REMOVED] == diff->changes.count)
        return FAIL(GT_ERROR_FORMAT, "%s and %s have no span, kernel or collective in common",
                    before, after);
    if (request->reading.step_name && !diff_step(diff))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "%s and %s do not both have a host span named \"%s\"", before, after,
                    request->reading.step_name);
    return GT_OK;
}

static int compare(const struct request *request)
{
    struct diff_runs runs = {.step_name = request->reading.step_name};
    struct diff diff = {0};

    gt_status status = GT_OK;
    for (size_t i = 0; i < request->paths.count && status == GT_OK; i++)
        status = read_run(&runs, request, i);
    if (status == GT_OK)
        status = diff_judge(&runs, request->options, &diff);
    if (status == GT_OK)
        status = check_overlap(&diff, request);
    if (status == GT_OK)
        status = request->json ? diff_write_json(&diff, stdout)
                               : diff_write_text(&diff, request->top, stdout);

    diff_free(&diff);
    diff_runs_free(&runs);
    if (status != GT_OK)
        return cli_failed();
    if (diff.outcome == OUTCOME_INCONCLUSIVE && request->strict)
        return EXIT_INCONCLUSIVE;
    return diff.outcome == OUTCOME_REGRESSION ? EXIT_REGRESSION : EXIT_SUCCESS;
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

static int take_option(const struct command *command, struct request *request, int letter)
{
    double *fraction = letter == 't'   ? &request->options.threshold
                       : letter == 'H' ? &request->options.host_threshold
                       : letter == 's' ? &request->options.min_share
                                       : NULL;
    if (fraction && !read_percentage(optarg, fraction))
        return cli_bad_usage(command, "\"%s\" is no percentage: expected one like 5 or 2.5%%",
                             optarg);
    if (letter == 'v' && request->has_vs)
        return cli_bad_usage(command, "--vs can be given only once");

    request_take_option(command, &request->reading, letter);
    request->json |= letter == 'j';
    request->strict |= letter == 'S';
    request->has_vs |= letter == 'v';
    if (letter == 'v')
        request->first_after = request->paths.count;
    if (letter == 'a')
        request->top = 0;
    return EXIT_SUCCESS;
}

static gt_status take_input(struct request *request, const char *path)
{
    return vector_append(&request->paths, &path) ? GT_OK : FAIL_NO_MEMORY();
}

/* An input's side depends on where it stands, so getopt is not allowed to reorder the words. */
static int parse(const struct command *command, int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"vs", no_argument, NULL, 'v'},
        {"json", no_argument, NULL, 'j'},
        {"all", no_argument, NULL, 'a'},
        {"strict", no_argument, NULL, 'S'},
        {"threshold", required_argument, NULL, 't'},
        {"host-threshold", required_argument, NULL, 'H'},
        {"min-share", required_argument, NULL, 's'},
        COMMUNICATION_OPTION,
        WINDOW_OPTIONS,
        {0},
    };

    int result = EXIT_SUCCESS;
    for (bool only_inputs = false; optind < argc && result == EXIT_SUCCESS;) {
        int letter = only_inputs ? -1 : cli_next_option(command, argc, argv, "+", options);
        only_inputs |= letter == -1 && !strcmp(argv[optind - 1], "--");
        if (letter != -1)
            result = take_option(command, request, letter);
        else if (optind < argc)
            result = take_input(request, argv[optind++]) == GT_OK ? EXIT_SUCCESS : cli_failed();
    }
    return result;
}

static int check_inputs(const struct command *command, struct request *request)
{
    size_t count = request->paths.count;
    if (!request->has_vs && count != SIDES)
        return cli_bad_usage(command, "expected two inputs, but there are %zu%s", count,
                             count > SIDES ? ": put --vs between the two sides' runs" : "");
    if (!request->has_vs)
        request->first_after = 1;
    if (request->first_after == 0 || request->first_after == count)
        return cli_bad_usage(command, "--vs needs a run on each side of it");

    /* A run that is counted twice would make the noise look smaller than it is. */
    for (size_t i = 0; i < count; i++)
        for (size_t j = i < request->first_after ? 0 : request->first_after; j < i; j++)
            if (!strcmp(*path_at(request, i), *path_at(request, j)))
                return cli_bad_usage(command, "%s is named twice on one side",
                                     *path_at(request, i));
    return EXIT_SUCCESS;
}

static int run(const struct command *command, int argc, char **argv)
{
    struct request request = {{.threshold = 0.05, .host_threshold = -1, .min_share = 0.01},
                              .reading = request_of(NULL, 0),
                              .top = REPORT_DEFAULT_TOP};
    request.reading.window.whole_spans = true;

    int result = parse(command, argc, argv, &request);
    if (result == EXIT_SUCCESS)
        result = check_inputs(command, &request);
    if (request.options.host_threshold < 0)
        request.options.host_threshold = request.options.threshold;
    if (result == EXIT_SUCCESS)
        result = compare(&request);
    vector_free(&request.paths);
    return result;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "[--json] [--all] [OPTION]... [WINDOW] BEFORE... [--vs] AFTER...",
    .summary = "Says what changed between runs, and exits 1 on a regression.",
    .details =
        "Each input is one run: a .gtap file, a Chrome or PyTorch trace, or a folder of them.\n"
        "It judges the time of a step, and a kernel's wall time for its work, and then the "
        "rows.\n\n"
        "  --vs                      Separates the sides, if one has several runs.\n"
        "  --strict                  Exit 3, not 0, if the outcome is inconclusive.\n"
        "  --json                    Print every row, as JSON.\n"
        "  --all                     Print every row, the unchanged too.\n"
        "  --threshold PERCENT       The least change that counts; 5 by default.\n"
        "  --host-threshold PERCENT  The same for steps and host spans, if it is to differ.\n"
        "  --min-share PERCENT       Judge only rows with this share of the run; 1 by "
        "default.\n" COMMUNICATION_HELP WINDOW_HELP,
    .run = run,
};
