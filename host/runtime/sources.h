/* The sources that trace a program's use of other libraries, and how each is turned on. */
#ifndef RUNTIME_SOURCES_H
#define RUNTIME_SOURCES_H

#include "base/status.h"

enum source_id { SOURCE_CUDA, SOURCE_NVTX, SOURCE_HIP, SOURCE_NCCL, SOURCE_MPI, SOURCES };

enum { ALL_SOURCES = (1 << SOURCES) - 1 };

/* From a list such as "cuda,nvtx", "all" or "-mpi", a bit for each. NULL gives none. */
gt_status sources_parse(const char *list, const char *label, unsigned *sources);

/* Whether a variable by which a source is loaded, with this value or NULL, loads something else. */
bool sources_names_other_tool(const char *value);

/* Sets the variables by which libraries load these sources from `folder`, where libgputap is. One
 * that names another tool is left, with a warning. */
void sources_set_variables(unsigned sources, const char *folder);

/* In a program that asked gt_init for them. Call neither with the runtime's lock. */
void sources_start(unsigned sources);
void sources_stop(void);

/* What the injected libraries call. */

/* Under `gputap run`, starts the process's trace if it has none. Says whether tracing is on. */
GT_API bool gt_private_attach(void);
GT_API void gt_private_start_cupti(void);

#endif
