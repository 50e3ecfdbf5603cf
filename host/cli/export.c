/* `gputap export`: writes traces in another tool's format. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/read_options.h"
#include "event/words.h"

static bool find_format(const char *word, gt_format *format)
{
    static const char *const words[] = {[GT_FORMAT_CHROME] = "chrome",
                                        [GT_FORMAT_PERFETTO] = "perfetto",
                                        [GT_FORMAT_PROMETHEUS] = "prometheus"};
    *format = words_find(words, COUNT_OF(words), word);
    return *format < COUNT_OF(words);
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'},
        COMMUNICATION_OPTION,
        WINDOW_OPTIONS,
        {0},
    };

    const char *path = NULL;
    struct job_request request = request_of(NULL, 0);
    gt_format format = GT_FORMAT_CHROME;
    for (int letter; (letter = cli_next_option(command, argc, argv, "o:", options)) != -1;) {
        if (request_take_option(command, &request, letter))
            continue;
        if (letter == 'o')
            path = optarg;
        else if (!find_format(optarg, &format))
            return cli_bad_usage(
                command, "--format is \"%s\": expected chrome, perfetto or prometheus", optarg);
    }
    if (!path)
        return cli_bad_usage(command, "no output is named");
    if (optind == argc)
        return cli_bad_usage(command, "no input is named");

    if (format == GT_FORMAT_PROMETHEUS)
        request.thresholds = request_thresholds();
    request_take_inputs(&request, argc, argv);
    return request_export(&request, format, path, NULL) == GT_OK ? EXIT_SUCCESS : cli_failed();
}

const struct command export_command = {
    .name = "export",
    .arguments = "[--format chrome|perfetto|prometheus] -o FILE [WINDOW] INPUT...",
    .summary = "Writes traces out for other tools.",
    .details =
        "  --format chrome      Chrome's JSON, which Perfetto, chrome://tracing and gputap open.\n"
        "                       This is the default.\n"
        "  --format perfetto    Perfetto's own format, which is smaller.\n"
        "  --format prometheus  The totals, as metrics in Prometheus's text format.\n"
        "  -o FILE              Where to write: - is standard output, and .gz "
        "compresses.\n" COMMUNICATION_HELP WINDOW_HELP,
    .run = run,
};
