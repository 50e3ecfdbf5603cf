/* Lists an event's fields as the key-value arguments that timeline viewers show beside it. */
#ifndef EXPORT_TIMELINE_ARGUMENTS_H
#define EXPORT_TIMELINE_ARGUMENTS_H

#include "export/timeline/rows.h"

enum { EXPORT_MAX_ARGUMENTS = 24 };

/* Fills `out` with the arguments that apply to the event, and returns how many. Their texts end
 * with a NUL, and last as long as the catalog. The event's own details are not among them. */
size_t export_arguments(const struct placed *placed, struct detail out[EXPORT_MAX_ARGUMENTS]);

/* Sets the field of the event that the argument `key` came from, if there is one. */
void export_argument_read(struct event *event, const char *key, uint64_t value);

const char *export_category(const struct site *site);

#endif
