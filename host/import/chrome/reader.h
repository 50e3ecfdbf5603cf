/* The source that reads Chrome and PyTorch (Kineto) traces. */
#ifndef IMPORT_CHROME_READER_H
#define IMPORT_CHROME_READER_H

#include "base/io/input.h"
#include "event/catalog.h"
#include "event/sink.h"

/* Adds one process to the catalog. GT_ERROR_UNAVAILABLE means that the file is no trace at all,
 * and then nothing has been added. */
gt_status chrome_read(struct input *input, struct catalog *catalog, struct sink *sink);

#endif
