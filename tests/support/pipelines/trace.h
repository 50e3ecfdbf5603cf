/* Gives the trace of a workload's run: what its author's spans would record, and nothing more. */
#ifndef SUPPORT_PIPELINES_TRACE_H
#define SUPPORT_PIPELINES_TRACE_H

#include "event/catalog.h"
#include "event/sink.h"
#include "support/pipelines/simulate.h"

/* Passes the lanes' events to the sink in rounds, as a poller does. The kernel is named after the
 * family. The catalog gets a process and a device if it has none. Returns what simulate does. */
int64_t workload_emit(const struct workload *workload, struct sim_change change,
                      struct catalog *catalog, struct sink *sink);

/* Records the same in a .gtap file, with messages joined. Returns -1 if that fails. */
int64_t workload_record(const struct workload *workload, struct sim_change change,
                        const char *path);

#endif
