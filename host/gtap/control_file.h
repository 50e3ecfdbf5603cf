/* The files through which `gputap control` sends a command to the process that records a trace.
 *
 * The sender creates the request beside the trace: one line, "PID TICKET COMMAND [VALUE]". The job
 * takes it by renaming it to the answer, executes it, and appends a line. The sender then removes
 * the answer. To withdraw a request it removes that, which fails if the job has taken it. */
#ifndef GTAP_CONTROL_FILE_H
#define GTAP_CONTROL_FILE_H

#include <limits.h>

#include "base/status.h"

enum { CONTROL_BYTES = 512 };

#define CONTROL_DONE "done"

enum job_command_kind {
    JOB_COMMAND_DUMP,
    JOB_COMMAND_PAUSE,
    JOB_COMMAND_RESUME,
    JOB_COMMAND_RATE,
    JOB_COMMAND_NCCL_MASK,
    JOB_COMMAND_KINDS
};

struct job_command {
    enum job_command_kind kind;
    double rate;
    int mask;
};

/* Returns JOB_COMMAND_KINDS for a word that names no command. */
enum job_command_kind job_command_named(const char *word);
bool job_command_takes_value(enum job_command_kind kind);

/* Checks a command's word and value, and fills `command`. `value` may be NULL. */
gt_status job_command_parse(const char *word, const char *value, struct job_command *command);

struct control_paths {
    char folder[PATH_MAX];
    char request[PATH_MAX];
    char answer[PATH_MAX];
};

/* Works out where the trace's request and answer go. Fails unless the trace is a regular file. */
gt_status control_paths_of(const char *trace, struct control_paths *paths);

/* Opens and reads a file that this user made and that no other can write. Returns its descriptor,
 * or -1 with errno set: to EPERM for any other file. `text` has CONTROL_BYTES. */
int control_open(const struct control_paths *paths, const char *path, char *text);

#endif
