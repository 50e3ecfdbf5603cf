/* The operations in an exported Chrome trace. No viewer has a use for them, but without them the
 * export would read back with no collectives. Each is a .gtap item, in hexadecimal. */
#ifndef EXPORT_TIMELINE_OPERATIONS_H
#define EXPORT_TIMELINE_OPERATIONS_H

#include "base/json/reader.h"
#include "base/json/writer.h"
#include "event/catalog_fields.h"
#include "export/spool/spool.h"

#define EXPORT_OPERATIONS_KEY "gputapOperations"

/* The sink that keeps operations until they can be written. */
struct export_operations {
    struct sink sink;
    FILE *file;         /* the finished ones, and the members that left, in order */
    struct vector open; /* for each process, a vector of struct operation */
    int error;
};

struct sink *export_operations_start(struct export_operations *kept);

/* Writes them as a member of the JSON object that is open, on the spool's shared clock. */
gt_status export_operations_write(struct json_writer *json, struct export_operations *kept,
                                  const struct spool *spool);
void export_operations_free(struct export_operations *kept);

/* Reads them back, from just inside the array. Returns how many items were left out. */
uint64_t export_operations_read(struct json_reader *json, const struct renumbering *numbers,
                                struct catalog *catalog, struct sink *sink);

#endif
