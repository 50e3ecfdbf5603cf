/* Saying what was skipped or repaired in imported traces. */
#ifndef FORMAT_IMPORT_NOTES_H
#define FORMAT_IMPORT_NOTES_H

#include <stdio.h>

#include "event/catalog.h"
#include "format/json_writer.h"

/* As warnings, on stderr. */
void import_notes_say(const struct catalog *catalog);

/* For the reports. `ranks` holds a snapshot's rank rows. */
void import_notes_write_json(const struct import *import, struct json_writer *json);
void import_notes_write_text(const struct vector *ranks, FILE *out);

#endif
