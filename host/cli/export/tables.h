/* The formats in which `gputap export` writes the table of events. */
#ifndef CLI_EXPORT_TABLES_H
#define CLI_EXPORT_TABLES_H

#include "cli/common/output.h"
#include "job/job.h"

/* Each reads the request's inputs, writes to the open output, and warns of what is left out. */
gt_status sqlite_export(const struct job_request *request, const struct output *output);
gt_status parquet_export(const struct job_request *request, const struct output *output);

#endif
