/* Temporary files, for what does not fit in memory. */
#ifndef BASE_IO_SCRATCH_FILE_H
#define BASE_IO_SCRATCH_FILE_H

#include <stdio.h>

#include "base/status.h"

/* A file in $TMPDIR that has no name, and so goes with the process. NULL sets errno. */
FILE *scratch_file_open(void);

/* GT_OK for an `error` of 0. */
gt_status scratch_file_status(int error);

#endif
