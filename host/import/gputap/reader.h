/* Reads back a Chrome trace that gputap wrote, with all its ranks. */
#ifndef IMPORT_GPUTAP_READER_H
#define IMPORT_GPUTAP_READER_H

#include "base/io/input.h"
#include "base/status.h"
#include "event/catalog.h"
#include "event/sink.h"

/* Whether the input begins as one of gputap's exports does. Nothing is consumed. */
bool export_recognize(struct input *input);

gt_status export_read(struct input *input, struct catalog *catalog, struct sink *sink);

#endif
