/* Reads the JSON output of AMD's rocprofv3, and passes its records on as entries like PyTorch's. */
#ifndef IMPORT_ROCPROF_ROCPROF_H
#define IMPORT_ROCPROF_ROCPROF_H

#include "import/trace_event/entry.h"

/* The top-level member. It is an array with an object for each process. */
#define ROCPROF_KEY "rocprofiler-sdk-tool"

struct rocprof_output {
    void (*take)(void *data, struct entry *entry);
    void *data;
    struct entry *entry; /* the room in which each is made */

    /* rocprof_read_process sets these. */
    int64_t pid;
    char host[256];
    uint64_t cut_off; /* records that the file's end left unfinished */
};

/* Reads the members of one process's object, which the reader has entered. */
void rocprof_read_process(struct json_reader *json, struct rocprof_output *output);

#endif
