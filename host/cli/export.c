/* `gputap export`: writes traces in another tool's format. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/read_options.h"
#include "cli/export/tables.h"
#include "event/words.h"

static const struct table_format {
    const char *word;
    enum file_kind kind;
    gt_status (*write)(const struct job_request *request, const struct output *output);
} table_formats[] = {{"parquet", FILE_PARQUET_EXPORT, parquet_export},
                     {"sqlite", FILE_SQLITE_EXPORT, sqlite_export}};

static const struct table_format *find_table_format(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(table_formats); i++)
        if (!strcasecmp(word, table_formats[i].word))
            return &table_formats[i];
    return NULL;
}

static gt_status export_table(const struct job_request *request, const struct table_format *format,
                              const char *path)
{
    if (text_ends_with(path, ".gz"))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s: the format %s cannot be gzipped", path,
                    format->word);

    struct output output;
    gt_status status = output_spare_inputs(path, request->paths, request->path_count);
    if (status == GT_OK)
        status = output_open(&output, path, format->kind);
    return status == GT_OK ? output_close(&output, format->write(request, &output)) : status;
}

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
    const char *word = NULL;
    for (int letter; (letter = cli_next_option(command, argc, argv, "o:", options)) != -1;) {
        if (request_take_option(command, &request, letter))
            continue;
        path = letter == 'o' ? optarg : path;
        word = letter == 'f' ? optarg : word;
        if (letter == 'f' && !find_table_format(word) && !find_format(word, &format))
            return cli_bad_usage(
                command,
                "--format is \"%s\": expected chrome, perfetto, prometheus, parquet or sqlite",
                optarg);
    }
    if (!path)
        return cli_bad_usage(command, "no output is named");
    if (optind == argc)
        return cli_bad_usage(command, "no input is named");

    const char *extension = strrchr(path, '.');
    const struct table_format *table = find_table_format(word        ? word
                                                         : extension ? extension + 1
                                                                     : "");
    if (!table && format == GT_FORMAT_PROMETHEUS)
        request.thresholds = request_thresholds();
    request_take_inputs(&request, argc, argv);
    gt_status status =
        table ? export_table(&request, table, path) : request_export(&request, format, path, NULL);
    return status == GT_OK ? EXIT_SUCCESS : cli_failed();
}

const struct command export_command = {
    .name = "export",
    .arguments = "[--format chrome|perfetto|prometheus|parquet|sqlite] -o FILE [WINDOW] INPUT...",
    .summary = "Writes traces out for other tools.",
    .details =
        "  --format chrome      Chrome's JSON, which Perfetto, chrome://tracing and gputap open.\n"
        "                       This is the default, unless FILE ends in .parquet or .sqlite.\n"
        "  --format perfetto    Perfetto's own format, which is smaller.\n"
        "  --format prometheus  The totals, as metrics in Prometheus's text format.\n"
        "  --format parquet     A table with a row for each event. It needs Python's pyarrow.\n"
        "  --format sqlite      The same table, in an SQLite database.\n"
        "  -o FILE              Where to write: - is standard output, and .gz "
        "compresses.\n" COMMUNICATION_HELP WINDOW_HELP,
    .run = run,
};
