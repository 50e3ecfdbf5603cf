/* The source that reads Chrome and PyTorch (Kineto) traces. */
#ifndef FORMAT_CHROME_READER_H
#define FORMAT_CHROME_READER_H

#include "event/catalog.h"
#include "event/sink.h"
#include "format/input.h"

/* Adds one process to the catalog. GT_ERROR_UNAVAILABLE means that the file is no trace at all,
 * and then nothing has been added. */
gt_status chrome_read(struct input *input, struct catalog *catalog, struct sink *sink);

#endif
