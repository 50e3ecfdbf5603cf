/* The sink that writes Chrome's JSON trace format, which Perfetto and chrome://tracing open. */
#ifndef FORMAT_CHROME_WRITER_H
#define FORMAT_CHROME_WRITER_H

#include "event/catalog.h"
#include "event/sink.h"
#include "format/json_writer.h"

struct chrome_writer {
    struct sink sink;
    const struct catalog *catalog;
    struct json_writer json;
    int64_t epoch_offset_ns; /* of the first process that has one; the others are moved onto it */
    uint64_t deliveries;
};

void chrome_writer_start(struct chrome_writer *writer, const struct catalog *catalog, FILE *out);
void chrome_writer_finish(struct chrome_writer *writer);

#endif
