/* Reads a trace in Chrome's JSON format, or rocprofv3's, as a stream. */
#ifndef IMPORT_CHROME_READER_H
#define IMPORT_CHROME_READER_H

#include "base/io/input.h"
#include "event/catalog.h"
#include "event/sink.h"

/* Adds a process for each rank in the file. `later_cycles` are the paths of the same ranks' later
 * files, in order. JSON that is no trace gives GT_ERROR_UNAVAILABLE. */
gt_status chrome_read(struct input *input, const struct vector *later_cycles,
                      struct catalog *catalog, struct sink *sink);

#endif
