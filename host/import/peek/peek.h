/* Reads the start of another tool's trace, to tell how it is related to the files beside it. */
#ifndef IMPORT_PEEK_PEEK_H
#define IMPORT_PEEK_PEEK_H

#include "base/macros.h"

enum import_tool {
    TOOL_NONE, /* the file is no such trace, or cannot be read twice */
    TOOL_OTHER,
    TOOL_PYTORCH,
    TOOL_XLA,
    TOOL_ROCPROF
};

struct import_peek {
    enum import_tool tool;
    int64_t rank;     /* as the file or its path states it, or -1 */
    uint64_t process; /* a hash of the host's name and the first process's id */
    bool has_pid;     /* that id can be a real process's */
    bool is_merged;   /* its entries are labelled with ranks */
    bool has_gpu_work;
    bool has_wall_clock;
    int64_t start_ns; /* of its first event */
    int64_t bytes;
};

struct import_peek import_peek(const char *path);

/* Reads on until there is a kernel, a copy or a launch. A file that is cut off may have had one. */
bool import_may_have_gpu_work(const char *path);

#endif
