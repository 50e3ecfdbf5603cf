/* Lists the traces in a folder, and reads a trace of any format into a chain of sinks. */
#ifndef JOB_TRACES_H
#define JOB_TRACES_H

#include "base/status.h"
#include "event/catalog.h"
#include "event/sink.h"

struct trace_file {
    char *path;
    size_t folder_length;  /* of the folder within `path`; 0 if the user named the file */
    bool ends_folder;      /* it is its folder's last file */
    bool folder_has_trace; /* this or an earlier file of its folder is a trace */
};

/* Appends a struct trace_file for the path, or for each file in it that looks like a trace. */
gt_status traces_list(const char *path, struct vector *files);
gt_status traces_list_all(const char *const *paths, size_t count, struct vector *files);
void traces_free_list(struct vector *files);

/* The file's processes are added to the catalog. Warnings go to stderr. */
gt_status traces_read_file(const char *path, struct catalog *catalog, struct sink *sink);

/* Call it for each file in order, with what reading it gave. Other JSON in a folder is passed over,
 * unless the folder has nothing else. */
gt_status traces_accept(struct vector *files, size_t index, gt_status status);

#endif
