/* `gputap control`: sends a command to each process of a running job, and prints its answer. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/command.h"
#include "gtap/control_file.h"
#include "gtap/peek.h"
#include "job/traces.h"

static const int64_t POLL_NS = 10 * NS_PER_MS;

enum progress { UNSENT, SENT, EXECUTED, ENDED, FAILED };

/* One traced process, and how far the exchange with it has come. */
struct target {
    const char *trace;
    int64_t rank;
    int64_t pid;
    enum progress progress;
    struct control_paths paths;
    char line[CONTROL_BYTES]; /* the request, and at the end what came of it */
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

static void conclude(struct target *target, enum progress progress, const char *outcome)
{
    target->progress = progress;
    snprintf(target->line, sizeof target->line, "%.*s", (int)strcspn(outcome, "\n"), outcome);
}

static gt_status add_target(struct vector *targets, const char *trace, const char *command)
{
    struct target *target = vector_push(targets, struct target);
    if (!target)
        return FAIL_NO_MEMORY();

    struct gtap_author process;
    bool has_ended;
    gt_status status = control_paths_of(trace, &target->paths);
    if (status != GT_OK || (status = gtap_peek(trace, &process, &has_ended)) != GT_OK) {
        targets->count--;
        return status;
    }

    target->trace = trace;
    target->rank = process.rank;
    target->pid = process.pid;
    snprintf(target->line, sizeof target->line, "%" PRId64 " %d.%" PRId64 " %s\n", process.pid,
             (int)getpid(), clock_now_ns(), command);

    struct stat about;
    if (has_ended)
        conclude(target, ENDED, "has ended");
    else if (stat(trace, &about) == 0 && about.st_uid != geteuid())
        conclude(target, FAILED, "belongs to another user");
    return GT_OK;
}

/* While another sender's request is there, this one waits its turn. */
static void send_request(struct target *target)
{
    int file = open(target->paths.request, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno != EEXIST)
        conclude(target, FAILED, strerror(errno));
    if (file < 0)
        return;

    target->progress = SENT;
    bool written = dprintf(file, "%s", target->line) > 0;
    if (close(file) != 0 || !written) {
        conclude(target, FAILED, strerror(errno));
        unlink(target->paths.request);
    }
}

/* Returns whether the file starts with this sender's request. */
static bool read_own(const struct target *target, const char *path, char *text)
{
    int file = control_open(&target->paths, path, text);
    if (file >= 0)
        close(file);
    return file >= 0 && !strncmp(text, target->line, strlen(target->line));
}

static void collect_answer(struct target *target)
{
    char text[CONTROL_BYTES];
    const char *answer = text + strlen(target->line);
    if (!read_own(target, target->paths.answer, text) || !strchr(answer, '\n'))
        return;

    unlink(target->paths.answer);
    conclude(target, strcmp(answer, CONTROL_DONE "\n") == 0 ? EXECUTED : FAILED, answer);
}

/* Ends the exchange at the timeout, withdrawing the request if the process has not taken it. */
static void give_up(struct target *target)
{
    char text[CONTROL_BYTES];
    if (target->progress == UNSENT) {
        conclude(target, FAILED, "another request is in the way");
    } else if (read_own(target, target->paths.request, text) &&
               unlink(target->paths.request) == 0) {
        conclude(target, FAILED,
                 "no answer, so the command is withdrawn: it is dead, stopped, or has no monitor");
    } else if (read_own(target, target->paths.answer, text)) {
        unlink(target->paths.answer);
        conclude(target, FAILED, "took the command, but has not confirmed it");
    } else {
        conclude(target, FAILED, "no answer: it has ended or started again");
    }
}

/* Sends the requests, and polls for the answers until all have come or the time is up. */
static void exchange(struct vector *targets, int64_t until_ns)
{
    for (bool waiting = true; waiting;) {
        bool last = interrupted || clock_now_ns() >= until_ns;
        waiting = false;
        vector_each (targets, struct target, target) {
            if (target->progress == UNSENT && !last)
                send_request(target);
            else if (target->progress == SENT)
                collect_answer(target);
            if (target->progress <= SENT && last)
                give_up(target);
            waiting |= target->progress <= SENT;
        }
        if (waiting)
            clock_sleep_ns(POLL_NS);
    }
}

static int report(const struct vector *targets)
{
    size_t counts[FAILED + 1] = {0};
    vector_each (targets, const struct target, target) {
        char line[PATH_MAX];
        char safe[PATH_MAX];
        snprintf(line, sizeof line, "rank %" PRId64 " (process %" PRId64 ", %s): %s", target->rank,
                 target->pid, target->trace, target->line);
        text_for_terminal(safe, sizeof safe, line);
        puts(safe);
        counts[target->progress]++;
    }
    return counts[EXECUTED] && !counts[FAILED] ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Adds a target for each trace. A bad file in a folder is skipped, with a warning. */
static gt_status find_targets(const struct vector *files, const char *command,
                              struct vector *targets)
{
    vector_each (files, const struct trace_file, file) {
        if (file->folder_length && !text_ends_with(file->path, ".gtap"))
            continue;

        gt_status status = add_target(targets, file->path, command);
        if (status != GT_OK && !file->folder_length)
            return status;
        if (status != GT_OK)
            log_warning("%s; it is left out", gt_last_error());
    }
    return targets->count ? GT_OK : FAIL(GT_ERROR_FORMAT, "there is no .gtap trace to control");
}

static int control(char **inputs, int count, const char *command, double timeout_s)
{
    struct vector files = {0};
    struct vector targets = {0};
    gt_status status = traces_list_all((const char *const *)inputs, (size_t)count, &files);
    if (status == GT_OK) {
        traces_give_notices(&files);
        status = find_targets(&files, command, &targets);
    }

    if (status == GT_OK) {
        signal(SIGINT, interrupt);
        signal(SIGTERM, interrupt);
        signal(SIGHUP, interrupt);
        exchange(&targets, clock_now_ns() + (int64_t)(timeout_s * 1e9));
    }

    int result = status == GT_OK ? report(&targets) : cli_failed();
    vector_free(&targets);
    traces_free_list(&files);
    return result;
}

static int run(const struct command *command, int argc, char **argv)
{
    static const struct option options[] = {{"timeout", required_argument, NULL, 't'}, {0}};

    double timeout_s = 5;
    while (cli_next_option(command, argc, argv, "", options) != -1)
        if (!text_to_double(optarg, &timeout_s) || timeout_s <= 0 || timeout_s > 1e6)
            return cli_bad_usage(command, "--timeout is \"%s\": expected seconds", optarg);
    if (argc - optind < 2)
        return cli_bad_usage(command, "expected a trace or a folder, and then a command");

    bool has_value =
        argc - optind > 2 && job_command_takes_value(job_command_named(argv[argc - 2]));
    int word = argc - 1 - has_value;
    const char *value = has_value ? argv[argc - 1] : "";

    struct job_command parsed;
    char text[CONTROL_BYTES / 4];
    if (job_command_parse(argv[word], value, &parsed) != GT_OK)
        return cli_bad_usage(command, "%s", gt_last_error());
    if (snprintf(text, sizeof text, "%s %s", argv[word], value) >= (int)sizeof text ||
        strchr(text, '\n'))
        return cli_bad_usage(command, "the value is not one short line");
    return control(argv + optind, word - optind, text, timeout_s);
}

const struct command control_command = {
    .name = "control",
    .arguments = "[--timeout SECONDS] TRACE_OR_FOLDER... COMMAND",
    .summary = "Sends a command to a running job of yours.",
    .details = "  dump            Writes each lane's open spans and last records into the trace.\n"
               "  pause, resume   Stops and restarts tracing. The job itself runs on.\n"
               "  rate SHARE      Sets the share of events kept on the timeline, 0 to 1.\n"
               "  nccl-mask MASK  Sets the events that NCCL reports: a number, all, or initial.\n\n"
               "It waits 5 s for answers, and exits 1 if no process is running or one fails.\n",
    .run = run,
};
