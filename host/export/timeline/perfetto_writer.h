/* Writes Perfetto's own trace format: TrackEvent packets, in Protocol Buffers. */
#ifndef EXPORT_TIMELINE_PERFETTO_WRITER_H
#define EXPORT_TIMELINE_PERFETTO_WRITER_H

#include "export/timeline/rows.h"

/* Writes the whole trace. exporter_finish calls this, once the events are sorted. */
gt_status perfetto_write(struct exporter *exporter, FILE *out);

#endif
