/* Giving ranks to imported traces that name none. */
#ifndef IMPORT_IMPORTS_H
#define IMPORT_IMPORTS_H

#include "event/catalog.h"

/* The 3 of "rank-3.json", "trace_RANK3.json.gz" or "rank_3/trace.json". Otherwise -1. */
int64_t imports_rank_in_name(const char *path);

/* Call it once, with every file's process in the catalog. Its warnings go to stderr. */
void imports_finish(struct catalog *catalog);

#endif
