/* Chooses, starts, flushes and stops the sources that trace a program's use of other libraries. A
 * set of sources is an unsigned with a bit for each row of their table. */
#ifndef RUNTIME_SOURCES_H
#define RUNTIME_SOURCES_H

#include "base/phrase.h"
#include "base/status.h"
#include "source/source.h"

#define ALL_SOURCES (~0U)

/* Parses a list such as "cuda,nvtx", "all" or "-mpi". NULL gives none. An error names `label`. */
gt_status sources_parse(const char *list, const char *label, unsigned *sources);

/* Lists the sources' names, with commas between them but `before_last` before the last. */
struct phrase sources_list(const char *before_last);

/* Returns the bit of the source with this name. */
unsigned sources_named(const char *name);

/* Returns the set that `gputap run` or gt_init asked for. */
unsigned sources_wanted(void);

/* Whether the value of a source's environment variable, which may be NULL, loads another tool. */
bool sources_names_other_tool(const char *value);

/* Whether the value, which may be NULL, is a list of NCCL's plugins that has ours. */
bool sources_is_list_with_gputap(const char *value);

/* Sets the variables by which vendors' libraries load these sources from `folder`, where libgputap
 * is. A variable that names another tool is left alone, with a warning. */
void sources_set_variables(unsigned sources, const char *folder);

/* These call the rows' functions, as struct source_type describes them. */
void sources_start(unsigned sources);
void sources_stop(void);
void sources_flush(enum flush_depth depth);
void sources_after_fork(void);
gt_status sources_add_handlers(struct host_threads *threads);

#endif
