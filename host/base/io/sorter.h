/* Handles data that does not fit in memory: temporary files, and an external merge sort. */
#ifndef BASE_IO_SORTER_H
#define BASE_IO_SORTER_H

#include <stdio.h>

#include "base/status.h"
#include "base/vector.h"

/* Opens a nameless file in $TMPDIR, which goes with the process. Or returns NULL, with errno. */
FILE *scratch_file_open(void);

/* Turns the errno from using such a file into a status and a message. 0 gives GT_OK. */
gt_status scratch_file_status(int error);

enum { SORTER_MEMORY_BYTES = 24 << 20 };

/* The caller sets the first three fields, and zeroes the other fields. */
struct sorter {
    size_t record_size;
    size_t memory_bytes;
    int (*compare)(const void *, const void *);

    struct vector in_memory;
    FILE *file;         /* made when `in_memory` first fills */
    uint64_t in_file;   /* records */
    struct vector runs; /* once reading: a heap, by each run's next record */
    size_t given;       /* how many records sorter_next has returned */
    int error;          /* the first errno */
};

#define SORTER_OF(type, comparison) \
    {.record_size = sizeof(type), .memory_bytes = SORTER_MEMORY_BYTES, .compare = comparison}

void sorter_add(struct sorter *sorter, const void *record);

/* Returns the next record in order, valid until the next call; NULL at the end or after a failure.
 * Nothing can be added once this has been called. */
const void *sorter_next(struct sorter *sorter);

gt_status sorter_status(const struct sorter *sorter);
void sorter_free(struct sorter *sorter);

#endif
