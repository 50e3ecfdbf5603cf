/* Compresses chunks and appends them to a trace file, on a thread of its own, so that a slow disk
 * never holds up the polling thread. Near its limit, the file is trimmed. */
#ifndef GTAP_FILE_H
#define GTAP_FILE_H

#include "gtap/output.h"

struct gtap_file;

/* `reruns` is as for gtap_path_open. */
gt_status gtap_file_open(const struct gtap_target *target, uint64_t limit_bytes, uint64_t *reruns,
                         struct gtap_file **out);

/* Queues a chunk for writing. This is a gtap_chunk_receiver. */
void gtap_file_append(void *gtap_file, struct buffer *chunk);

struct gtap_file_state {
    uint64_t written_bytes;
    uint64_t waiting_bytes;
    bool trimming;
    bool full; /* nearly at its limit, until a trim ends or for good */
    bool failed;
};

struct gtap_file_state gtap_file_state(struct gtap_file *file);

/* Copies the file's absolute path to `path`, which has PATH_MAX bytes. */
void gtap_file_path(const struct gtap_file *file, char *path);

/* Both wait until everything appended has been written, but not for a file that has stalled. */
gt_status gtap_file_wait(struct gtap_file *file);
void gtap_file_close(struct gtap_file *file);

#endif
