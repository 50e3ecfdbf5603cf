/* Files in memory, and what the command line does with them. */
#ifndef FUZZ_COMMANDS_H
#define FUZZ_COMMANDS_H

#include <gputap/gputap.h>

#include "fuzz/fuzzer.h"

enum { MAX_FILES = 3 };

/* Returns the path of that file, which holds those bytes until it is filled again. */
const char *file_fill(size_t number, const void *bytes, size_t size);

enum command {
    COMMAND_REPORT,
    COMMAND_WINDOW,
    COMMAND_STEPS,
    COMMAND_CHROME,
    COMMAND_PERFETTO,
    COMMAND_PROMETHEUS,
    COMMAND_HTML,
    COMMAND_DIFF,
    COMMANDS
};

/* Any number is a command. Returns false if the files are refused. */
bool command_run(uint64_t command, const char *const *paths, size_t count);

/* As text and as JSON, with the doctor's too. */
void write_reports(const gt_snapshot *snapshot);

gt_status export_to_buffer(gt_format format, const char *const *paths, size_t count,
                           struct buffer *out);

#endif
