/* `gputap report`: prints the statistics and findings of a job's traces. */
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/command.h"
#include "cli/common/read_options.h"
#include "event/words.h"

static unsigned table_bit(const char *word)
{
    static const char *const words[REPORT_TABLES] = {
        [GT_BY_VALUE] = "value",
        [GT_BY_LANE] = "lane",
        [GT_BY_SM] = "sm",
        [GT_MESSAGE_LATENCY_BY_PRIORITY] = "priority",
        [REPORT_BY_SIZE] = "size",
        [REPORT_BY_RANK] = "rank",
        [REPORT_BY_CHANNEL] = "channel",
        [REPORT_BY_STREAM] = "stream",
        [REPORT_BY_STEP] = "step",
        [REPORT_BY_ROLE] = "role",
    };

    uint32_t table = words_find(words, REPORT_TABLES, word);
    return table < REPORT_TABLES ? 1U << table : 0;
}

/* An HTML page needs every event in one place, so under MPI the first rank makes it alone. */
static gt_status analyse(struct job_request *request, const char *html_path, gt_snapshot **snapshot)
{
    request->peers = peers_join();
    gt_status status = GT_OK;
    if (!html_path)
        status = job_analyse(request, snapshot);
    else if (!request->peers || request->peers->rank == 0)
        status = request_export(request, GT_FORMAT_HTML, html_path, snapshot);
    peers_leave();
    return status;
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"html", required_argument, NULL, 'H'},
        {"all", no_argument, NULL, 'a'},
        {"by", required_argument, NULL, 'b'},
        {"what-if", required_argument, NULL, 'w'},
        {"threshold", required_argument, NULL, OPTION_THRESHOLD},
        COMMUNICATION_OPTION,
        WINDOW_OPTIONS,
        {0},
    };

    bool json = false;
    const char *html_path = NULL;
    struct report_options text = {.top = REPORT_DEFAULT_TOP};
    struct job_request request = request_of(NULL, 0);
    request.thresholds = request_thresholds();

    for (int letter; (letter = cli_next_option(command, argc, argv, "", options)) != -1;) {
        if (request_take_option(command, &request, letter))
            continue;

        if (letter == 'j')
            json = true;
        else if (letter == 'H')
            html_path = optarg;
        else if (letter == 'a')
            text.top = 0;
        else if (letter == 'w' &&
                 what_if_requests_parse(&request.what_if, optarg, "--what-if") != GT_OK)
            return cli_bad_usage(command, "%s", gt_last_error());
        else if (letter == 'w')
            continue;
        else if (table_bit(optarg))
            text.tables |= table_bit(optarg);
        else
            return cli_bad_usage(
                command,
                "--by is \"%s\": expected role, value, lane, sm, priority, size, rank, "
                "channel, stream or step",
                optarg);
    }
    if (optind == argc)
        return cli_bad_usage(command, "no input is named");

    request_take_inputs(&request, argc, argv);

    gt_snapshot *snapshot = NULL;
    gt_status status = analyse(&request, html_path, &snapshot);
    if (status == GT_OK && snapshot && (!html_path || strcmp(html_path, "-") != 0))
        status = json ? gt_snapshot_write_json(snapshot, stdout)
                      : report_write_text(snapshot, text, stdout);
    gt_snapshot_free(snapshot);
    return status == GT_OK ? EXIT_SUCCESS : cli_failed();
}

const struct command report_command = {
    .name = "report",
    .arguments = "[--json] [--html FILE] [--all] [--by KEY]... [--what-if LIST] [--threshold LIST] "
                 "[WINDOW] INPUT...",
    .summary = "Prints statistics and findings.",
    .details = "An INPUT is a .gtap file, a Chrome or PyTorch trace (.json, .json.gz), or a folder "
               "of them.\nA folder stands for its latest run, FOLDER@1 for its first, and "
               "FOLDER@all for all.\n\n"
               "  --json    Print everything, as JSON.\n"
               "  --html FILE\n"
               "            Also write a web page, with a timeline. With -, print only that.\n"
               "  --all     Print every row, not only the first 15 of each table.\n"
               "  --by KEY  Add a table by role, value, lane, sm, priority, stream or step,\n"
               "            of collectives by rank or channel, or of those and transfers by size.\n"
               "  --what-if LIST\n"
               "            Also predict the gain of other changes: load=4 makes the stage load\n"
               "            four times as fast, and wait_slot=4 its queue four times as deep.\n"
               "  --threshold LIST\n"
               "            When to raise findings, such as "
               "memory_transfer=30%,gpu_busy=0.5.\n" COMMUNICATION_HELP WINDOW_HELP,
    .run = run,
};
