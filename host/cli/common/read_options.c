/* Builds a request to read traces from the command line's inputs, window and thresholds. */
#include "cli/common/read_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/output.h"

struct job_request request_of(char **paths, int count)
{
    return (struct job_request){.paths = (const char *const *)paths,
                                .path_count = (size_t)count,
                                .thresholds = DEFAULT_THRESHOLDS,
                                .shows_progress = isatty(STDERR_FILENO)};
}

struct thresholds request_thresholds(void)
{
    struct thresholds thresholds = DEFAULT_THRESHOLDS;
    if (thresholds_parse_variable(&thresholds) != GT_OK)
        exit(cli_failed());
    return thresholds;
}

void request_take_inputs(struct job_request *request, int argc, char **argv)
{
    request->paths = (const char *const *)argv + optind;
    request->path_count = (size_t)(argc - optind);
}

/* A bare number is seconds. */
static bool parse_time(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},   {"us", 1e3},   {"\xc2\xb5s", 1e3}, {"ms", 1e6}, {"s", 1e9},
                 {"m", 6e10}, {"min", 6e10}, {"h", 36e11},       {"", 1e9}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        char number[64];
        double value;
        if (!text_ends_with(text, units[i].name) || strlen(text) >= sizeof number)
            continue;

        snprintf(number, sizeof number, "%.*s", (int)(strlen(text) - strlen(units[i].name)), text);
        if (text_to_double(number, &value) && value >= 0 && value * units[i].ns < 0x1p62) {
            *ns = (int64_t)(value * units[i].ns + 0.5);
            return true;
        }
    }
    return false;
}

/* Sets *step to the number + 1, or to 0 if there is none. Returns the text that follows. */
static const char *parse_step(const char *text, uint64_t *step)
{
    char *end = (char *)text;
    *step = isdigit((unsigned char)*text) ? MIN(strtoull(text, &end, 10), INT64_MAX) + 1 : 0;
    return end;
}

static bool parse_steps(const char *text, struct window *window)
{
    text = parse_step(text, &window->first_step);
    window->last_step = window->first_step;
    if (*text == ':' || (*text == '-' && window->first_step))
        text = parse_step(text + 1, &window->last_step);
    return !*text && window_has_steps(window) &&
           (!window->last_step || window->first_step <= window->last_step);
}

bool request_take_option(const struct command *command, struct job_request *request, int letter)
{
    struct window *window = &request->window;
    if ((letter == OPTION_FROM && !parse_time(optarg, &window->from_ns)) ||
        (letter == OPTION_TO && !parse_time(optarg, &window->to_ns)))
        exit(cli_bad_usage(command, "--%s is \"%s\": expected a time such as 1.5s, 200ms or 50us",
                           letter == OPTION_TO ? "to" : "from", optarg));
    if ((window->to_ns || letter == OPTION_TO) && window->to_ns <= window->from_ns)
        exit(cli_bad_usage(command, "--to must be later than --from"));

    if (letter == OPTION_STEPS && !parse_steps(optarg, window))
        exit(cli_bad_usage(command,
                           "--steps is \"%s\": expected numbers such as 5, 5:8 or 5:", optarg));
    if (letter == OPTION_STEP_NAME)
        request->step_name = optarg;
    if (letter == OPTION_COMMUNICATION && request->communication)
        exit(
            cli_bad_usage(command, "--communication is given twice: put commas between the names"));
    if (letter == OPTION_COMMUNICATION)
        request->communication = optarg;
    if (letter == OPTION_THRESHOLD &&
        thresholds_parse(&request->thresholds, optarg, "--threshold") != GT_OK)
        exit(cli_bad_usage(command, "%s", gt_last_error()));
    return letter >= OPTION_FROM && letter <= OPTION_THRESHOLD;
}

gt_status request_export(const struct job_request *request, gt_format format, const char *path,
                         gt_snapshot **snapshot)
{
    static const enum file_kind kinds[] = {[GT_FORMAT_CHROME] = FILE_CHROME_EXPORT,
                                           [GT_FORMAT_PERFETTO] = FILE_PERFETTO_EXPORT,
                                           [GT_FORMAT_HTML] = FILE_HTML_REPORT,
                                           [GT_FORMAT_PROMETHEUS] = FILE_METRICS};
    struct output output;
    gt_status status = output_spare_inputs(path, request->paths, request->path_count);
    if (status == GT_OK)
        status = output_open(&output, path, kinds[format]);
    if (status != GT_OK)
        return status;
    return output_close(&output, job_export(request, format, output.stream, snapshot));
}
