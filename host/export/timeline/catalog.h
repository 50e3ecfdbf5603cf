/* The "gputap" member of an exported Chrome trace. Viewers pass over it. It holds the catalog that
 * the entries' numbers refer to, so that gputap reads its own exports back exactly. */
#ifndef EXPORT_TIMELINE_CATALOG_H
#define EXPORT_TIMELINE_CATALOG_H

#include "base/json/reader.h"
#include "base/json/writer.h"
#include "event/catalog_fields.h"
#include "export/timeline/export.h"

#define EXPORT_CATALOG_KEY "gputap"

/* What a reader learns from that member, besides the catalog's entries. */
struct export_catalog {
    struct renumbering numbers;
    int64_t base_ns; /* to be added to the file's times */
    uint64_t counters[TRACE_COUNTERS];
};

void export_catalog_write(struct json_writer *json, const struct exporter *exporter);

/* Reads the member's value into `catalog`. `known` starts as all zeros. */
void export_catalog_read(struct export_catalog *known, struct json_reader *json,
                         struct catalog *catalog);

#endif
