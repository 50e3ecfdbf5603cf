/* An output file that appears whole or not at all. */
#ifndef CLI_COMMON_OUTPUT_H
#define CLI_COMMON_OUTPUT_H

#include <limits.h>
#include <stdio.h>

#include "base/io/file_kind.h"

struct output {
    FILE *stream;
    const char *path;
    char target[PATH_MAX];         /* `path`, with its links resolved */
    char temporary[PATH_MAX + 32]; /* empty when writing in place */
};

/* "-" is standard output, and a name ending in .gz is compressed. One at a time may be open.
 * It fails if the path has a file of another kind. */
gt_status output_open(struct output *output, const char *path, enum file_kind kind);

/* Fails if the output would replace a file that is, or is among, the inputs. */
gt_status output_spare_inputs(const char *path, const char *const *inputs, size_t input_count);

/* Keeps the file if `status`, which is returned, is GT_OK and the writing went well. */
gt_status output_close(struct output *output, gt_status status);

#endif
