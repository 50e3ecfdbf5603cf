/* Gives ranks to imported traces that name none. */
#ifndef IMPORT_IMPORTS_H
#define IMPORT_IMPORTS_H

#include "event/catalog.h"

/* Returns the 3 of "rank-3.json", "trace_RANK3.json.gz" or "rank_3/trace.json", or else -1. */
int64_t imports_rank_in_name(const char *path);

/* Returns the 3 of "Rank 3 - GPU" or "rank3_4711", or else -1. */
int64_t imports_rank_in_text(const char *text);

/* Numbers the processes that lack a rank, and warns of repairs. Call it after the last file. */
void imports_finish(struct catalog *catalog);

#endif
