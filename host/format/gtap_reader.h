/* The source that reads a .gtap file, which may be growing, cut off or damaged. */
#ifndef FORMAT_GTAP_READER_H
#define FORMAT_GTAP_READER_H

#include "event/catalog.h"
#include "event/sink.h"
#include "format/input.h"

/* Adds one process to the catalog. */
gt_status gtap_read(struct input *input, struct catalog *catalog, struct sink *sink);

#endif
