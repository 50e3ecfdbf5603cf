/* Lists the traces in a folder, and reads a trace of any format into a chain of sinks. */
#ifndef JOB_TRACES_H
#define JOB_TRACES_H

#include "base/status.h"
#include "event/catalog.h"
#include "event/sink.h"
#include "import/peek/peek.h"

struct trace_file {
    char *path;
    size_t folder_length;  /* of the folder within `path`; 0 if the user named the file */
    bool ends_folder;      /* it is its folder's last file */
    bool folder_has_trace; /* this or an earlier file of its folder is a trace */
    char *notice;          /* on a folder's last file: lines about what is left out, or NULL */

    /* job/related.h sets these. */
    bool was_peeked;
    bool was_searched; /* for GPU work, beyond what the peek read */
    struct import_peek peek;
    bool is_skipped;            /* it is left out, or is read as another file's later cycle */
    struct vector later_cycles; /* const char *: the paths of other files of the list */
};

/* Appends a struct trace_file for a file, or for each file of the run that job/folder.h chooses. */
gt_status traces_list(const char *input, struct vector *files);

/* Lists all the inputs, and joins each process's profiling cycles. */
gt_status traces_list_all(const char *const *paths, size_t count, struct vector *files);
void traces_free_list(struct vector *files);

/* Says on stderr what the listing left out, and whether it mixes runs. */
void traces_give_notices(const struct vector *files);

/* The file's processes are added to the catalog. Warnings go to stderr. */
gt_status traces_read_file(const char *path, struct catalog *catalog, struct sink *sink);

/* The same for a listed file, with its later cycles. It does nothing for one that is skipped. */
gt_status traces_read(const struct trace_file *file, struct catalog *catalog, struct sink *sink);

/* Call it for each file in order, with what reading it gave. Other JSON in a folder is passed over,
 * unless the folder has nothing else. */
gt_status traces_accept(struct vector *files, size_t index, gt_status status);

#endif
