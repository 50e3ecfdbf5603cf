/* Temporary files, for what does not fit in memory. */
#ifndef BASE_IO_SCRATCH_FILE_H
#define BASE_IO_SCRATCH_FILE_H

#include <stdio.h>

#include "base/status.h"

/* Opens a nameless file in $TMPDIR, which goes with the process. Or returns NULL, with errno. */
FILE *scratch_file_open(void);

/* Turns the errno from using such a file into a status and a message. 0 gives GT_OK. */
gt_status scratch_file_status(int error);

#endif
