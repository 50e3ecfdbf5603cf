/* `gputap top` parses its options here, and prints plain text when there is no terminal. */
#include "cli/top/top.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/read_options.h"
#include "event/words.h"
#include "report/report.h"

enum { PLAIN_COLUMNS = 200 };

struct choices {
    struct top_view view;
    double interval_s;
    uint64_t frames; /* 0 for as long as the job runs */
    bool plain;
};

/* Fails, with the reason, if there is nothing to show. */
static gt_status check_usable(const struct watch *watch)
{
    EACH_WATCHED (watch, file)
        return GT_OK;
    vector_each (&watch->files, struct watched *, file)
        if ((*file)->complaint)
            return FAIL(GT_ERROR_FORMAT, "%s", (*file)->complaint);
    return FAIL(GT_ERROR_UNAVAILABLE, "%s: %s", watch->path,
                watch->is_folder ? "the folder has no trace yet" : "the file is empty");
}

static gt_status print_frames(struct watch *watch, struct choices *choices)
{
    for (uint64_t frame = 1;; frame++) {
        watch_read(watch, INT64_MAX);
        watch_analyse(watch, true);
        gt_status status = check_usable(watch);
        if (status != GT_OK && (status != GT_ERROR_UNAVAILABLE || frame == choices->frames))
            return status;

        struct vector lines = top_page(watch, &choices->view);
        vector_each (&lines, const struct top_line, line)
            puts(line->text);
        top_free_lines(&lines);

        bool goes_on = status != GT_OK;
        EACH_WATCHED (watch, file)
            goes_on |= file->state == RANK_RUNNING;
        if ((status = report_finish(stdout)) != GT_OK || !goes_on || frame == choices->frames)
            return status;

        clock_sleep_ns((int64_t)(choices->interval_s * 1e9));
        puts("");
    }
}

static bool has_terminal(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
           text_compare(getenv("TERM"), "dumb") != 0;
}

static gt_status show(struct watch *watch, struct choices *choices)
{
    if (choices->plain || !has_terminal())
        return print_frames(watch, choices);

    watch_read(watch, 0);
    gt_status status = check_usable(watch);
    if (status == GT_ERROR_FORMAT && !watch->is_folder && !watch->unread_bytes)
        return status;
    return top_screen(watch, choices->view, (int64_t)(choices->interval_s * 1e9))
               ? GT_OK
               : print_frames(watch, choices);
}

/* Applies an option. Returns NULL, or a description of what was expected if the value is bad. */
static const char *take_option(struct choices *choices, int letter)
{
    struct top_view *view = &choices->view;
    switch (letter) {
    case 'i':
        return text_to_double(optarg, &choices->interval_s) && choices->interval_s >= 0.01 &&
                       choices->interval_s <= 1e5
                   ? NULL
                   : "seconds, from 0.01";
    case 'n':
        choices->plain = true;
        return text_to_whole(optarg, &choices->frames) ? NULL : "a whole number";
    case 's':
        view->sort = words_find(top_sort_words, TOP_SORTS, optarg);
        return view->sort < TOP_SORTS ? NULL : "total, rate, mean, p99, count or name";
    case 'v':
        for (view->section = 0; view->section <= TOP_SECTIONS; view->section++)
            if (!strcasecmp(optarg, top_section_name(view->section)))
                return NULL;
        return "all, alerts, spans, collectives, lanes, open, ranks, active or log";
    default:
        return snprintf(view->filter, TOP_FILTER_BYTES, "%s", optarg) < TOP_FILTER_BYTES
                   ? NULL
                   : "a shorter text";
    }
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {
        {"interval", required_argument, NULL, 'i'}, {"frames", required_argument, NULL, 'n'},
        {"sort", required_argument, NULL, 's'},     {"view", required_argument, NULL, 'v'},
        {"filter", required_argument, NULL, 'f'},   {0},
    };

    struct choices choices = {
        .view = {.columns = PLAIN_COLUMNS, .rows = SIZE_MAX}, .interval_s = 1, .frames = 1};
    for (int letter; (letter = cli_next_option(command, argc, argv, "n:", options)) != -1;) {
        const char *expected = take_option(&choices, letter);
        for (const struct option *option = options; expected && option->name; option++)
            if (option->val == letter)
                return cli_bad_usage(command, "--%s is \"%s\": expected %s", option->name, optarg,
                                     expected);
    }
    if (argc - optind != 1)
        return cli_bad_usage(command, "expected one trace or folder");

    setlocale(LC_CTYPE, "");
    struct watch watch;
    gt_status status = watch_open(&watch, argv[optind], request_thresholds());
    if (status == GT_OK)
        status = show(&watch, &choices);
    watch_close(&watch);
    return status == GT_OK ? EXIT_SUCCESS : cli_failed();
}

const struct command top_command = {
    .name = "top",
    .arguments =
        "[-n FRAMES] [--interval SECONDS] [--view NAME] [--sort KEY] [--filter TEXT] INPUT",
    .summary = "Shows a job as it runs, from its trace or folder.",
    .details =
        "  -n FRAMES           Prints plain text so many times; with 0, until the job stops.\n"
        "                      Off a terminal, it prints once.\n"
        "  --interval SECONDS  Between frames; 1 by default.\n"
        "  --view NAME         all, alerts, spans, collectives, lanes, open, ranks, active or "
        "log.\n"
        "  --sort KEY          total, rate, mean, p99, count or name.\n"
        "  --filter TEXT       Only the rows that have it.\n\n"
        "Keys: Tab or 0-8 view, arrows scroll, s sort, / filter, w whole run, p pause, q quit.\n",
    .run = run,
};
