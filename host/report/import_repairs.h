/* Tells the user what was skipped or repaired in imported traces. */
#ifndef REPORT_IMPORT_REPAIRS_H
#define REPORT_IMPORT_REPAIRS_H

#include <stdio.h>

#include "base/json/writer.h"
#include "event/catalog.h"

/* Logs each kind of repair as a warning. */
void import_repairs_warn(const struct catalog *catalog);

/* These write the same into the reports. `ranks` holds a snapshot's rank rows. */
void import_repairs_write_json(const struct import *import, struct json_writer *json);
void import_repairs_write_text(const struct vector *ranks, FILE *out);

#endif
