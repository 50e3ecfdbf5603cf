/* Writes one rank's file of an NCCL dump. The file is valid JSON after each flush. */
#ifndef EXPORT_NCCL_DUMP_FILE_H
#define EXPORT_NCCL_DUMP_FILE_H

#include <stdio.h>

#include "base/buffer.h"

struct nccl_dump_file {
    FILE *out; /* NULL once closed, or if it cannot be written */
    uint64_t slices;
    int pid;
    bool unflushed;
};

/* One event of the dump. Its strings and details are borrowed from the caller. */
struct nccl_slice {
    struct reader category;
    struct reader name;
    struct reader details;
    int64_t start_ns;
    int64_t duration_ns;
    int64_t channel; /* or -1 */
    uint64_t bytes;
};

void nccl_dump_file_open(struct nccl_dump_file *file, const char *path);
void nccl_dump_file_add(struct nccl_dump_file *file, const struct nccl_slice *slice);
void nccl_dump_file_flush(struct nccl_dump_file *file);
void nccl_dump_file_close(struct nccl_dump_file *file);

#endif
