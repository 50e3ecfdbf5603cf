/* The "gputap" member of an exported Chrome trace. Viewers pass over it. It holds the catalog that
 * the entries' numbers refer to, so that gputap reads its own exports back exactly. */
#ifndef EXPORT_TIMELINE_CATALOG_H
#define EXPORT_TIMELINE_CATALOG_H

#include "base/json/reader.h"
#include "base/json/writer.h"
#include "export/timeline/export.h"

#define EXPORT_CATALOG_KEY "gputap"

enum export_table {
    EXPORT_PROCESSES,
    EXPORT_DEVICES,
    EXPORT_MEMBERS,
    EXPORT_TRACKS,
    EXPORT_SITES,
    EXPORT_TABLES
};

struct export_catalog {
    struct vector numbers[EXPORT_TABLES]; /* uint32_t, by the file's number: the catalog's */
    int64_t base_ns;
    uint64_t counters[TRACE_COUNTERS];
};

void export_catalog_write(struct json_writer *json, const struct exporter *exporter);

/* Reads the member's value into `catalog`. `known` starts as all zeros. */
void export_catalog_read(struct export_catalog *known, struct json_reader *json,
                         struct catalog *catalog);

/* NONE for one that the file did not describe, or described wrongly. */
uint32_t export_catalog_number(const struct export_catalog *known, enum export_table table,
                               uint64_t in_file);
void export_catalog_free(struct export_catalog *known);

#endif
