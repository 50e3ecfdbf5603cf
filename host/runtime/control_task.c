/* The monitor's task that reads the requests of `gputap control` from a file, and carries them
 * out. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "gtap/control_file.h"
#include "runtime/tasks.h"

/* Checks are rare, to spare a shared file server, but frequent just after a request. */
static const int64_t LOOK_NS = 500 * NS_PER_MS;
static const int64_t ATTENTIVE_LOOK_NS = 20 * NS_PER_MS;
static const int64_t ATTENTIVE_NS = 3 * NS_PER_S;

/* After this long, a file's sender is taken to have died. */
static const int64_t ABANDONED_NS = 10 * NS_PER_S;

static struct {
    bool listening;
    int64_t pid;
    int64_t due_ns;
    int64_t answered_ns;   /* 0 once the answer is gone */
    int64_t unfinished_ns; /* since when a request has lacked the end of its line, or 0 */
    struct control_paths paths;
} control;

static void start(const struct monitor_setup *setup)
{
    memset(&control, 0, sizeof control);
    control.pid = setup->process->pid;
    control.listening = setup->trace && control_paths_of(setup->trace, &control.paths) == GT_OK;

    /* Files left by an earlier run are removed, since in a container it may have had the same
     * id. */
    if (control.listening) {
        unlink(control.paths.request);
        unlink(control.paths.answer);
    }
}

static gt_status execute(const struct job_command *command)
{
    switch (command->kind) {
    case JOB_COMMAND_DUMP:
        steering_dump("gputap control");
        return GT_OK;
    case JOB_COMMAND_RATE:
        return steering_set_sample_rate(command->rate);
    case JOB_COMMAND_NCCL_MASK:
        return steering_set_nccl_mask(command->mask);
    default:
        steering_set_paused(command->kind == JOB_COMMAND_PAUSE);
        return GT_OK;
    }
}

static gt_status follow(char *line)
{
    char *words[4];
    char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strtok_r(i ? NULL : line, " \t\r\n\v\f", &rest);

    uint64_t pid;
    if (!words[0] || !text_to_whole(words[0], &pid) || pid != (uint64_t)control.pid)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the command was meant for another process");

    struct job_command command;
    gt_status status = job_command_parse(words[2], words[3], &command);
    if (status != GT_OK || (status = execute(&command)) != GT_OK)
        return status;

    /* The request is logged, so that a reader of the trace knows why it changed. */
    bool has_value = job_command_takes_value(command.kind);
    GT_LOG_INFO("control", "%s%s%s", words[2], has_value ? " " : "", has_value ? words[3] : "");
    return GT_OK;
}

static void look(int64_t now_ns)
{
    const struct control_paths *paths = &control.paths;
    char line[CONTROL_BYTES];
    int file = control_open(paths, paths->request, line);
    if (file < 0 && errno == EPERM && unlink(paths->request) == 0)
        LOG_WARNING_ONCE("%s was not the job's owner's alone, so it was not executed",
                         paths->request);

    if (file < 0 || strchr(line, '\n'))
        control.unfinished_ns = 0;
    else if (!control.unfinished_ns)
        control.unfinished_ns = now_ns;
    else if (now_ns - control.unfinished_ns > ABANDONED_NS)
        unlink(paths->request);
    if (file < 0)
        return;

    if (!control.unfinished_ns && rename(paths->request, paths->answer) == 0) {
        dprintf(file, "%.300s\n", follow(line) == GT_OK ? CONTROL_DONE : gt_last_error());
        control.answered_ns = now_ns;
    }
    close(file);
}

static int64_t run(int64_t now_ns)
{
    if (!control.listening)
        return INT64_MAX;
    if (now_ns < control.due_ns)
        return control.due_ns;

    if (control.answered_ns && now_ns - control.answered_ns > ABANDONED_NS) {
        unlink(control.paths.answer);
        control.answered_ns = 0;
    }
    look(now_ns);

    bool attentive = control.answered_ns && now_ns - control.answered_ns < ATTENTIVE_NS;
    control.due_ns = now_ns + (attentive ? ATTENTIVE_LOOK_NS : LOOK_NS);
    return control.due_ns;
}

/* An answer that has only just been given is left for its sender. */
static void finish(void)
{
    if (!control.listening)
        return;

    unlink(control.paths.request);
    if (control.answered_ns && clock_now_ns() - control.answered_ns > NS_PER_S)
        unlink(control.paths.answer);
}

const struct monitor_task control_task = {.start = start, .run = run, .finish = finish};
